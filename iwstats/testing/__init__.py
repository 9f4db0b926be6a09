"""Statistical checks for any risk estimator, with both error rates stated."""

import lazy_loader

# Lazy, so that the checks do not import Hypothesis.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
