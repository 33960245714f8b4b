"""The masses of a UV model that the data allow."""
