"""The trial of terms and methods. See `scripts/term_trial.py`.

Only `judges` and `outcomes` import bayesfit. The rest is written from the formulas in the manual.
"""
