"""Fit methods: each turns a `Problem` into a `Result`."""
