"""How the strategies build a problem of each family, aiming at a number of finite moments."""

import math
from typing import Any, NamedTuple

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from iwstats.arrays import Floats
from iwstats.definitions.losses import LOSSES
from iwstats.problems.linear import Problem

Numbers = st.SearchStrategy[float]

MARGIN = 0.25  # between the order of the last finite moment and the tail index
_FARTHEST = 30  # spreads from the decision boundary, where a wrong label has probability 1e-198
_SIGNS = st.sampled_from([1, -1])


def decimals(low: float, high: float) -> Numbers:
    """Numbers that are short to read in a failure, shrinking to the one nearest zero."""
    return st.integers(round(100 * low), round(100 * high)).map(lambda k: k / 100)


def powers_of_ten(low: float, high: float) -> Numbers:
    """Numbers from 10^low to 10^high, to two digits, spread evenly over their exponents."""
    return decimals(low, high).map(lambda exponent: float(f"{10**exponent:.2g}"))


def vectors(size: int | st.SearchStrategy[int], elements: Numbers) -> st.SearchStrategy[Floats]:
    return arrays(np.float64, size, elements=elements, fill=st.nothing())


def _sometimes(usual: st.SearchStrategy[Any], unusual: st.SearchStrategy[Any]) -> Any:
    """The second strategy about a third of the time, shrinking to the first."""
    return st.sampled_from([usual, usual, unusual]).flatmap(lambda strategy: strategy)


_IS_UNSHIFTED = st.integers(0, 7).map(lambda eighth: eighth == 7)
# From labels that are coin tosses, to labels that the sign of x all but decides.
_SHARPNESS = _sometimes(st.just(1.0), powers_of_ten(-2, 6) | st.just(0.0))
_DISTANCES = _sometimes(st.just(0.0), decimals(-_FARTHEST, _FARTHEST))


def _narrowings(finite_moments: int) -> Numbers:
    """Values of 1 / (tail index - 1), which is negative for a source wider than the target."""
    heaviest = 1 / (max(finite_moments, 1) + MARGIN - 1)

    def lighter(part: float) -> float:
        # Only the end is nudged clear of rounding: an index of 2 + 1e-9 has an undecided variance.
        return heaviest * (1 - max(part, 1e-9))

    return decimals(0, 1).map(lighter) | decimals(0, 0.2).map(lighter) | decimals(-0.9, 0)


@st.composite
def _classifiers(draw: st.DrawFn, centre: float) -> tuple[float, float]:
    """Theta and the slope, for a target about this centre."""
    slope = draw(decimals(-3, 3)) * draw(_SHARPNESS)
    # At the centre, this one has a margin of 1 and so no squared loss, or else a margin of -1.
    exact = math.copysign(1 / max(abs(centre), 1e-2), slope)
    nearly_exact = _SIGNS.map(lambda sign: sign * float(f"{exact:.3g}"))
    return draw(_sometimes(decimals(-2, 2), nearly_exact)), slope


@st.composite
def gaussian(draw: st.DrawFn, finite_moments: int, losses: st.SearchStrategy[str]) -> Problem:
    std = draw(_sometimes(decimals(0.25, 3), powers_of_ten(-2, 1)))
    mean = round(draw(decimals(-2, 2)) * min(4 * std, 1) + std * draw(_DISTANCES), 4)
    theta, slope = draw(_classifiers(mean))
    loss, target = draw(losses), stats.norm(mean, std)
    if draw(_IS_UNSHIFTED):
        return Problem(target, target, theta, loss, slope)
    narrowing = draw(_narrowings(finite_moments))
    # Where confident answers cost nothing and wrong ones thin out, the source may be narrower.
    if narrowing > 0 and LOSSES[loss].decay == math.inf and theta * slope > 0:
        narrowing *= 1 + draw(decimals(0, 1)) * min(abs(slope) * std, 9) ** 2
    source = stats.norm(mean + std * draw(decimals(-2, 2)), std / math.sqrt(1 + narrowing))
    return Problem(source, target, theta, loss, slope)


