"""chi2 and its derivatives as machine code. Only this package touches numba's internals."""
