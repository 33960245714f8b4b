"""What a fit produces, and its HDF5 file."""
