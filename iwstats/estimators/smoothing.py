"""Pareto-smoothed importance sampling, and its diagnostic k."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from iwstats._kernels import estimators, pareto, wide
from iwstats.arrays import Floats, Indices
from iwstats.estimators.arguments import check_weights, from_logs, pack, pack_one
from iwstats.estimators.closed_form import evaluate

# Indexed by the kernel's status.
_REASONS = np.array(
    [
        None,
        f"a tail fit needs at least {pareto.LEAST_ROWS} rows",
        "too few weights stand above the rest: they are equal or clipped",
        "the largest weights are equal, as after clipping",
    ]
)


@dataclass(frozen=True, eq=False)
class SmoothedWeights:
    """The result of `pareto_smooth`.

    Attributes
    ----------
    weights
        The smoothed weights, in the shape and on the scale of the input; logs if that was.
    k
        The fitted shape of each data set's tail, or NaN where it is undefined.
    reason
        Why k is undefined, or None, for each data set.
    """

    weights: Floats
    k: Any
    reason: Any

    def __repr__(self) -> str:
        ks = [
            f"undefined ({reason})" if reason else f"{k:.3g}"
            for k, reason in zip(np.ravel(self.k)[:4], np.ravel(self.reason), strict=False)
        ]
        shown = ", ".join(ks + ["..."] * (np.size(self.k) > len(ks)))
        shown = f"[{shown}]" if np.ndim(self.k) else shown
        return f"SmoothedWeights(k={shown}, weights of shape {self.weights.shape})"


def pareto_smooth(weights: ArrayLike, axis: int = -1, *, log: bool = False) -> SmoothedWeights:
    """Replace the largest weights by the quantiles of a generalised Pareto law fitted to them.

    The tail is the M = ⌊min(n/5, 3√n)⌋ largest weights, less any that tie with the next one. The
    i-th smallest becomes the quantile at (i − ½)/M, capped at the largest weight (Vehtari et al.,
    2024). Where no tail can be fitted, the weights are left alone.

    Parameters
    ----------
    weights, axis, log
        As in `weighted`.

    Examples
    --------
    >>> pareto_smooth([1, 2, 3, 4, 5])
    SmoothedWeights(k=undefined (a tail fit needs at least 25 rows), weights of shape (5,))
    """
    batch, weights = pack_one("weights", weights, axis)
    check_weights(batch, weights, log)
    smoothed, k, status = _smooth(weights, log)
    return SmoothedWeights(batch.unpack(smoothed), batch.result(k), batch.result(_REASONS[status]))


def pareto_k(weights: ArrayLike, axis: int = -1, *, log: bool = False) -> Any:
    """The shape k that `pareto_smooth` fits, or NaN where it is undefined.

    A tail of shape k has moments of the orders under 1/k.

    Parameters
    ----------
    weights, axis, log
        As in `weighted`.

    Examples
    --------
    >>> round(pareto_k((np.arange(0.5, 10_000) / 10_000) ** -0.5), 2)
    0.5
    """
    batch, weights = pack_one("weights", weights, axis)
    check_weights(batch, weights, log)
    if log:
        weights = from_logs(weights, _shift(weights))
    return batch.result(pareto.smooth(weights, np.empty((0, 0)))[0])


def pareto_smoothed(
    loss: ArrayLike, weights: ArrayLike, axis: int = -1, *, log: bool = False
) -> Any:
    """mean(w̃ ℓ), where w̃ are the weights of `pareto_smooth`.

    Parameters
    ----------
    loss, weights, axis, log
        As in `weighted`.

    Examples
    --------
    >>> pareto_smoothed([0, 0, 6], [1, 1, 4])  # too few rows to smooth
    8.0
    """
    batch, loss, weights = pack(loss, weights, axis)
    if batch.n >= pareto.LEAST_ROWS:
        check_weights(batch, weights, log)
        weights = _smooth(weights, log)[0]
    return evaluate(wide.WEIGHTED, batch, loss, weights, log)


def smoothed_kernel(loss: Floats, weights: Floats, out: Floats) -> None:
    if weights.shape[1] >= pareto.LEAST_ROWS:
        weights = _smooth(weights, log=False)[0]
    estimators.estimate(wide.WEIGHTED, loss, weights, out)


def _shift(logs: Floats) -> Floats:
    """Puts the largest weight near the largest float, to leave the tail all the range below."""
    shift: Floats = logs.max(axis=1, keepdims=True)
    return np.where(abs(shift) < 1e15, shift - 700, shift)


def _smooth(weights: Floats, log: bool) -> tuple[Floats, Floats, Indices]:
    if not log:
        out = weights.copy()
        return out, *pareto.smooth(weights, out)
    shift, out = _shift(weights), np.zeros_like(weights)
    k, status = pareto.smooth(from_logs(weights, shift), out)
    # Only the tail goes through exp and log, so that the rest keeps its bits.
    tail = np.nonzero(out)
    smoothed = np.log(out[tail]) + shift[tail[0], 0]
    out[:] = weights
    out[tail] = smoothed
    return out, k, status
