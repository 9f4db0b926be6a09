"""The audit: which laws an estimator obeys, and which estimator it is."""
