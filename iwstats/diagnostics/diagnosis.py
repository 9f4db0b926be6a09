"""`diagnose`: the target risk from one validation set, and how far to trust it."""

import dataclasses
import math

import numpy as np
from numpy.typing import ArrayLike

from iwstats import estimators, validation
from iwstats.arrays import Floats
from iwstats.diagnostics import arguments, cautions
from iwstats.diagnostics.exactness import doubts
from iwstats.diagnostics.intervals import Bounds, limits
from iwstats.diagnostics.result import FEW_ROWS, Diagnosis, Interval
from iwstats.estimators.arguments import from_logs


def diagnose(
    loss: ArrayLike,
    weights: ArrayLike,
    *,
    target_weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    confidence: float = 0.95,
    log: bool = False,
    exact_weights: bool = False,
    bounds: Bounds | None = None,
) -> Diagnosis:
    """Estimate the target risk as Σ w ℓ / Σ w, with an interval that allows for a missed tail.

    The interval is a Bayesian bootstrap with one added row of the largest weight and an extreme
    loss. It uses no random numbers. Its coverage is measured, not proved: see the docs.

    Parameters
    ----------
    loss, weights
        A finite loss and an importance weight for each row. The weights' scale does not matter.
    confidence
        The coverage to aim at, from 0.5 to under 1.
    log
        Whether `weights` holds log weights.
    exact_weights
        Whether the weights are the true density ratio, never rescaled, so that the interval may
        use E w = 1. Weights that belie this get the default interval, and the reading says so.
    bounds
        The least and the largest possible loss, such as (0, 1). Either may be infinite. Without
        them, a loss that is never negative in the sample is taken never to be.

    Examples
    --------
    >>> found = diagnose([0, 0, 1, 0] * 25, [1, 1, 2, 4] * 25, bounds=(0, 1))
    >>> found.estimate, round(found.interval.low, 2), round(found.interval.high, 2)
    (0.25, 0.16, 0.36)
    """
    tail = (1 - arguments.confidence_level(confidence)) / 2
    weights, target_weights = arguments.split(weights, target_weights)
    loss, weights = validation.floats("loss", loss), validation.floats("weights", weights)
    estimate = estimators.self_normalized(loss, weights, log=log)
    weights = arguments.one_set(weights, log)
    bounds = None if bounds is None else _bounds(bounds, loss)
    relative = arguments.relative(weights, log)
    ratios = from_logs(weights, 0.0) if log and exact_weights else weights
    doubt = doubts(ratios[None])[0] if exact_weights else ""
    exact = bool(exact_weights) and not doubt
    units = loss, ratios if exact else relative
    if groups is not None:
        codes = np.unique(groups, return_inverse=True)[1]
        totals = np.bincount(codes, relative)
        units, exact = (np.bincount(codes, relative * loss) / totals, totals), False
    low, high = limits(units[0][None], units[1][None], tail, bounds, exact)
    unreached = None
    if target_weights is not None:
        unreached = float(np.mean(np.asarray(target_weights) > weights.max()))

    terms = contributions(loss, relative)
    tails = {
        "the weights": estimators.pareto_smooth(weights, log=log),
        "weight * loss": estimators.pareto_smooth(terms) if terms.any() else None,
    }
    weights_k, terms_k = (fit.k if fit else math.nan for fit in tails.values())
    few = min(FEW_ROWS, len(terms))
    found = Diagnosis(
        estimate,
        # Rounding must not leave the estimate outside.
        Interval(min(low.item(), estimate), max(high.item(), estimate)),
        float(confidence),
        estimators.weighted(loss, weights, log=log),
        len(loss),
        estimators.effective_sample_size(relative),
        weights_k,
        terms_k,
        float(np.partition(terms, -few)[-few:].sum()) if terms.any() else math.nan,
        tuple(np.argsort(-terms)[:few].tolist()),
        unreached,
        None if groups is None else len(units[0]),
        reading=(),
    )
    counted = loss[relative > 0]
    sentences = list(cautions.warnings(found, counted.min() == counted.max(), tails))
    if doubt:
        sentences.insert(0, f"The weights were not taken as exact, because {doubt}.")
    return dataclasses.replace(found, reading=(*sentences, cautions.CAVEAT))


def contributions(loss: Floats, relative: Floats) -> Floats:
    """Each row's share of Σ w |ℓ|, or zeros if that sum is 0."""
    terms: Floats = abs(loss) * relative
    if terms.any():
        terms /= terms.max()
        terms /= terms.sum()
    return terms


def _bounds(bounds: ArrayLike, loss: Floats) -> Bounds:
    pair = validation.floats("bounds", bounds)
    if pair.shape != (2,) or not pair[0] < pair[1]:
        raise ValueError(f"bounds must be two numbers, the lower one first, not {pair.tolist()}")
    low, high = pair.tolist()
    outside = (loss < low) | (loss > high)
    if outside.any():
        row = outside.argmax()
        raise ValueError(
            f"loss must lie within bounds, {low:g} to {high:g}, but row {row} is {loss[row]}: "
            "widen the bounds"
        )
    return low, high
