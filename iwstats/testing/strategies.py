"""Hypothesis strategies for problems, populations, sample sizes, losses and weights."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from hypothesis import strategies as st

from iwstats import theory, validation
from iwstats._engine.proposal import OutOfReach
from iwstats._engine.sampler import Sampler
from iwstats.arrays import Floats
from iwstats.definitions.losses import LOSSES
from iwstats.problems.linear import Problem
from iwstats.problems.population import Population
from iwstats.testing import problem_strategies
from iwstats.testing.problem_strategies import MARGIN, decimals, powers_of_ten, vectors

__all__ = [
    "data_sets",
    "gaussian_problems",
    "loss_names",
    "losses",
    "multivariate_problems",
    "non_gaussian_problems",
    "populations",
    "problems",
    "sample_sizes",
    "weights",
]

_LOSS_NAMES = st.sampled_from(list(LOSSES))
_CONSTANT = 1e-5  # a relative spread under this is too near rounding to have a skewness
_SIZES = st.integers(1, 64)
_ROWS = st.integers(2, 40)
_DIMENSIONS = st.integers(2, 10)


def loss_names() -> st.SearchStrategy[str]:
    """The names of the losses."""
    return _LOSS_NAMES


def sample_sizes(min_value: int = 1, max_value: int = 64) -> st.SearchStrategy[int]:
    """Sizes of a data set."""
    return st.integers(validation.count("min_value", min_value), max_value)


def losses(size: int | st.SearchStrategy[int] = _SIZES) -> st.SearchStrategy[Floats]:
    """Arrays of losses: zeros, and values from 1e-6 to 1e6."""
    return vectors(_sizes(size), st.just(0.0) | st.floats(1e-6, 1e6))


def weights(size: int | st.SearchStrategy[int] = _SIZES) -> st.SearchStrategy[Floats]:
    """Arrays of weights: zeros, though never all, and values from 1e-12 to 1e12."""
    values = st.floats(-12, 12).map(lambda exponent: 10.0**exponent)
    return vectors(_sizes(size), st.one_of(values, st.floats(0.1, 10), st.just(0.0))).filter(np.any)


def data_sets(
    size: int | st.SearchStrategy[int] = _SIZES,
) -> st.SearchStrategy[tuple[Floats, Floats]]:
    """Pairs of losses and weights of one length."""
    return _sizes(size).flatmap(lambda n: st.tuples(losses(n), weights(n)))


def problems(
    finite_moments: int = 1, *, loss: st.SearchStrategy[str] = _LOSS_NAMES
) -> st.SearchStrategy[Problem]:
    """Problems of all three families.

    Parameters
    ----------
    finite_moments
        The plain estimator has this many moments, with a tail index at least 0.25 higher, and the
        weights that they rest on fit in float64. With 0, even the risk may be infinite.
    loss
        The names of the losses to draw from.
    """
    families = gaussian_problems, multivariate_problems, non_gaussian_problems
    return st.one_of([family(finite_moments, loss=loss) for family in families])


def gaussian_problems(
    finite_moments: int = 1, *, loss: st.SearchStrategy[str] = _LOSS_NAMES
) -> st.SearchStrategy[Problem]:
    """One-dimensional Gaussian domains, with means up to two target spreads apart.

    They may be equal, or lie up to 30 spreads from the decision boundary. Slopes run from 0 to 1e6,
    and the classifier may be nearly exact or of the wrong sign.
    """
    return _having(finite_moments, problem_strategies.gaussian, loss)


def multivariate_problems(
    finite_moments: int = 1,
    *,
    loss: st.SearchStrategy[str] = _LOSS_NAMES,
    dimension: st.SearchStrategy[int] = _DIMENSIONS,
) -> st.SearchStrategy[Problem]:
    """Gaussian domains with full covariances, by default in 2 to 10 dimensions."""
    return _having(finite_moments, problem_strategies.multivariate, loss, dimension)


def non_gaussian_problems(
    finite_moments: int = 1, *, loss: st.SearchStrategy[str] = _LOSS_NAMES
) -> st.SearchStrategy[Problem]:
    """Logistic, Laplace and gamma domains, and power tails: Student t, Lomax and Pareto."""
    return _having(finite_moments, problem_strategies.non_gaussian, loss)


def populations(size: int | st.SearchStrategy[int] = _ROWS) -> st.SearchStrategy[Population]:
    """Populations of `size` rows, by default 2 to 40, each with an x and a y.

    The losses may be 0 or 1, heavy-tailed, of both signs, or have a risk of exactly zero. The rows'
    chances of selection may be equal, or up to a million times apart. The weighted losses are never
    all the same, so all three moments exist.

    Examples
    --------
    >>> from hypothesis import find
    >>> find(populations(), lambda population: population.risk() < 0).loss.min() < 0
    np.True_
    """
    if not isinstance(size, st.SearchStrategy):
        validation.count("size", size, least=2)
    return _sizes(size).flatmap(_populations).filter(lambda each: _has_values(each, 3))


def _populations(rows: int) -> st.SearchStrategy[Population]:
    def lists(values: st.SearchStrategy[float]) -> st.SearchStrategy[list[float]]:
        return st.lists(values, min_size=rows, max_size=rows)

    def cancelling(loss: list[float]) -> list[float]:
        half = loss[: rows // 2]
        return [*half, *(-value for value in half), *[0.0] * (rows % 2)]

    signed = lists(decimals(-5, 5))
    loss = st.one_of(
        lists(decimals(0, 5)),
        lists(st.sampled_from([0.0, 1.0])),
        lists(powers_of_ten(-3, 3)),
        signed,
        signed.map(cancelling),
    )
    selection = lists(decimals(0.05, 1)) | lists(powers_of_ten(-6, 0)) | lists(st.just(1.0))
    x, y = lists(decimals(-3, 3)), lists(st.sampled_from([-1.0, 1.0]))
    # Hypothesis prints what `builds` makes as the call that made it.
    return st.builds(Population, loss, selection, x=x, y=y)


def _sizes(size: int | st.SearchStrategy[int]) -> st.SearchStrategy[int]:
    return size if isinstance(size, st.SearchStrategy) else st.just(validation.count("size", size))


def _having(
    finite_moments: int, family: Callable[..., st.SearchStrategy[Problem]], *options: Any
) -> st.SearchStrategy[Problem]:
    """The family's problems that keep the promise of `finite_moments`."""
    order = validation.count("finite_moments", finite_moments, least=0)

    def keeps_promise(problem: Problem) -> bool:
        try:
            if theory.tail_index(problem) < order + MARGIN:
                return False
            Sampler.boosted(problem, 1, range(1, order + 1))
            return _has_values(problem, order)
        except (OutOfReach, theory.UndecidedError):
            return False

    candidates = family(order, *options)
    return candidates.filter(keeps_promise) if order else candidates


def _has_values(problem: Problem | Population, order: int) -> bool:
    """A constant has no skewness, and float64 holds no moment beyond 1e308."""
    moments = theory.moments(problem, 1)
    if order >= 3 and not math.sqrt(moments.variance) > _CONSTANT * abs(moments.mean):
        return False
    return all(map(math.isfinite, (moments.mean, moments.variance, moments.skewness)[:order]))
