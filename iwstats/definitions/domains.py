"""One view of the SciPy distributions that can be a source or a target."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from iwstats.arrays import Floats

MAX_DIMENSION = 1000

# SciPy takes the logarithm of most of these densities, which underflows far out. The normal is
# here for speed.
_LOG_DENSITIES: dict[str, Callable[[Floats], Floats]] = {
    "norm": lambda z: -(z * z + math.log(math.tau)) / 2,
    "laplace": lambda z: -np.abs(z) - math.log(2),
    "moyal": lambda z: -(z + np.exp(-z) + math.log(math.tau)) / 2,
    "hypsecant": lambda z: math.log(2 / math.pi) - np.logaddexp(z, -z),
}
_FROZEN_MULTIVARIATE_NORMAL = type(stats.multivariate_normal())


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A normal domain: a mean of shape (d,), and the lower Cholesky factor of its covariance."""

    mean: Floats
    factor: Floats
    covariance: Floats | None = None  # as given, where squaring the factor would round it

    def covariance_over(self, other: "Gaussian") -> Floats:
        """The difference of the covariances, accurate also where it is tiny."""
        if self.covariance is None or other.covariance is None:
            gap = self.factor - other.factor
            return gap @ self.factor.T + other.factor @ gap.T
        return self.covariance - other.covariance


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

    def cdf(self, x: ArrayLike) -> Floats:
        """The mass at or under x, in one dimension."""
        return np.asarray(self.univariate.cdf(x))

    def sf(self, x: ArrayLike) -> Floats:
        """The mass over x, in one dimension."""
        return np.asarray(self.univariate.sf(x))

    def ppf(self, q: ArrayLike) -> Floats:
        """The x with a mass of q under it, in one dimension."""
        return np.asarray(self.univariate.ppf(q))

    def isf(self, q: ArrayLike) -> Floats:
        """The x with a mass of q over it, in one dimension."""
        return np.asarray(self.univariate.isf(q))

    @cached_property
    def support(self) -> tuple[float, float]:
        """The least and the greatest x, in one dimension."""
        low, high = self.univariate.support()
        return float(low), float(high)

    @cached_property
    def bulk(self) -> tuple[float, float]:
        """A centre and a spread in one dimension, which exist however heavy the tails."""
        if self.gaussian:
            return self.gaussian.mean.item(), self.gaussian.factor.item()
        low, centre, high = self.univariate.ppf([0.25, 0.5, 0.75]).tolist()
        return centre, high - low

    @cached_property
    def poles(self) -> list[float]:
        """The points at which the density may vanish or blow up: its edges, and its location
        if it does so there, as the double gamma's does."""
        if self.gaussian:
            return []
        *_, loc, _ = parameters(self.univariate)
        low, high = self.univariate.support()
        inner = [loc] if low < loc < high and not np.isfinite(self.logpdf(loc)) else []
        return [float(x) for x in (low, *inner, high) if math.isfinite(x)]

    @cached_property
    def landmarks(self) -> Floats:
        """Sorted points that frame the bulk and mark the known jumps of the density."""
        (centre, spread), (*_, loc, scale) = self.bulk, parameters(self.univariate)
        steps = spread * 2.0 ** np.arange(-1, 7)
        bins = loc + scale * getattr(self.univariate.dist, "_hbins", np.zeros(1))
        return np.unique([*(centre - steps), centre, *(centre + steps), *bins, *self.poles])


def check_overlap(source: Domain, target: Domain) -> None:
    """Refuse a one-dimensional source with a gap inside its support where the target has mass."""
    marks = np.union1d(source.landmarks, target.landmarks)
    x = np.linspace(marks[:-1], marks[1:], 17).T[:, 1::2].ravel()
    logs = source.logpdf(x)
    # A density that underflows in its tails has no gap there.
    held = x[logs > -np.inf]
    inside = (held.min(initial=np.inf) < x) & (x < held.max(initial=-np.inf))
    inside |= isinstance(source.univariate.dist, stats.rv_histogram)
    gaps = x[inside & (logs == -np.inf) & (target.logpdf(x) > -np.inf) & ~np.isin(x, marks)]
    if len(gaps):
        raise ValueError(
            f"target has mass near {gaps[0]:g} but source has none there, "
            "so no weights can correct the shift: fill the gap in the source"
        )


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
    return Domain(text, Gaussian(mean, np.asarray(factor, dtype=np.float64), cov), None)
