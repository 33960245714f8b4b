"""The one minimiser, and the searches and profiles that are made with it."""
