"""POPxf: predictions as polynomials, and their uncertainties."""
