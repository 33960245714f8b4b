"""Observations with their errors, and the terms of chi2 that they make."""
