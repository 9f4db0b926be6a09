"""Central moments of a term that barely varies on Gaussian domains, where raw moments cancel.

Quadrature runs over the two directions that decide the loss and the label. Given those, the
weight's cumulants over the other directions have closed forms with no cancellation.
"""

import math
from dataclasses import dataclass

import numpy as np

from iwstats.arrays import Floats
from iwstats.definitions.losses import Loss
from iwstats.theory.gaussian.shift import Linear, Shift
from iwstats.theory.quadrature import BELL, around, panels

_GRID = np.arange(-38.0, 39, 2)  # the normal density underflows past this
_BELL = around(np.zeros(1), BELL)
_STEPS = np.array([-2, -0.4, 0, 0.4, 2])  # far out, the density falls fast beside the label's flip


@dataclass(frozen=True, eq=False)
class _Plane:
    """Turned coordinates (s, t, the rest), which are standard normal in the source.

    theta · x varies with s alone, at the rate `spread`. The label is the sign of slope · x plus
    noise, which varies at the rate `along` with s and `across` with t.
    """

    spread: float
    along: float
    across: float
    # Of ln w. In the rest of the coordinates the Hessian is diagonal, and equals `bends`.
    hessian: Floats
    gradient: Floats
    bends: Floats

    @classmethod
    def of(cls, shift: Shift, score: Linear, latent: Linear) -> "_Plane":
        # The label's noise is one more coordinate.
        directions = np.array([[*score.gradient, 0], [*latent.gradient, 1]]).T
        basis, rates = np.linalg.qr(directions, mode="complete")
        basis, curvature = basis[:-1], shift.excess / shift.ratio
        rest = basis[:, 2:]
        bends, rotation = np.linalg.eigh(rest.T * curvature @ rest)
        basis[:, 2:] = rest @ rotation
        return cls(
            spread=rates[0, 0],
            along=rates[0, 1],
            across=rates[1, 1],
            hessian=basis.T * curvature @ basis,
            gradient=shift.offset / shift.ratio @ basis,
            bends=bends,
        )


def moments_about(
    log_mean: float, shift: Shift, score: Linear, latent: Linear, loss: Loss
) -> tuple[float, float, float]:
    """E D, E D² and E D³ for D = term / exp(log_mean) - 1.

    `score` and `latent` are theta · x and slope · x.
    """
    plane = _Plane.of(shift, score, latent)
    s, t, mass = _nodes(plane, score, latent, loss)
    label = np.sign(latent.intercept + plane.along * s + plane.across * t)
    log_loss = loss.log_of_margin(label * (score.intercept + plane.spread * s))
    first, second, third = _weight_differences(plane, shift, s, t)

    # The mean, variance and third central moment of the term, given s and t.
    logs = first + log_loss - log_mean
    mean, gap, scatter = np.exp(logs), np.expm1(logs), np.expm1(second)
    variance = mean**2 * scatter
    lean = mean**3 * (scatter**2 * (3 + scatter) + (1 + scatter) ** 3 * np.expm1(third))

    powers = gap, gap * gap + variance, gap * (gap * gap + 3 * variance) + lean
    m1, m2, m3 = (float(np.sum(mass * power, where=mass > 0)) for power in powers)
    return m1, m2, m3


def _nodes(
    plane: _Plane, score: Linear, latent: Linear, loss: Loss
) -> tuple[Floats, Floats, Floats]:
    """s, t and their masses, on panels that end where the loss turns or the label flips."""
    turns = (loss.turns - score.intercept) / plane.spread
    boundary = np.array([-latent.intercept / plane.along])
    breaks = np.append(turns, around(boundary, BELL * plane.across / plane.along))
    s, s_mass = _normal(np.union1d(_GRID, breaks[np.abs(breaks) < _GRID.max()]))
    s, s_mass = s[:, None], s_mass[:, None]
    flip = -(latent.intercept + plane.along * s) / plane.across
    bell = np.broadcast_to(_BELL, (len(s), len(_BELL)))
    t, t_mass = _normal(np.sort(np.hstack([bell, flip + _STEPS])))
    return s, t, s_mass * t_mass


def _weight_differences(
    plane: _Plane, shift: Shift, s: Floats, t: Floats
) -> tuple[Floats, Floats, Floats]:
    """The first three forward differences in k of ln E[w^k | s, t], from k = 0.

    With a bend so large that the third moment diverges, the third is nan and goes unused.
    """

    def quadratic(form: Floats) -> Floats:
        """The form at (1, s, t)."""
        in_s = form[0, 0] + s * (2 * form[0, 1] + form[1, 1] * s)
        return np.asarray(in_s + t * (2 * (form[0, 2] + form[1, 2] * s) + form[2, 2] * t))

    in_plane = np.zeros((3, 3))
    in_plane[0, 0] = -np.sum(shift.offset**2 / shift.ratio + shift.log_ratio)
    in_plane[0, 1:] = plane.gradient[:2]
    in_plane[1:, 1:] = plane.hessian[:2, :2]
    pulls, bends = np.vstack([plane.gradient[2:], plane.hessian[:2, 2:]]), plane.bends
    one, two, three = 1 - bends, 1 - 2 * bends, 1 - 3 * bends
    first = quadratic(in_plane + pulls / one @ pulls.T) - np.log1p(-bends).sum()
    second = quadratic(pulls * 2 / (one * two) @ pulls.T) + np.log1p(bends**2 / two).sum()
    third = quadratic(pulls * 6 * bends / (one * two * three) @ pulls.T)
    third += np.log1p(bends**3 * (2 - 3 * bends) / (one**3 * three)).sum()
    return first / 2, second / 2, third / 2


def _normal(breaks: Floats) -> tuple[Floats, Floats]:
    """Nodes and masses of the standard normal, along the last axis."""
    x, weights = panels(breaks[..., :-1], breaks[..., 1:])
    shape = (*breaks.shape[:-1], -1)
    return x.reshape(shape), (weights * np.exp(-x * x / 2) / math.sqrt(math.tau)).reshape(shape)
