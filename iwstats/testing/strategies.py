"""Hypothesis strategies for problems, sample sizes, losses and weights.

A problem strategy takes `finite_moments`: the plain estimator's tail index is then at least 0.25
above that order, and the weights that those moments rest on fit in float64.
"""

import math
from typing import Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from iwstats import theory, validation
from iwstats._engine.proposal import OutOfReach
from iwstats._engine.sampler import Sampler
from iwstats.arrays import Floats
from iwstats.definitions.losses import LOSSES
from iwstats.problems.linear import Problem

__all__ = [
    "data_sets",
    "gaussian_problems",
    "loss_names",
    "losses",
    "multivariate_problems",
    "non_gaussian_problems",
    "problems",
    "sample_sizes",
    "weights",
]

_MARGIN = 0.25
_LOSS_NAMES = st.sampled_from(list(LOSSES))
_SIZES = st.integers(1, 64)
_DIMENSIONS = st.integers(2, 10)
# From light tails to heavy. A source of one family has every moment for a target of an earlier.
_FAMILIES = (("norm",), ("logistic",), ("laplace",), ("t", 12), ("t", 8))


def loss_names() -> st.SearchStrategy[str]:
    """The names of the four losses."""
    return _LOSS_NAMES


def sample_sizes(min_value: int = 1, max_value: int = 64) -> st.SearchStrategy[int]:
    """Sizes of a data set."""
    return st.integers(validation.count("min_value", min_value), max_value)


def losses(size: int | st.SearchStrategy[int] = _SIZES) -> st.SearchStrategy[Floats]:
    """Arrays of losses: zeros, and values from 1e-6 to 1e6."""
    return _arrays(size, st.just(0.0) | st.floats(1e-6, 1e6))


def weights(size: int | st.SearchStrategy[int] = _SIZES) -> st.SearchStrategy[Floats]:
    """Arrays of weights: zeros, though never all, and values from 1e-12 to 1e12."""
    values = st.floats(-12, 12).map(lambda exponent: 10.0**exponent)
    return _arrays(size, st.one_of(values, st.floats(0.1, 10), st.just(0.0))).filter(np.any)


def data_sets(
    size: int | st.SearchStrategy[int] = _SIZES,
) -> st.SearchStrategy[tuple[Floats, Floats]]:
    """Pairs of losses and weights of one length."""
    return _sizes(size).flatmap(lambda n: st.tuples(losses(n), weights(n)))


def problems(
    finite_moments: int = 1, *, loss: st.SearchStrategy[str] = _LOSS_NAMES
) -> st.SearchStrategy[Problem]:
    """Problems of all three families."""
    families = gaussian_problems, multivariate_problems, non_gaussian_problems
    return st.one_of([family(finite_moments, loss=loss) for family in families])


def gaussian_problems(
    finite_moments: int = 1, *, loss: st.SearchStrategy[str] = _LOSS_NAMES
) -> st.SearchStrategy[Problem]:
    """One-dimensional Gaussian domains, with means up to two target spreads apart."""
    return _restrict(_gaussian(finite_moments, loss), finite_moments)


def multivariate_problems(
    finite_moments: int = 1,
    *,
    loss: st.SearchStrategy[str] = _LOSS_NAMES,
    dimension: st.SearchStrategy[int] = _DIMENSIONS,
) -> st.SearchStrategy[Problem]:
    """Gaussian domains with full covariances, by default in 2 to 10 dimensions."""
    return _restrict(_multivariate(finite_moments, loss, dimension), finite_moments)


def non_gaussian_problems(
    finite_moments: int = 1, *, loss: st.SearchStrategy[str] = _LOSS_NAMES
) -> st.SearchStrategy[Problem]:
    """Logistic, Laplace and Student t sources, with targets of those families or normal."""
    return _restrict(_non_gaussian(finite_moments, loss), finite_moments)


def _sizes(size: int | st.SearchStrategy[int]) -> st.SearchStrategy[int]:
    return size if isinstance(size, st.SearchStrategy) else st.just(validation.count("size", size))


def _arrays(
    size: int | st.SearchStrategy[int], elements: st.SearchStrategy[float]
) -> st.SearchStrategy[Floats]:
    return arrays(np.float64, _sizes(size), elements=elements, fill=st.nothing())


