"""Errors and matrices as tables print them, and what their numbers say of one another."""
