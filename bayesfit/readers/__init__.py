"""What comes in: from files to `Dataset`s, and from SMEFiT's runcards to configs.

formats/        each parses its files into a `Measurement` (measurement.py) or a `Theory` (theory.py)
printed/        what the labels and digits of published errors say, in whatever format
assembly/       chooses the format, and joins a measurement and a theory into a `Dataset`
runcards/       SMEFiT's runcards, and smefit_results.py its finished fits
"""
