"""Central moments of a term that barely varies on Gaussian domains, where raw moments cancel.

Quadrature runs over the two directions that decide the loss and the label. Given those, the
weight's cumulants over the other directions have closed forms with no cancellation.
"""

import math

import numpy as np

from iwstats.arrays import Floats
from iwstats.definitions.losses import Loss
from iwstats.theory.quadrature import BELL, around, panels
from iwstats.theory.shift import Linear, Shift

_GRID = np.arange(-38.0, 39, 2)  # the normal density underflows past this
_BELL = around(np.zeros(1), BELL)
_STEPS = np.array([-2, -0.4, 0, 0.4, 2])  # far out, the density falls fast beside the label's flip


def moments_about(
    log_mean: float,
    shift: Shift,
    score: Linear,
    latent: Linear,
    loss: Loss,
) -> tuple[float, float, float]:
    """E D, E D² and E D³ for D = term / exp(log_mean) - 1.

    `score` and `latent` are theta · x and slope · x, each as an intercept and a gradient in z.
    """
    # The label is the sign of slope · x + noise, so the noise is one more coordinate.
    directions = np.array([[*score.gradient, 0], [*latent.gradient, 1]]).T
    basis, ((spread, along), (_, across), *_) = np.linalg.qr(directions, mode="complete")
    curvature, basis = shift.excess / shift.ratio, basis[:-1]
    rest = basis[:, 2:]
    bends, rotation = np.linalg.eigh(rest.T * curvature @ rest)
    basis[:, 2:] = rest @ rotation
    hessian, gradient = basis.T * curvature @ basis, shift.offset / shift.ratio @ basis

    kinks, boundary = (loss.turns - score.intercept) / spread, np.array([-latent.intercept / along])
    breaks = np.append(kinks, around(boundary, BELL * across / along))
    s, s_mass = _normal(np.union1d(_GRID, breaks[np.abs(breaks) < _GRID.max()]))
    s, s_mass = s[:, None], s_mass[:, None]
    flip = -(latent.intercept + along * s) / across
    grid = np.broadcast_to(_BELL, (len(s), len(_BELL)))
    t, t_mass = _normal(np.sort(np.hstack([grid, flip + _STEPS])))
    label = np.sign(latent.intercept + along * s + across * t)

    def quadratic(form: Floats) -> Floats:
        """The form at (1, s, t)."""
        in_s = form[0, 0] + s * (2 * form[0, 1] + form[1, 1] * s)
        return np.asarray(in_s + t * (2 * (form[0, 2] + form[1, 2] * s) + form[2, 2] * t))

    pulls = np.vstack([gradient[2:], hessian[:2, 2:]])
    own = np.zeros((3, 3))
    own[0, 0] = -np.sum(shift.offset**2 / shift.ratio + shift.log_ratio)
    own[0, 1:], own[1:, 1:] = gradient[:2], hessian[:2, :2]
    # Forward differences in k of ln E[w^k | s, t]. With a bend so large that the third
    # moment diverges, that difference is nan and goes unused.
    one, two, three = 1 - bends, 1 - 2 * bends, 1 - 3 * bends
    first = quadratic(own + pulls / one @ pulls.T) - np.log1p(-bends).sum()
    second = quadratic(pulls * 2 / (one * two) @ pulls.T) + np.log1p(bends**2 / two).sum()
    third = quadratic(pulls * 6 * bends / (one * two * three) @ pulls.T)
    third += np.log1p(bends**3 * (2 - 3 * bends) / (one**3 * three)).sum()

    logs = first / 2 + loss.log_of_margin(label * (score.intercept + spread * s)) - log_mean
    mean, gap, scatter = np.exp(logs), np.expm1(logs), np.expm1(second / 2)
    variance = mean**2 * scatter
    lean = mean**3 * (scatter**2 * (3 + scatter) + (1 + scatter) ** 3 * np.expm1(third / 2))
    mass = s_mass * t_mass
    terms = gap, gap * gap + variance, gap * (gap * gap + 3 * variance) + lean
    m1, m2, m3 = (float(np.sum(mass * term, where=mass > 0)) for term in terms)
    return m1, m2, m3


def _normal(breaks: Floats) -> tuple[Floats, Floats]:
    """Nodes and masses of the standard normal, along the last axis."""
    x, weights = panels(breaks[..., :-1], breaks[..., 1:])
    shape = (*breaks.shape[:-1], -1)
    return x.reshape(shape), (weights * np.exp(-x * x / 2) / math.sqrt(math.tau)).reshape(shape)
