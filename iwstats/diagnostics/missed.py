"""The part of the target that a sample missed, on valid arrays with one data set a line.

Weights of target rows measure it. Without them it is guessed from the tail of the weights.
docs/methods/intervals.md gives the method, and calibration.md measures the constants.
"""

from dataclasses import dataclass

import numpy as np

from iwstats import estimators
from iwstats.arrays import Flags, Floats
from iwstats.diagnostics.extrapolation import Frontier

# A sample that missed the heavy rows shows too light a tail, so its shape is raised by this.
_ADDED_WEIGHT_SHAPE = 0.25
# A fitted shape is noisy and k / (1 − k) is steep, so the weights' shape counts up to this.
_LARGEST_WEIGHT_SHAPE = 0.8
# How much farther out the missed losses are put, for each unit of the missed share. A guess is
# too low in just the samples that miss the most, so it gets more.
_REACH_OF_A_GUESS = 7.0
_REACH_OF_A_MEASUREMENT = 2.0
# Past these shares, an unbounded loss gets no limit.
_LARGEST_GUESS = 0.25
_LARGEST_MEASUREMENT = 0.5
# Keeps the odds of the missed share finite where the sample and the target do not overlap.
_NEARLY_ALL = 1 - 1e-9
# Kolmogorov's statistic passes this by chance once in twenty times.
_CHANCE_GAP = 1.36
# Weights this close are equal, for one set of them may have been stored in float32.
_ROUNDING = 1 + 1e-6
_COMPARED_QUANTILES = np.linspace(0.05, 0.95, 19)


@dataclass(frozen=True, eq=False)
class Missed:
    """How an interval must allow for what each data set missed.

    Attributes
    ----------
    share
        The missed share of the target.
    weight, copies
        The weight of the row that stands for it, and the least number of rows it counts as.
    reach
        The share by which that row's loss outdoes the extreme losses seen.
    is_too_much
        Whether so much was missed that only a bound on the loss can give a limit.
    noise
        How many times the standard error grows, because the weights rest on few target rows.
    frontier
        How far beyond the sample the missed part lies, if target rows show it.
    """

    share: Floats
    weight: Floats
    copies: Floats | float
    reach: Floats
    is_too_much: Flags
    noise: Floats | float = 1.0
    frontier: Frontier | None = None


def guessed(weights: Floats) -> Missed:
    """What a Pareto tail that is fitted to the weights hides beyond the largest."""
    largest = weights.max(axis=1)
    # Nearly equal weights can have a heavy tail too, but it is too short to hide anything.
    height = largest - np.median(weights, axis=1)
    shape = estimators.pareto_k(weights) + _ADDED_WEIGHT_SHAPE
    hidden = height * tail_odds(shape, _LARGEST_WEIGHT_SHAPE)
    share = hidden / (hidden + weights.sum(axis=1))
    return Missed(
        share,
        weight=np.maximum(largest, hidden),
        copies=0.0,
        reach=_REACH_OF_A_GUESS * share,
        is_too_much=share > _LARGEST_GUESS,
    )


def measured(weights: Floats, target: Floats, frontier: Frontier, pooled: Floats) -> Missed:
    """What the weights of target rows show. `pooled` has those of the independent units."""
    target = np.sort(target, axis=1)
    size, target_rows = estimators.effective_sample_size(pooled), target.shape[1]
    by_chance = _CHANCE_GAP * np.sqrt(1 / size + 1 / target_rows)
    misplaced = _misplaced_share(weights, target, by_chance)
    share = np.maximum(unreached_share(weights, target), misplaced)

    largest = pooled.max(axis=1)
    odds = share / (1 - share.clip(max=_NEARLY_ALL))
    return Missed(
        share,
        weight=largest,
        copies=odds * pooled.sum(axis=1) / largest,
        reach=_REACH_OF_A_MEASUREMENT * share,
        is_too_much=share > _LARGEST_MEASUREMENT,
        # At worst the features decide the loss. The estimate is then a mean over the target rows.
        noise=np.sqrt(np.maximum(size / target_rows, 1)),
        frontier=frontier,
    )


def unreached_share(weights: Floats, target: Floats) -> Floats:
    """The share of the target rows whose weight passes the sample's largest."""
    share: Floats = np.mean(target > _ROUNDING * weights.max(axis=1, keepdims=True), axis=1)
    return share


def tail_odds(shape: Floats, largest_shape: float) -> Floats:
    """k / (1 − k): how many times its largest value a Pareto tail of shape k hides from a sample.

    Where no shape could be fitted, the odds are 0.
    """
    shape = np.nan_to_num(shape).clip(0, largest_shape)
    odds: Floats = shape / (1 - shape)
    return odds


def _misplaced_share(weights: Floats, sorted_target: Floats, by_chance: Floats) -> Floats:
    """The least share of the target that the weighted sample does not stand for.

    If it stands for a share 1 − q, the target has at least that share of its mass on either side
    of any weight. Right weights fall short only by chance, but overfitted or timid ones by more.
    """
    levels = sorted_target[:, (_COMPARED_QUANTILES * sorted_target.shape[1]).astype(int)]
    total = weights.sum(axis=1)
    misplaced = np.zeros(len(weights))
    for level in _ROUNDING * levels.T[:, :, None]:
        sample = np.einsum("ij,ij->i", weights, weights <= level) / total
        target = np.mean(sorted_target <= level, axis=1)
        shortfall = np.maximum(abs(sample - target) - by_chance, 0)
        mass_on_that_side = np.where(sample > target, sample, 1 - sample)
        misplaced = np.maximum(misplaced, shortfall / np.maximum(mass_on_that_side, by_chance))
    return misplaced
