"""`diagnose`: the target risk from one validation set, and how far to trust it."""

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from iwstats import estimators, validation
from iwstats.arrays import Floats, Indices
from iwstats.diagnostics import cautions
from iwstats.diagnostics.exactness import exact_limits
from iwstats.diagnostics.intervals import Bounds, limits
from iwstats.diagnostics.result import FEW_ROWS, Diagnosis, Interval
from iwstats.diagnostics.rows import Rows, are_estimated, check_confidence, check_loss, check_rows


def diagnose(
    loss: ArrayLike,
    weights: Any,
    *,
    target_weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    confidence: float = 0.95,
    log: bool = False,
    exact_weights: bool = False,
    bounds: Bounds | None = None,
) -> Diagnosis:
    """Estimate the target risk as Σ w ℓ / Σ w, with an interval that allows for what was missed.

    The interval is a Bayesian bootstrap with one added row, which stands for the part of the
    target that the sample did not reach. It uses no random numbers. With `exact_weights` and
    finite `bounds` it holds under any shift. Otherwise its coverage is measured, not proved.

    Parameters
    ----------
    loss
        A finite loss for each row.
    weights
        The result of `estimate_weights`, or an importance weight for each row. Their scale does
        not matter. Rows of weight 0 change nothing but the plain estimate, unless the weights
        are exact.
    target_weights
        The weights that the same model gives to unlabelled target rows, on the same scale.
        They show how much of the target the sample missed. `estimate_weights` supplies them.
    groups
        A label for each row, such as the patient. Rows of one group may depend on each other.
    confidence
        The coverage to aim at, from 0.5 to under 1.
    log
        Whether `weights` and `target_weights` hold logarithms.
    exact_weights
        Whether the weights are the true density ratio, never rescaled, so that the interval may
        use E w = 1. If the weights belie this, the reading says so.
    bounds
        The least and the largest possible loss, such as (0, 1). Either may be infinite. Without
        them, a loss that is never negative in the sample is taken never to be.

    Examples
    --------
    >>> found = diagnose([0, 0, 1, 0] * 25, [1, 1, 2, 4] * 25, bounds=(0, 1))
    >>> found.estimate, round(found.interval.low, 2), round(found.interval.high, 2)
    (0.25, 0.16, 0.36)
    """
    confidence = check_confidence(confidence)
    validation.aligned(loss=loss, weights=weights, groups=groups)
    if exact_weights and are_estimated(weights):
        raise ValueError("estimated weights are not exact: leave out exact_weights")
    rows = check_rows(weights, target_weights, groups, log)
    loss = check_loss("loss", loss, rows)
    bounds = None if bounds is None else _check_bounds(bounds, loss, rows)

    tail = (1 - confidence) / 2
    pooled = rows.pooled(loss)[None]
    if exact_weights:
        ratios = rows.as_ratios()
        (low, high), doubts = exact_limits(pooled, ratios, rows.missed, tail, bounds)
        exactness = cautions.Exactness(str(doubts[0]), float(ratios.values.mean()))
    else:
        low, high = limits(pooled, rows.pooled_weights[None], rows.missed, tail, bounds)
        exactness = None

    counted = loss[rows.positions]
    # Rounding must not leave the estimate outside the losses, nor outside the interval.
    mean = estimators.self_normalized(counted, rows.weights)
    estimate = float(np.clip(mean, counted.min(), counted.max()))
    shares = contributions(counted, rows.weights)
    top = _largest(shares)
    weights_tail = estimators.pareto_smooth(rows.weights)
    shares_tail = estimators.pareto_smooth(shares) if top.size else None
    found = Diagnosis(
        estimate=estimate,
        interval=Interval(min(low.item(), estimate), max(high.item(), estimate)),
        confidence=confidence,
        plain_estimate=estimators.weighted(loss, rows.given, log=log),
        rows=len(loss if exact_weights else counted),
        effective_sample_size=estimators.effective_sample_size(rows.pooled_weights),
        pareto_k=weights_tail.k,
        pareto_k_weighted_loss=shares_tail.k if shares_tail else math.nan,
        top_share=float(shares[top].sum()) if top.size else math.nan,
        top_rows=tuple(rows.positions[top].tolist()),
        unreached_share=rows.unreached_share,
        groups=rows.group_count,
    )
    tails = {"the weights": weights_tail, "weight * loss": shares_tail}
    facts = cautions.Facts(rows, pooled[0], tails, bounds, exactness)
    return dataclasses.replace(found, reading=tuple(cautions.of_a_diagnosis(found, facts)))


def contributions(loss: Floats, weights: Floats) -> Floats:
    """Each row's share of Σ w |ℓ|, or zeros if that sum is 0. No weight may pass 1."""
    terms: Floats = abs(loss) * weights
    if terms.any():
        terms /= terms.max()
        terms /= terms.sum()
    return terms


def _largest(shares: Floats) -> Indices:
    """Where the few largest shares above 0 are, the largest first, and of tied ones the first."""
    few = min(FEW_ROWS, len(shares))
    least = np.partition(shares, -few)[-few]
    found = np.flatnonzero((shares >= least) & (shares > 0))
    return found[np.argsort(-shares[found], kind="stable")[:few]]


def _check_bounds(bounds: ArrayLike, loss: Floats, rows: Rows) -> Bounds:
    pair = validation.floats("bounds", bounds)
    if pair.shape != (2,) or not pair[0] < pair[1]:
        raise ValueError(f"bounds must be two numbers, the lower one first, not {pair.tolist()}")
    low, high = pair.tolist()
    is_outside = ((loss < low) | (loss > high))[rows.positions]
    if is_outside.any():
        row = rows.positions[is_outside.argmax()]
        raise ValueError(
            f"loss must lie within bounds, {low:g} to {high:g}, but row {row} is {loss[row]}: "
            "widen the bounds"
        )
    return low, high
