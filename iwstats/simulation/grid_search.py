"""Finding, on each data set, the λ of a grid at which an estimator is least.

Trying every λ always works. What the tables say of the loss and the estimators can spare most
of that work.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

import numpy as np

from iwstats._engine.calling import Estimator
from iwstats._engine.tallies import Kept
from iwstats._kernels.steps import least_places
from iwstats.arrays import Floats, Indices
from iwstats.definitions.losses import Loss
from iwstats.definitions.sample import Sample

_TABLE_CELLS = 2**17  # estimates compared at once, so that they stay in the cache
# Between values that are closer than this share of the largest, rounding could hide the slope.
_LEAST_GAP = 1e-7


def margins_and_slopes(sample: Sample, theta: Any) -> tuple[Floats, Floats]:
    """Each point's margin under θ, and how much a unit of λ adds to it."""
    assert sample.x is not None
    assert sample.y is not None
    dimension = sample.x.shape[-1]
    # NumPy's sums over an axis of one are slow.
    slopes = sample.y * (sample.x[..., 0] if dimension == 1 else sample.x @ np.ones(dimension))
    margins = theta * slopes if np.ndim(theta) == 0 else sample.y * (sample.x @ theta)
    return margins, slopes


def quickest_search(
    estimators: tuple[Estimator, ...], theta: Any, loss: Loss, grid: Floats
) -> "GridSearch":
    """The quickest search that is right for all of these estimators."""
    if np.ptp(theta) == 0:
        # As one number, θ cancels exactly against λ = −θ, which gives the classifier of zero.
        theta = np.ravel(theta)[0]
    records = [estimator.record for estimator in estimators]
    is_linear = all(record.is_linear for record in records)
    is_monotone = all(record.is_monotone for record in records)
    least_gap = _LEAST_GAP * (np.abs(theta).max() + np.abs(grid).max())
    is_spaced = (np.diff(np.unique(grid)) > least_gap).all()
    kind: type[GridSearch]
    if is_linear and loss.polynomial:
        kind = _ByCoefficients
    elif is_linear and is_monotone and loss.is_convex and is_spaced:
        kind = _Bisection
    elif is_linear and loss.is_sign_only and np.ndim(theta) == 0:
        kind = _BySign
    elif all(record.ranks_as_plain for record in records) and loss.is_sign_only:
        kind = _BySteps
    else:
        kind = GridSearch
    return kind(estimators, theta, loss, grid)


@dataclass(frozen=True)
class GridSearch(Kept):
    """Keeps each estimator's estimates at λ = 0, and then the places of its choices on the grid.

    The grid runs outwards from 0, and of equal estimates the first is chosen. This search tries
    every λ.
    """

    estimators: tuple[Estimator, ...]
    theta: Any
    loss: Loss
    grid: Floats

    @property
    def passes(self) -> int:
        """How often it goes over each sample."""
        return len(self._places)

    @property
    def _places(self) -> Indices:
        """The places that are worth trying, in order."""
        return np.arange(len(self.grid))

    def reduce(self, estimates: Sequence[Floats], sample: Sample) -> list[Floats]:
        return [np.array([*estimates, *self._choices(sample)])]

    def _choices(self, sample: Sample) -> Iterator[Indices]:
        """Each estimator's places."""
        loss_at = self._loss_by_lambda(sample)
        least = np.full((len(self.estimators), len(sample)), np.inf)
        best = np.zeros(least.shape, np.int64)
        for place in self._places:
            candidate = replace(sample, loss=loss_at(self.grid[place]))
            for i, estimator in enumerate(self.estimators):
                estimates = estimator(candidate)
                np.putmask(best[i], estimates < least[i], place)
                np.minimum(least[i], estimates, out=least[i])
        yield from best

    def _loss_by_lambda(self, sample: Sample) -> Callable[[Any], Floats]:
        """The losses as a function of one λ, or of a column with a λ for each data set."""
        margins, slopes = margins_and_slopes(sample, self.theta)
        moved = np.empty_like(margins)

        def loss_at(value: Any) -> Floats:
            if np.ndim(self.theta) == 0:  # in one pass, since the margins are θ times the slopes
                return self.loss.of_margin(np.multiply(self.theta + value, slopes, out=moved))
            np.multiply(value, slopes, out=moved)
            return self.loss.of_margin(np.add(moved, margins, out=moved))

        return loss_at


class _BySign(GridSearch):
    """Where θ is one number, the margins keep their signs for as long as θ + λ keeps its own."""

    @property
    def _places(self) -> Indices:
        _, firsts = np.unique(np.sign(self.theta + self.grid), return_index=True)
        return np.sort(firsts)


class _BySteps(GridSearch):
    """For any θ, a kernel adds each point's weighted loss to the sums of all λ at once."""

    def _choices(self, sample: Sample) -> Iterator[Indices]:
        margins, slopes = margins_and_slopes(sample, self.theta)
        levels = self.loss.of_margin(np.array([-1.0, 0.0, 1.0]))
        places = least_places(margins, slopes, sample.weights, levels, self.grid)
        return repeat(places, len(self.estimators))


class _Bisection(GridSearch):
    """The estimate is convex in λ, so it is least where it stops falling."""

    @property
    def passes(self) -> int:
        return 2 * len(self.grid).bit_length()

    def _choices(self, sample: Sample) -> Iterator[Indices]:
        loss_at = self._loss_by_lambda(sample)
        values, places = np.unique(self.grid, return_index=True)
        # A level step is taken if it leads to an earlier place, which is one nearer to 0.
        wins_ties = places[1:] < places[:-1]
        for estimator in self.estimators:
            # The choice is among `count` values, from `first` on.
            first, count = np.zeros(len(sample), np.int64), len(values)
            while half := count // 2:
                middle = first + half
                change = loss_at(values[middle, None]) - loss_at(values[middle - 1, None])
                rise = estimator(replace(sample, loss=change))
                goes_on = (rise < 0) | ((rise == 0) & wins_ties[middle - 1])
                first += half * goes_on
                count -= half
            yield places[first]


class _ByCoefficients(GridSearch):
    """The losses are polynomials in λ, so only their coefficients need to be estimated."""

    @property
    def passes(self) -> int:
        return len(self.loss.polynomial)

    def _choices(self, sample: Sample) -> Iterator[Indices]:
        margins, slopes = margins_and_slopes(sample, self.theta)
        # The constant term is the same for every λ, so it is left out.
        terms = [
            replace(sample, loss=_taylor_term(self.loss.polynomial, degree, margins, slopes))
            for degree in range(1, len(self.loss.polynomial))
        ]
        grid_powers = np.vander(self.grid, len(terms) + 1, increasing=True).T[1:]
        parts = -(-len(sample) * len(self.grid) // _TABLE_CELLS)
        for estimator in self.estimators:
            coefficients = np.array_split(np.column_stack(list(map(estimator, terms))), parts)
            yield np.concatenate([(part @ grid_powers).argmin(axis=1) for part in coefficients])


def _taylor_term(
    polynomial: Sequence[float], degree: int, margins: Floats, slopes: Floats
) -> Floats:
    """The coefficient of λ^degree in polynomial(margin + λ · slope), by Horner's rule."""
    *lower, highest = (math.comb(k, degree) * c for k, c in enumerate(polynomial) if k >= degree)
    term = np.full_like(margins, highest)
    for coefficient in reversed(lower):
        term *= margins
        term += coefficient
    for _ in range(degree):
        term *= slopes
    return term
