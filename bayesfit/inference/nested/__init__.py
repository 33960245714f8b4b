"""UltraNest runs on our own walk, and the evidence that they give."""
