"""The estimators that are a formula in the losses and weights."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from iwstats._kernels import estimators, wide
from iwstats._kernels.jit import frozen
from iwstats.arrays import Floats
from iwstats.estimators.arguments import check_loss, check_weights, from_logs, pack, pack_one
from iwstats.layout import Layout

# Longer data sets of log weights are not exponentiated into an array of their own.
_LONGEST_COPY = 2**24


def weighted(loss: ArrayLike, weights: ArrayLike, axis: int = -1, *, log: bool = False) -> Any:
    """The importance-weighted risk, mean(w ℓ). It is unbiased when the weights are exact.

    Parameters
    ----------
    loss, weights
        A finite loss and a weight for each row, in arrays of one shape.
    axis
        The axis along which each data set lies.
    log
        Whether `weights` holds log weights.

    Examples
    --------
    >>> weighted([0, 0, 6], [1, 1, 4])
    8.0
    """
    return evaluate(wide.WEIGHTED, *pack(loss, weights, axis), log)


def unweighted(
    loss: ArrayLike, weights: ArrayLike | None = None, axis: int = -1, *, log: bool = False
) -> Any:
    """The source risk, mean(ℓ). Weights, if given, are checked and otherwise ignored.

    Parameters
    ----------
    loss, weights, axis, log
        As in `weighted`.

    Examples
    --------
    >>> unweighted([0, 0, 6])
    2.0
    """
    if weights is None:
        batch, loss = pack_one("loss", loss, axis)
    else:
        batch, loss, weights = pack(loss, weights, axis)
        if not log:  # one pass checks the weights and adds up the losses
            return evaluate(wide.UNWEIGHTED, batch, loss, weights, log)
        check_weights(batch, weights, log)
    out = np.empty(len(loss))
    if estimators.attempt(wide.UNWEIGHTED, loss, loss, out, strict=False):
        check_loss(batch, loss)
        estimators.estimate(wide.UNWEIGHTED, loss, loss, out)
    return batch.result(out)


def self_normalized(
    loss: ArrayLike, weights: ArrayLike, axis: int = -1, *, log: bool = False
) -> Any:
    """Σ w ℓ / Σ w. It needs the weights only up to a constant, at a bias of order 1/n.

    Parameters
    ----------
    loss, weights, axis, log
        As in `weighted`.

    Examples
    --------
    >>> self_normalized([0, 0, 6], [1, 1, 4])
    4.0
    """
    return evaluate(wide.SELF_NORMALIZED, *pack(loss, weights, axis), log)


def truncated(loss: ArrayLike, weights: ArrayLike, axis: int = -1, *, log: bool = False) -> Any:
    """mean(min(w, √n · mean(w)) ℓ): the weighted risk with its largest weights capped.

    Parameters
    ----------
    loss, weights, axis, log
        As in `weighted`.

    Examples
    --------
    >>> truncated([0, 0, 0, 2], [1, 1, 1, 9])
    3.0
    """
    return evaluate(wide.TRUNCATED, *pack(loss, weights, axis), log)


def control_variate(
    loss: ArrayLike, weights: ArrayLike, axis: int = -1, *, log: bool = False
) -> Any:
    """mean(w ℓ) − β (mean(w) − 1), where β is the least-squares slope of w ℓ on w.

    It relies on E w = 1, so the weights must be exact. Constant weights give `weighted`.

    Parameters
    ----------
    loss, weights, axis, log
        As in `weighted`.

    Examples
    --------
    >>> round(control_variate([0, 3, 6], [1, 2, 3]), 12)
    -1.0
    """
    return evaluate(wide.CONTROL_VARIATE, *pack(loss, weights, axis), log)


def effective_sample_size(weights: ArrayLike, axis: int = -1, *, log: bool = False) -> Any:
    """(Σ w)² / Σ w², which lies between 1 and n.

    Parameters
    ----------
    weights, axis, log
        As in `weighted`.

    Examples
    --------
    >>> effective_sample_size([1, 1, 4])
    2.0
    """
    batch, weights = pack_one("weights", weights, axis)
    return evaluate(wide.EFFECTIVE_SIZE, batch, weights, weights, log)


def evaluate(kind: int, batch: Layout, loss: Floats, weights: Floats, log: bool) -> Any:
    """Estimate first, and look for invalid input only where the kernel met trouble."""
    out = np.empty(len(loss))
    if (
        _attempt_logs(kind, loss, weights, out)
        if log
        else estimators.attempt(kind, loss, weights, out)
    ):
        check_weights(batch, weights, log)
        if kind != wide.EFFECTIVE_SIZE:
            check_loss(batch, loss)
        wide.complete(kind, frozen(loss), frozen(weights), bool(log), out)
    return batch.result(out)


def _attempt_logs(kind: int, loss: Floats, logs: Floats, out: Floats) -> bool:
    """As `estimators.attempt`, for log weights."""
    if logs.shape[1] > _LONGEST_COPY:
        out[:] = math.nan
        return True
    scale_free = kind in (wide.SELF_NORMALIZED, wide.EFFECTIVE_SIZE)
    with np.errstate(invalid="ignore"):
        weights = from_logs(logs, logs.max(axis=1, keepdims=True) if scale_free else 0.0)
    estimators.attempt(kind, weights if kind == wide.EFFECTIVE_SIZE else loss, weights, out)
    # A weight that underflowed can still count, where its loss is the only large one.
    if kind != wide.EFFECTIVE_SIZE and not weights.min(initial=1) >= 1e-300:
        out[((weights < 1e-300) & (logs > -math.inf)).any(axis=1)] = math.nan
    return bool(np.isnan(out).any())
