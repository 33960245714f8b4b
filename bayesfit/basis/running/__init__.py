"""Renormalisation-group running, as one matrix for each scale."""
