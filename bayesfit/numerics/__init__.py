"""Minimisation, quadrature and linear algebra, on the chi2 of a problem."""
