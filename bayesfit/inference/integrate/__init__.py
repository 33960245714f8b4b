"""Quadrature in one or two parameters, with the nuisance parameters integrated out."""
