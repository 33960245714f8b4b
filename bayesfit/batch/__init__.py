"""Batch jobs: the commands that make up a submission, and the schedulers that run them."""
