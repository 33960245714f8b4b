"""The config file: its schema, and how files and overrides combine."""
