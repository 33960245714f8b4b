"""Posterior samples from the walk: the pilot that tunes it, and the chains."""
