"""Gauss-Legendre quadrature on panels, in logs so that nothing overflows."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import legendre

from iwstats.arrays import Floats
from iwstats.definitions.problem import UndecidedError

BELL = np.array([2.5, 5, 8, 12])  # ends of panels for a normal density, in standard deviations
_GAUSS = legendre.leggauss(14)
# Lobatto's rule samples a panel's ends and centre, so it sees a jump that hides from Gauss's.
_LEGENDRE = legendre.Legendre.basis(12)
_NODES = np.concatenate([[-1], _LEGENDRE.deriv().roots().real, [1]])
# The ends move in, because a known jump lies just on them.
_LOBATTO = np.clip(_NODES, -1 + 1e-9, 1 - 1e-9), 1 / (78 * _LEGENDRE(_NODES) ** 2)
_TOLERANCE = 1e-10
_MOST_PANELS = 20_000


def panels(
    low: Floats, high: Floats, rule: tuple[Floats, Floats] = _GAUSS
) -> tuple[Floats, Floats]:
    """Nodes and weights, with one more axis than the panels' ends."""
    half = (high - low)[..., None] / 2
    return low[..., None] + half * (1 + rule[0]), half * rule[1]


def around(centres: Floats, steps: Floats) -> Floats:
    """The centres, and the points at each step either side of them."""
    return np.ravel(centres[:, None] + np.concatenate([-steps, [0], steps]))


def log_sum(logs: Floats, weights: Floats | float = 1.0) -> Floats:
    """ln Σ weights · exp(logs) over the last axis."""
    top = np.maximum(logs.max(axis=-1, keepdims=True), -1e300)
    return np.asarray(np.log((weights * np.exp(logs - top)).sum(axis=-1)) + top[..., 0])


def log_panels(log_f: Callable[[Floats], Floats], low: Floats, high: Floats) -> Floats:
    """ln ∫ f over each panel, by one fixed rule."""
    x, weights = panels(low, high)
    return log_sum(log_f(x), weights)


def log_integral(log_f: Callable[[Floats], Floats], low: Floats, high: Floats) -> float:
    """ln ∫ f over all the panels, each halved until two rules agree on it."""
    total = -np.inf
    for _ in range(40):
        x, weights = panels(low, high, _LOBATTO)
        values, checks = log_panels(log_f, low, high), log_sum(log_f(x), weights)
        whole = float(np.logaddexp(total, log_sum(values)))
        errors = np.abs(np.exp(values - whole) - np.exp(checks - whole))
        rough = errors > _TOLERANCE + 1e-14 * abs(whole)
        if np.isnan(whole) or whole == np.inf:
            break
        if not rough.any() or len(low) > _MOST_PANELS:
            if errors.sum() > 1e-6 * max(1, abs(whole)):
                break
            return whole
        total = float(np.logaddexp(total, log_sum(np.where(rough, -np.inf, values))))
        low, high = low[rough], high[rough]
        middle = (low + high) / 2
        low, high = np.append(low, middle), np.append(middle, high)
    raise UndecidedError("an integral cannot be decided: the densities are too rough or underflow")
