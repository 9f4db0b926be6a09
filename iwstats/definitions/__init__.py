"""What a problem, a domain, a loss, a sample and an estimator are."""
