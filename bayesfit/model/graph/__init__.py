"""The one expression graph: derived coefficients, formulas, scales and the terms of chi2."""
