"""Statistical checks for any risk estimator, with both error rates stated."""

import lazy_loader

# Lazy, because pytest imports this package for its plugin, and checks need no Hypothesis.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
