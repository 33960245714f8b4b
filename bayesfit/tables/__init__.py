"""Tables of an analysis's numbers, and their text, CSV, JSON and LaTeX forms."""
