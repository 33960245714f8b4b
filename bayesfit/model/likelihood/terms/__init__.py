"""One module for each kind of term. It names its class as `TERM`."""
