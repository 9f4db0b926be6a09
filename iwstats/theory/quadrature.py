"""Gauss-Legendre quadrature on panels, in logs so that nothing overflows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from iwstats.arrays import Flags, Floats
from iwstats.definitions.problem import UndecidedError

LogDensity = Callable[[Floats], Floats]


class Rule(NamedTuple):
    """A quadrature rule on (-1, 1)."""

    nodes: Floats
    weights: Floats


def lobatto(size: int, inset: float) -> Rule:
    """Lobatto's rule, which samples a panel's ends and so sees a jump that hides from Gauss's.

    The ends move in by `inset`, because a known jump lies just on them.
    """
    polynomial = legendre.Legendre.basis(size - 1)
    nodes = np.concatenate([[-1], polynomial.deriv().roots().real, [1]])
    weights = 2 / (size * (size - 1) * polynomial(nodes) ** 2)
    return Rule(nodes.clip(inset - 1, 1 - inset), weights)


BELL = np.array([2.5, 5, 8, 12])  # ends of panels for a normal density, in standard deviations
# Where these two rules, of about the same order, agree on a panel, it is fine enough.
GAUSS = Rule(*legendre.leggauss(14))
LOBATTO = lobatto(13, inset=1e-9)
_TOLERANCE = 1e-10  # of one panel, relative to the whole integral
STATED_ERROR = 1e-6  # of a whole integral, as the manual promises
_MOST_HALVINGS, _MOST_PANELS = 40, 20_000  # of an integral
_MOST_ROUGH = 200_000  # panels that are halved at once, which bounds the memory


def panels(low: Floats, high: Floats, rule: Rule = GAUSS) -> tuple[Floats, Floats]:
    """Nodes and weights, with one more axis than the panels' ends."""
    half = (high - low)[..., None] / 2
    return low[..., None] + half * (1 + rule.nodes), half * rule.weights


def halves(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """The ends of the panels' left halves, and then of their right halves."""
    middle = (low + high) / 2
    return np.append(low, middle), np.append(middle, high)


def subdivide(
    low: Floats, high: Floats, examine: Callable[[Floats, Floats], tuple[Flags, Floats]]
) -> Floats:
    """Halve panels until none is rough, or too narrow to halve, and collect what is found on them.

    `examine` takes the ends of panels. It says which are rough, and gives an array whose last axis
    runs over them.
    """
    collected = []
    while len(low):
        is_rough, found = examine(low, high)
        middle = (low + high) / 2
        is_rough &= (low < middle) & (middle < high)
        if is_rough.sum() > _MOST_ROUGH:
            raise UndecidedError("the distribution cannot be decided: the densities are too rough")
        collected.append(found[..., ~is_rough])
        low, high = halves(low[is_rough], high[is_rough])
    return np.concatenate(collected, axis=-1)


def around(centres: Floats, steps: Floats) -> Floats:
    """The centres, and the points at each step either side of them."""
    return np.ravel(centres[:, None] + np.concatenate([-steps, [0], steps]))


def log_sum(logs: Floats, weights: Floats | float = 1.0) -> Floats:
    """ln Σ weights · exp(logs) over the last axis, at a tenth of the cost of SciPy's."""
    top = logs.max(axis=-1, keepdims=True, initial=-1e300)
    return np.asarray(np.log((weights * np.exp(logs - top)).sum(axis=-1)) + top[..., 0])


def log_panels(log_f: LogDensity, low: Floats, high: Floats, rule: Rule = GAUSS) -> Floats:
    """ln ∫ f over each panel, by one fixed rule."""
    x, weights = panels(low, high, rule)
    return log_sum(log_f(x), weights)


def log_integral(log_f: LogDensity, low: Floats, high: Floats) -> tuple[float, Floats]:
    """ln ∫ f over all the panels, each halved until two rules agree on it, and the cuts made."""
    total, cuts = -np.inf, np.zeros(0)
    for _ in range(_MOST_HALVINGS):
        values, checks = (log_panels(log_f, low, high, rule) for rule in (GAUSS, LOBATTO))
        whole = float(np.logaddexp(total, log_sum(values)))
        if np.isnan(whole) or whole == np.inf:
            break
        errors = np.abs(np.exp(values - whole) - np.exp(checks - whole))
        # A large logarithm is itself rounded.
        rough = errors > _TOLERANCE + 1e-14 * abs(whole)
        if not rough.any() or len(low) > _MOST_PANELS:
            if errors.sum() > STATED_ERROR * max(1, abs(whole)):
                break
            return whole, cuts
        total = float(np.logaddexp(total, log_sum(np.where(rough, -np.inf, values))))
        low, high = halves(low[rough], high[rough])
        cuts = np.append(cuts, low)
    raise UndecidedError("an integral cannot be decided: the densities are too rough or underflow")
