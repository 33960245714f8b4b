"""What `import bayesfit` offers: thin shells over the other packages."""
