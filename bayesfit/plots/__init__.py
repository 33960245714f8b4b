"""Figures: they draw what the analysis returns."""
