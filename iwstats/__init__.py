"""A verification suite for importance-weighted risk estimators."""

import lazy_loader

# Names load on first use, so that the command line starts without SciPy or numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
