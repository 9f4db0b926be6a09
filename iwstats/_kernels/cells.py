"""Drawing points from a table of cells. One random word picks a cell, and one a place in it."""

from typing import NamedTuple

import numpy as np

from iwstats._kernels.alias import pick
from iwstats._kernels.cubics import WIDTH, evaluate_eight
from iwstats._kernels.generator import FIRST, LANES, SECOND, Words, advance, uniform
from iwstats._kernels.jit import kernel, reduction
from iwstats.arrays import Floats, Indices

# A cubic follows this root of the weight, which changes far more gently than the weight does.
WEIGHT_ROOT = 8


class CellTable(NamedTuple):
    """What the kernels know of the cells.

    Attributes
    ----------
    alias
        The table that picks a cell.
    values
        A row a cell. It holds a weight and a loss, or else the coefficients of two cubics in the
        uniform number t: one for the weight's root and one for the loss.
    log_ratios
        Each cell's ln(source probability / probability here). Empty unless tail-boosted.
    """

    alias: Words
    values: Floats
    log_ratios: Floats


@kernel
def fill(table: CellTable, state: Words, out: Floats, low: int | np.int64, high: int) -> None:
    """Write the weights, the losses and any log ratios of new points to the rows of `out`.

    They take the columns from `low` to `high`, and on to a whole multiple of LANES.
    """
    alias, values, log_ratios = table
    cells, places = state[FIRST:], state[SECOND:]
    for start in range(low, high, LANES):
        weights, loss, ratios = out[0, start:], out[1, start:], out[2, start:]
        advance(state)
        if values.shape[1] == WIDTH:
            # The row of the losses holds t, until they overwrite it.
            for lane in range(LANES):
                loss[lane] = uniform(places[lane])
            for lane in range(0, LANES, WIDTH):
                evaluate_eight(alias, values, cells, loss, weights, loss, lane)
            for lane in range(LANES):
                square = weights[lane] * weights[lane]
                weights[lane] = (square * square) * (square * square)
        else:
            for lane in range(LANES):
                cells[lane] = pick(alias, cells[lane])
            for lane in range(LANES):
                weights[lane] = values[cells[lane], 0]
                loss[lane] = values[cells[lane], 1]
        if len(log_ratios):
            for lane in range(LANES):
                ratios[lane] = log_ratios[cells[lane]]


@kernel
def locate(alias: Words, state: Words, cells: Indices, t: Floats, low: int, high: int) -> None:
    """Write the cell and the uniform number of each point that `fill` draws from this state."""
    for start in range(low, high, LANES):
        advance(state)
        for lane in range(LANES):
            cells[start + lane] = pick(alias, state[FIRST + lane])
            t[start + lane] = uniform(state[SECOND + lane])


@kernel
def inputs(cubics: Floats, labels: Floats, cells: Indices, t: Floats, out: Floats) -> None:
    """Write two rows: each point's x, from its cell's cubic, and its label."""
    for i in range(len(cells)):
        cell, place = np.uint64(cells[i]), t[i]
        upper = cubics[cell, 2] + place * cubics[cell, 3]
        out[0, i] = cubics[cell, 0] + place * (cubics[cell, 1] + place * upper)
        out[1, i] = labels[cell]


@reduction
def row_sums(values: Floats, n: int, sums: Floats) -> None:
    """Sum each run of n values."""
    if n == 2:  # known here, so that the loop over rows vectorises
        for row in range(len(sums)):
            sums[row] = values[np.uint64(2 * row)] + values[np.uint64(2 * row + 1)]
        return
    for row in range(len(sums)):
        total = 0.0
        for j in range(n):
            total += values[np.uint64(row * n + j)]
        sums[row] = total
