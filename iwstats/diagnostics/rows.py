"""The rows of one validation set: their weights and groups, checked once for any loss."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from iwstats import validation
from iwstats.arrays import Floats, Indices
from iwstats.diagnostics import extrapolation, missed
from iwstats.diagnostics.exactness import LARGEST_RATIO, Ratios
from iwstats.estimators.arguments import check_weights, from_logs, pack_one


@dataclass(frozen=True, eq=False)
class Rows:
    """What is known of the rows. Those of weight 0 do not count, and are left out of most fields.

    Attributes
    ----------
    given, log
        Every row's weight as it was given, and whether those are logarithms.
    positions, weights
        The rows that count, and their weights over the largest.
    target
        The weights of target rows on that same scale, or None.
    groups
        Every row's group, numbered from 0, or None.
    """

    given: Floats
    log: bool
    positions: Indices
    weights: Floats
    target: Floats | None
    groups: Indices | None

    @cached_property
    def pooled_weights(self) -> Floats:
        """The weight of each independent unit, which is a group or else a row."""
        if self.groups is None:
            return self.weights
        return np.bincount(self._units, self.weights).astype(float)

    def pooled(self, loss: Floats) -> Floats:
        """The weighted mean loss of each independent unit, from a loss for every row."""
        return self._unit_means(loss[self.positions])

    def _unit_means(self, counted: Floats) -> Floats:
        if self.groups is None:
            return counted
        shares = self.weights / self.pooled_weights[self._units]
        # Rounding must not turn equal losses into a spread, nor pass a bound.
        return np.bincount(self._units, shares * counted).clip(counted.min(), counted.max())

    @cached_property
    def missed(self) -> missed.Missed:
        if self.target is None:
            return missed.guessed(self.pooled_weights[None])
        weights, target = self.weights[None], self.target[None]
        places, depth = extrapolation.frontier(weights, target)
        frontier = extrapolation.Frontier(self._unit_means(places[0])[None], depth)
        return missed.measured(weights, target, frontier, self.pooled_weights[None])

    @cached_property
    def unreached_share(self) -> float | None:
        if self.target is None:
            return None
        return float(missed.unreached_share(self.weights[None], self.target[None])[0])

    @property
    def group_count(self) -> int | None:
        return None if self.groups is None else len(self.pooled_weights)

    @property
    def has_unequal_groups(self) -> bool:
        return self.groups is not None and bool(np.ptp(np.bincount(self.groups)))

    def as_ratios(self) -> Ratios:
        """The units' weights, taken as exact. Here the rows of weight 0 are data too."""
        largest = self.given.max()
        if self.log:
            largest = math.exp(min(largest, math.log(LARGEST_RATIO)))
        units = len(self.given) if self.groups is None else int(self.groups.max()) + 1
        # A group's weight sums over its rows, so its mean is the rows that a group has.
        scale = min(largest, LARGEST_RATIO) * (units / len(self.given))
        zeros = units - len(self.pooled_weights)
        return Ratios(self.pooled_weights[None], np.array([scale]), zeros)

    @cached_property
    def _units(self) -> Indices:
        """For each row that counts, its group among those that count."""
        assert self.groups is not None
        groups = self.groups[self.positions]
        numbers = np.cumsum(np.bincount(groups) > 0) - 1
        return numbers[groups]


def are_estimated(weights: Any) -> bool:
    """Whether this is a result of `estimate_weights`."""
    return hasattr(weights, "source") and hasattr(weights, "target")


def check_rows(
    weights: Any, target_weights: ArrayLike | None = None, groups: Any = None, log: bool = False
) -> Rows:
    """Check the arguments that `diagnose` and `select_model` share."""
    if are_estimated(weights):
        if log:
            raise ValueError("estimated weights are not logarithms: leave out log=True")
        if weights.target is not None:
            if target_weights is not None:
                raise ValueError("weights already holds the target's: leave out target_weights")
            target_weights = weights.target
        weights = weights.source

    given = _weights("weights", weights)
    check_weights(*pack_one("weights", given, -1), log)
    relative = _relative(given, given.max(), log)
    positions = np.flatnonzero(relative)
    target = None
    if target_weights is not None:
        target = _relative(_target_weights(target_weights, log), given.max(), log)
    numbers = None if groups is None else _group_numbers(groups, len(given))
    return Rows(given, bool(log), positions, relative[positions], target, numbers)


def check_loss(name: str, values: ArrayLike, rows: Rows) -> Floats:
    loss = validation.floats(name, values)
    if loss.shape != rows.given.shape:
        raise ValueError(
            f"{name} has shape {loss.shape} but weights has shape {rows.given.shape}: "
            "give one loss and one weight for each row"
        )
    layout, packed = pack_one(name, loss, -1)
    layout.refuse(name, "finite", packed, np.isfinite(packed))
    return loss


def check_confidence(confidence: Any) -> float:
    return validation.number("confidence", confidence, least=0.5, below=1)


def _weights(name: str, values: ArrayLike) -> Floats:
    weights = validation.floats(name, values)
    if weights.ndim != 1:
        raise ValueError(f"{name} must have one value for each row, not shape {weights.shape}")
    return weights


def _target_weights(values: ArrayLike, log: bool) -> Floats:
    """A target row may weigh infinity: that is one which the source never gives."""
    weights = _weights("target_weights", values)
    layout, packed = pack_one("target_weights", weights, -1)
    least, rule = (-math.inf, "a number") if log else (0.0, "at least 0")
    layout.refuse("target_weights", rule, packed, packed >= least)
    return weights


def _relative(weights: Floats, largest: float, log: bool) -> Floats:
    with np.errstate(over="ignore"):
        return from_logs(weights, largest) if log else weights / largest


def _group_numbers(groups: Any, rows: int) -> Indices:
    import pandas as pd

    # NumPy would turn a list of 1, "1" and NaN into text.
    labels = pd.Series(groups) if isinstance(groups, list | tuple) else np.asarray(groups)
    if labels.shape != (rows,):
        raise ValueError(
            f"groups must have one label for each of the {rows} rows, not shape {labels.shape}"
        )
    try:
        numbers: Indices = pd.factorize(labels)[0]
    except TypeError as error:
        raise ValueError(f"groups must hold labels such as numbers or text: {error}") from None
    if numbers.min() < 0:
        raise ValueError(f"groups has no label in row {numbers.argmin()}: mend or drop that row")
    return numbers
