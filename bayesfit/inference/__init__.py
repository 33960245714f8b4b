"""The numerical engines. They know a `Problem`, and nothing of results or methods."""
