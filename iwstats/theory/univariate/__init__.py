"""Any domains in one dimension, by adaptive quadrature."""
