"""Results for other tools, as objects and as files."""
