"""HEPData's tables. Every download is first brought to the layout of its YAML files."""
