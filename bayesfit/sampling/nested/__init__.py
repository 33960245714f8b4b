"""The nested fit: a pilot, independent UltraNest runs on our own walk, and their merger."""
