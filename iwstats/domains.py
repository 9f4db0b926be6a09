"""One view of the SciPy distributions that can be a source or a target."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

Floats = NDArray[np.float64]

MAX_DIMENSION = 1000

# SciPy takes the logarithm of these densities, which underflows far out.
_LOG_DENSITIES: dict[str, Callable[[Floats], Floats]] = {
    "laplace": lambda z: -np.abs(z) - math.log(2),
    "hypsecant": lambda z: math.log(2 / math.pi) - np.logaddexp(z, -z),
}
_FROZEN_MULTIVARIATE_NORMAL = type(stats.multivariate_normal())


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A normal domain: a mean of shape (d,), and the lower Cholesky factor of its covariance."""

    mean: Floats
    factor: Floats


@dataclass(frozen=True, eq=False)
class Domain:
    """A validated distribution.

    Attributes
    ----------
    text
        Python source that rebuilds it, given ``from scipy import stats``.
    gaussian
        Its parameters if it is normal, else None.
    univariate
        A frozen ``rv_continuous`` if it has one dimension, else None.
    """

    text: str
    gaussian: Gaussian | None
    univariate: Any

    @property
    def dimension(self) -> int:
        return 1 if self.gaussian is None else len(self.gaussian.mean)

    def logpdf(self, x: ArrayLike) -> Floats:
        """The log density in one dimension, as far into the tails as it can be had."""
        x = np.asarray(x, dtype=np.float64)
        with np.errstate(all="ignore"):
            if exact := _LOG_DENSITIES.get(self.univariate.dist.name):
                loc, scale = parameters(self.univariate)
                return exact((x - loc) / scale) - math.log(scale)
            return np.asarray(self.univariate.logpdf(x))


def parameters(frozen: Any) -> tuple[Any, ...]:
    """The shapes, location and scale of a frozen distribution, however they were passed."""
    shapes = (frozen.dist.shapes or "").replace(",", " ").split()
    names = [*shapes, "loc", "scale"]
    given = {"loc": 0.0, "scale": 1.0, **dict(zip(names, frozen.args, strict=False)), **frozen.kwds}
    return tuple(given[name] for name in names)


def as_domain(name: str, distribution: Any) -> Domain:
    """Validate the distribution that was passed as the argument `name`."""
    if isinstance(distribution, _FROZEN_MULTIVARIATE_NORMAL):
        return _multivariate(name, distribution)
    if isinstance(distribution, stats.Normal):
        distribution = stats.norm(distribution.mean(), distribution.standard_deviation())
    if isinstance(distribution, stats.rv_continuous) and not distribution.shapes:
        distribution = distribution()
    if not isinstance(getattr(distribution, "dist", None), stats.rv_continuous):
        raise ValueError(
            f"{name} must be a frozen continuous SciPy distribution such as stats.norm(0, 1) or "
            f"stats.multivariate_normal(mean, cov), not a {type(distribution).__name__}"
        )
    return _univariate(name, distribution)


def _univariate(name: str, frozen: Any) -> Domain:
    if any(np.ndim(value) for value in parameters(frozen)):
        raise ValueError(f"{name} has array parameters: use stats.multivariate_normal for those")
    values = [float(value) for value in parameters(frozen)]
    *shapes, loc, scale = values
    if not math.isfinite(loc):
        raise ValueError(f"{name} must have a finite mean or location, not {loc}")
    if not 0 < scale < math.inf:
        raise ValueError(f"{name} must have a positive, finite spread, not {scale}")
    if np.isnan(frozen.support()).any():
        raise ValueError(f"{name} has shape parameters that {frozen.dist.name} forbids: {shapes}")
    normal = isinstance(frozen.dist, type(stats.norm))
    gaussian = Gaussian(np.array([loc]), np.array([[scale]])) if normal else None
    return Domain(f"stats.{frozen.dist.name}({', '.join(map(repr, values))})", gaussian, frozen)


def _multivariate(name: str, frozen: Any) -> Domain:
    mean, cov = np.array(frozen.mean, dtype=np.float64), np.array(frozen.cov, dtype=np.float64)
    if len(mean) > MAX_DIMENSION:
        raise ValueError(f"{name} is limited to {MAX_DIMENSION} dimensions, not {len(mean)}")
    if not (np.isfinite(mean).all() and np.isfinite(cov).all()):
        raise ValueError(f"{name} must have a finite mean and covariance")
    if len(mean) == 1:
        return _univariate(name, stats.norm(mean[0], math.sqrt(cov[0, 0])))
    if np.abs(cov - cov.T).max() > 1e-10 * np.abs(cov).max():
        raise ValueError(f"{name} must have a symmetric covariance")
    try:
        factor = np.linalg.cholesky(cov)
    except np.linalg.LinAlgError:
        raise ValueError(f"{name} must have a positive definite covariance") from None
    text = f"stats.multivariate_normal({mean.tolist()}, {cov.tolist()})"
    return Domain(text, Gaussian(mean, np.asarray(factor, dtype=np.float64)), None)
