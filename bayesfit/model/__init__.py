"""The statistical model: polynomial predictions, covariance, priors."""
