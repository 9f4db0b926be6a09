"""Fitting cubics to the cells of a line, and measuring how well they fit.

A cell is an interval of x with one label. Within it, t is the source's probability to the left
of x, scaled to run from 0 to 1. So x(t) turns a uniform number into a point of the cell.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial

from iwstats._engine.columns import Columns
from iwstats._engine.line import Line, Values
from iwstats._kernels.cells import WEIGHT_ROOT
from iwstats.arrays import Flags, Floats

# Chebyshev's points. The cubics pass through the even ones and are tested at the odd ones.
NODES = (1 - np.cos(np.linspace(0, np.pi, 7)))[:, None] / 2
MIDDLE = 3
# From a density at the nodes to its integral up to each of them.
_INTEGRAL = polynomial.polyval(
    NODES[:, 0], polynomial.polyint(np.linalg.inv(polynomial.polyvander(NODES[:, 0], 6)))
).T
STEEP = 1.0  # a change of the log density within a cell past which no cubic is tried
_SMALLEST = 1e-300  # a weight or a loss under this has no relative accuracy to keep
_ROUNDING = 2 * np.finfo(float).eps


@dataclass(frozen=True)
class Spans(Columns):
    """Where some cells lie."""

    left: Floats
    right: Floats
    label: Floats

    @property
    def width(self) -> Floats:
        return self.right - self.left

    @property
    def resolution(self) -> Floats:
        """The rounding error of a point in the cell."""
        return np.asarray(_ROUNDING * np.maximum(np.abs(self.left), np.abs(self.right)))

    def nodes(self) -> Floats:
        """The ends lie just inside, so that a jump at an edge belongs to neither cell."""
        inset = np.minimum(2 * self.resolution + 1e-14 * self.width, self.width / 4)
        nodes = self.left + NODES * self.width
        return np.asarray(np.clip(nodes, self.left + inset, self.right - inset))


@dataclass(frozen=True)
class Cells(Spans):
    """Fitted cells.

    Attributes
    ----------
    log_mass
        The logarithm of the source's probability of the cell.
    x, weight_root, loss
        The coefficients of cubics in t, the constant first.
    node_log_weight, node_loss
        The exact values at the nodes.
    pole, side
        For a cell of a pole's cap, as in `poles.Cap`. Any other has a side of 0.
    """

    log_mass: Floats
    x: Floats
    weight_root: Floats
    loss: Floats
    node_log_weight: Floats
    node_loss: Floats
    pole: Floats
    side: Floats

    def flatten(self, chosen: Flags) -> None:
        """Give the chosen cells their middle's weight and loss, and a uniform x."""
        for cubic in (self.x, self.weight_root, self.loss):
            cubic[:, chosen] = 0
        self.x[0, chosen] = self.left[chosen] + self.width[chosen] / 4
        self.x[1, chosen] = self.width[chosen] / 2
        self.weight_root[0, chosen] = np.exp(self.node_log_weight[MIDDLE, chosen] / WEIGHT_ROOT)
        self.loss[0, chosen] = self.node_loss[MIDDLE, chosen]


@dataclass(frozen=True)
class Errors:
    """For each cell, how far its cubics are off, beyond rounding.

    Attributes
    ----------
    place
        In t, so as a share of the cell's own probability.
    relative
        The larger of the relative errors of the weight and the loss.
    drop
        The range of the log density. Where it passes STEEP, x is left uniform.
    """

    place: Floats
    relative: Floats
    drop: Floats


def evaluate(cubics: Floats, t: Floats) -> Floats:
    return np.asarray(cubics[0] + t * (cubics[1] + t * (cubics[2] + t * cubics[3])))


def fit(line: Line, spans: Spans, values: Values) -> tuple[Cells, Errors]:
    """Fit the cells, given the values at their nodes."""
    log_density = values.log_source + values.log_label
    peak = log_density.max(axis=0)
    drop = peak - log_density.min(axis=0)
    density = np.exp(log_density - peak)
    # Unlike BLAS, einsum gives the same bits on any number of threads.
    integrals = np.einsum("ij,jk->ik", _INTEGRAL, density)
    t = np.where(drop <= STEEP, integrals / integrals[-1], NODES)
    tested = t[1::2]

    nodes = spans.nodes()
    x = _cubic_through(t, nodes)
    drawn = evaluate(x, tested)
    blur = spans.resolution / spans.width
    # The end nodes' insets move the whole cubic by a few roundings.
    slip = np.abs(drawn - nodes[1::2]) / spans.width - 4 * blur
    place_error = (slip * density[1::2] / integrals[-1]).max(axis=0)

    # The weight and the loss must be those of the point that is drawn, not of the exact node.
    log_weight, loss = line.log_weight_and_loss(drawn, spans.label)
    node_log_weight = values.log_weight
    roots = np.exp(node_log_weight / WEIGHT_ROOT)
    root_floor = _SMALLEST ** (1 / WEIGHT_ROOT)
    root_cubic, root_error = _follow(t, roots, np.exp(log_weight / WEIGHT_ROOT), blur, root_floor)
    loss_cubic, loss_error = _follow(t, values.loss, loss, blur, _SMALLEST)
    weight_error = WEIGHT_ROOT * root_error - 4 * _ROUNDING * np.abs(values.log_source[MIDDLE])

    # Quadrature is no use on a steep cell. Only one that holds next to nothing stays steep.
    log_height = np.where(drop <= STEEP, peak + np.log(integrals[-1]), log_density[MIDDLE])
    log_mass = log_height + np.log(spans.width)
    cells = Cells(
        left=spans.left,
        right=spans.right,
        label=spans.label,
        log_mass=log_mass,
        x=x,
        weight_root=root_cubic,
        loss=loss_cubic,
        node_log_weight=node_log_weight,
        node_loss=values.loss,
        pole=np.zeros_like(log_mass),
        side=np.zeros_like(log_mass),
    )
    return cells, Errors(place_error, np.maximum(weight_error, loss_error), drop)


def _follow(
    t: Floats, at_nodes: Floats, at_tests: Floats, blur: Floats, floor: float
) -> tuple[Floats, Floats]:
    """The cubic of a function that is never negative, and its error over its least value."""
    cubic = _cubic_through(t, at_nodes)
    least, greatest = at_nodes.min(axis=0), at_nodes.max(axis=0)
    error = np.abs(evaluate(cubic, t[1::2]) - at_tests).max(axis=0)
    # Rounding is forgiven only so far as the cubic stays positive.
    rounding = np.minimum(blur * (greatest - least), least / 16)
    relative = np.maximum(error - rounding, 0) / least
    is_tiny = np.maximum(greatest, at_tests.max(axis=0)) < floor
    cubic[:, is_tiny] = 0
    cubic[0, is_tiny] = at_nodes[MIDDLE, is_tiny]
    return cubic, np.where(is_tiny, 0, relative)


def _cubic_through(t: Floats, values: Floats) -> Floats:
    """The cubic through the even nodes, by Newton's divided differences."""
    t, values = t[::2], values[::2]
    slopes = np.diff(values, axis=0) / np.diff(t, axis=0)
    bends = np.diff(slopes, axis=0) / (t[2:] - t[:2])
    cubic = bends[1] - bends[0]
    quadratic = bends[0] - cubic * (t[1] + t[2])
    linear = slopes[0] - t[1] * (bends[0] - cubic * t[2])
    return np.array([values[0], linear, quadratic, cubic])
