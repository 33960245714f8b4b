"""The command line. Each command imports what it needs, so that start-up stays quick."""