def _decimals(low: float, high: float) -> st.SearchStrategy[float]:
    """Numbers that are short to read in a failure, shrinking to the one nearest zero."""
    return st.integers(round(100 * low), round(100 * high)).map(lambda k: k / 100)


def _narrowings(finite_moments: int) -> st.SearchStrategy[float]:
    """Values of 1 / (tail index - 1), which is negative for a source wider than the target."""
    heaviest = 1 / (max(finite_moments, 1) + _MARGIN - 1)

    def lighter(part: float) -> float:
        # Only the end is nudged clear of rounding: an index of 2 + 1e-9 has an undecided variance.
        return heaviest * (1 - max(part, 1e-9))

    return _decimals(0, 1).map(lighter) | _decimals(0, 0.2).map(lighter) | _decimals(-0.9, 0)


@st.composite
def _gaussian(draw: st.DrawFn, finite_moments: int, losses: st.SearchStrategy[str]) -> Problem:
    mean, std, loss = draw(_decimals(-2, 2)), draw(_decimals(0.25, 3)), draw(losses)
    theta, slope = draw(_decimals(-2, 2)), draw(_decimals(-3, 3))
    narrowing = draw(_narrowings(finite_moments))
    # Where confident answers cost nothing and wrong ones thin out, the source may be narrower.
    if narrowing > 0 and loss in ("zero_one", "hinge") and theta * slope > 0:
        narrowing *= 1 + draw(_decimals(0, 1)) * (slope * std) ** 2
    source = stats.norm(mean + std * draw(_decimals(-2, 2)), std / math.sqrt(1 + narrowing))
    return Problem(source, stats.norm(mean, std), theta, loss, slope)


@st.composite
def _multivariate(
    draw: st.DrawFn,
    finite_moments: int,
    losses: st.SearchStrategy[str],
    dimensions: st.SearchStrategy[int],
) -> Problem:
    d = draw(dimensions)

    def vector(elements: st.SearchStrategy[float]) -> Floats:
        return draw(_arrays(d, elements))

    def scaled(limit: float) -> Floats:
        return vector(_decimals(-limit, limit)) / math.sqrt(d)

    rotation = stats.ortho_group.rvs(d, random_state=draw(st.integers(0, 2**32 - 1)))
    shear = np.eye(d) + np.tril(np.outer(scaled(1), scaled(1)), -1)
    axes = shear @ rotation * vector(_decimals(0.5, 2))
    # One axis sets the tail index. The others shift less as d grows, so that weights stay usable.
    narrowings = vector(_narrowings(finite_moments)) / d
    narrowings[0] *= d
    mean, narrow = scaled(2), axes / np.sqrt(1 + narrowings)
    source = stats.multivariate_normal(mean + axes @ scaled(1.5), narrow @ narrow.T)
    target = stats.multivariate_normal(mean, axes @ axes.T)
    return Problem(source, target, scaled(2), draw(losses), scaled(3))


@st.composite
def _non_gaussian(draw: st.DrawFn, finite_moments: int, losses: st.SearchStrategy[str]) -> Problem:
    def domain(family: tuple[Any, ...], mean: float, scale: float) -> Any:
        return getattr(stats, family[0])(*family[1:], mean, scale)

    index = draw(st.integers(1, len(_FAMILIES) - 1))
    mean, scale = draw(_decimals(-1, 1)), draw(_decimals(0.5, 2))
    target = domain(draw(st.sampled_from(_FAMILIES[: index + 1])), mean, scale)
    narrowing = max(draw(_narrowings(finite_moments)), -0.6)
    source = domain(
        _FAMILIES[index], mean + scale * draw(_decimals(-1, 1)), scale / (1 + narrowing)
    )
    return Problem(source, target, draw(_decimals(-2, 2)), draw(losses), draw(_decimals(-3, 3)))


def _restrict(candidates: st.SearchStrategy[Problem], order: int) -> st.SearchStrategy[Problem]:
    order = validation.count("finite_moments", order, least=0)

    def has_reachable_moments(problem: Problem) -> bool:
        if theory.tail_index(problem) < order + _MARGIN:
            return False
        try:
            Sampler.boosted(problem, 1, range(1, order + 1))
        except OutOfReach:
            return False
        # A constant has no skewness, and float64 holds no moment beyond 1e308.
        moments = theory.moments(problem, 1)
        return all(map(math.isfinite, (moments.mean, moments.variance, moments.skewness)[:order]))

    return candidates.filter(has_reachable_moments)
