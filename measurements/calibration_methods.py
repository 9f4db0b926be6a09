"""The intervals that the calibration compares. Each takes one data set a line."""

import warnings

import numpy as np
from scipy import stats

from iwstats.arrays import Floats
from iwstats.diagnostics import extrapolation, missed
from iwstats.diagnostics.exactness import Ratios, exact_limits
from iwstats.diagnostics.intervals import Bounds, Limits, limits

TAIL = 0.025
_RESAMPLES = 999


def ours(
    loss: Floats,
    weights: Floats,
    bounds: Bounds | None = None,
    target: Floats | None = None,
    exact: bool = False,
) -> Limits:
    """The interval of `diagnose`, for many data sets at once."""
    if target is None:
        missing = missed.guessed(weights)
    else:
        missing = missed.measured(weights, target, extrapolation.frontier(weights, target), weights)
    if exact:
        return exact_limits(loss, Ratios(weights, np.ones(len(loss))), missing, TAIL, bounds)[0]
    return limits(loss, weights, missing, TAIL, bounds)


def student(loss: Floats, weights: Floats) -> Limits:
    """Student's t about the self-normalised estimate, with the delta method's standard error."""
    estimate = _weighted_mean(loss, weights, axis=1)
    terms = weights * (loss - estimate[:, None]) / weights.mean(axis=1, keepdims=True)
    margin = stats.t.isf(TAIL, loss.shape[1] - 1) * stats.sem(terms, axis=1)
    return Limits(estimate - margin, estimate + margin)


def bca(loss: Floats, weights: Floats, rng: np.random.Generator) -> Limits:
    """SciPy's bias-corrected and accelerated bootstrap of the self-normalised estimate."""
    options = {"paired": True, "n_resamples": _RESAMPLES, "rng": rng}
    # Constant losses have no such interval. SciPy warns and gives NaN, which counts as a miss.
    with warnings.catch_warnings(action="ignore"):
        found = [
            stats.bootstrap(each, _weighted_mean, **options).confidence_interval
            for each in zip(loss, weights, strict=True)
        ]
    return Limits(*np.transpose(found))


def empirical_likelihood(loss: Floats, weights: Floats, bounds: Bounds | None = None) -> Limits:
    """The Cressie-Read interval of vw-estimators. Without bounds it takes the largest loss seen."""
    from estimators.bandits.cressieread import Interval

    found = []
    for losses, ratios in zip(loss.tolist(), weights.tolist(), strict=True):
        least, most = bounds or (0, max(losses))
        interval = Interval(rmin=least, rmax=most)
        for value, ratio in zip(losses, ratios, strict=True):
            interval.add_example(p_log=1.0, r=value, p_pred=ratio)
        found.append(interval.get(alpha=2 * TAIL))
    return Limits(*np.transpose(found))


def gaffke(loss: Floats, weights: Floats, rng: np.random.Generator) -> Limits:
    """Gaffke's limits for a loss from 0 to 1, by drawing from the Dirichlet distribution."""
    # The last share belongs to the added row, whose term is 0.
    shares = rng.dirichlet(np.ones(loss.shape[1] + 1), 10 * _RESAMPLES)[:, :-1]
    low = np.quantile(shares @ (weights * loss).T, TAIL, axis=0)
    high = 1 - np.quantile(shares @ (weights * (1 - loss)).T, TAIL, axis=0)
    return Limits(low, high)


def kept_by_t_test(losses: Floats, weights: Floats) -> Floats:
    """Of one data set's candidates, those that a one-sided paired Bonferroni t-test keeps."""
    estimates = _weighted_mean(losses, weights, axis=-1)
    best = estimates.argmin()
    excess = estimates - estimates[best]
    terms = weights * (losses - losses[best] - excess[:, None]) / weights.mean()
    critical = stats.t.isf(2 * TAIL / (len(losses) - 1), len(weights) - 1)
    return np.flatnonzero(excess <= critical * stats.sem(terms, axis=1))


def _weighted_mean(loss: Floats, weights: Floats, axis: int) -> Floats:
    return (loss * weights).sum(axis) / weights.sum(axis)
