"""From what the formats give to a `Dataset`. Start at `reader.py`."""