@st.composite
def multivariate(
    draw: st.DrawFn,
    finite_moments: int,
    losses: st.SearchStrategy[str],
    dimensions: st.SearchStrategy[int],
) -> Problem:
    d = draw(dimensions)

    def of_length(limit: float) -> Floats:
        """A vector whose length is at most this."""
        return draw(vectors(d, decimals(-limit, limit))) / math.sqrt(d)

    rotation = stats.ortho_group.rvs(d, random_state=draw(st.integers(0, 2**32 - 1)))
    shear = np.eye(d) + np.tril(np.outer(of_length(1), of_length(1)), -1)
    axes = shear @ rotation * draw(vectors(d, decimals(0.5, 2)))
    direction = of_length(3)
    mean = of_length(2) + direction / 3 * draw(_DISTANCES)
    slope = direction * draw(_SHARPNESS)
    theta = of_length(2)
    if draw(_sometimes(st.just(False), st.just(True))):
        # Along the true boundary, with a margin of about 1 or -1 at the mean, and nearly exact.
        exact = direction / max(abs(direction @ mean), 1)
        theta = draw(_SIGNS) * exact + theta * draw(powers_of_ten(-4, -1) | st.just(0.0))
    target = source = stats.multivariate_normal(mean, axes @ axes.T)
    if not draw(_IS_UNSHIFTED):
        # One axis sets the tail index. The others shift less as d grows, to keep weights usable.
        narrowings = draw(vectors(d, _narrowings(finite_moments)))
        narrowings[1:] /= d
        narrow = axes / np.sqrt(1 + narrowings)
        source = stats.multivariate_normal(mean + axes @ of_length(1.5), narrow @ narrow.T)
    return Problem(source, target, theta, draw(losses), slope)


class _Pair(NamedTuple):
    """A source and a target, and about where the target lies."""

    source: Any
    target: Any
    centre: float


@st.composite
def _on_the_line(draw: st.DrawFn, finite_moments: int) -> _Pair:
    # From light tails to heavy. A source has every moment for a target of an earlier family.
    degrees = 2 * finite_moments + draw(decimals(0.5, 8))
    families = [(stats.norm,), (stats.logistic,), (stats.laplace,), (stats.t, degrees + 4)]
    families.append((stats.t, degrees))
    heavier = draw(st.integers(1, len(families) - 1))
    source, *source_shape = families[heavier]
    target, *target_shape = draw(st.sampled_from(families[: heavier + 1]))
    scale = draw(decimals(0.5, 2))
    centre = round(draw(decimals(-1, 1)) + scale * draw(_DISTANCES), 4)
    narrowing = max(draw(_narrowings(finite_moments)), -0.6)
    source_centre = centre + scale * draw(decimals(-1, 1))
    return _Pair(
        source(*source_shape, source_centre, scale / (1 + narrowing)),
        target(*target_shape, centre, scale),
        centre,
    )


@st.composite
def _on_a_half_line(draw: st.DrawFn, finite_moments: int) -> _Pair:
    family = draw(st.sampled_from([stats.lomax, stats.pareto, stats.gamma]))
    start, scale = draw(decimals(-3, 3)), draw(decimals(0.5, 2))
    # A power tail of this shape leaves the squared loss its moments.
    shape = 2 * finite_moments + draw(decimals(0.5, 6))
    if family is stats.gamma:
        shape = draw(decimals(0.5, 6))
    # A larger shape makes the source's power tail lighter, or thins the gamma near its start.
    ratio = 1 + max(draw(_narrowings(finite_moments)), -0.6) * draw(decimals(0, 1))
    return _Pair(family(shape * ratio, start, scale), family(shape, start, scale), start + scale)


@st.composite
def non_gaussian(draw: st.DrawFn, finite_moments: int, losses: st.SearchStrategy[str]) -> Problem:
    pair = draw(_sometimes(_on_the_line(finite_moments), _on_a_half_line(finite_moments)))
    theta, slope = draw(_classifiers(pair.centre))
    source = pair.target if draw(_IS_UNSHIFTED) else pair.source
    return Problem(source, pair.target, theta, draw(losses), slope)
