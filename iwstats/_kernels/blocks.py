"""Several stages of the pipeline in one call, for Gaussian domains in one dimension.

Between two kernels a thread must take the GIL, and may sleep for as long as a block takes.
"""

import math

import numpy as np

from iwstats._kernels.boosting import Indices, octave_cells, redraw, row_sums, table_log_ratios
from iwstats._kernels.estimators import ratios
from iwstats._kernels.generator import Words, fill_normals
from iwstats._kernels.jit import kernel
from iwstats._kernels.weighing import LOG_SOURCE, SIGNAL, STRIP, weigh_line
from iwstats.arrays import Floats


@kernel
def estimate_line(
    key: Words,
    streams: tuple[int, int],
    form: Floats,
    codes: tuple[int, int],
    n: int,
    work: tuple[Floats, Floats, Floats],
    out: Floats,
) -> int:
    """Fill each row of `out` with a block's estimates, and count those that are NaN.

    `streams` is the first block's and the step to the next. `codes` is the loss and the kind of
    estimate. `work` is a block of points, then read-only views of its weights and its losses.
    """
    points, weights, loss = work
    missing = np.int64(0)
    for block in range(len(out)):
        fill_normals(key, streams[0] + block * streams[1], points)
        weigh_line(points, form, codes[0])
        missing += ratios(codes[1], loss, weights, n, out[block])
    return int(missing)


@kernel
def boost_line(
    points: Floats,
    form: Floats,
    code: int,
    fair: Indices,
    grid: tuple[float, float],
    table: Floats,
    share: float,
) -> Floats:
    """Turn boosted points into weights and losses in place, and return their log ratios."""
    count, last = points.shape[1], 0
    out, features = np.empty(count), np.empty((4, STRIP))
    slope, shift = form[SIGNAL, 0], form[SIGNAL, 1]
    for start in range(0, count, STRIP):
        x, noise, first = points[0, start : start + STRIP], points[1, start : start + STRIP], last
        while last < len(fair) and fair[last] < start + STRIP:
            fair[last] -= start
            last += 1
        # The ratios read only these two features.
        for i in range(len(x)):
            features[SIGNAL, i] = shift + slope * x[i]
            features[LOG_SOURCE, i] = -0.5 * (x[i] * x[i] + math.log(2 * math.pi))
        cells = octave_cells(x, grid[0], grid[1], len(table) // 2 - 1)
        logs = table_log_ratios(features, noise, fair[first:last], cells, table, share)
        for i in range(len(x)):
            out[np.uint64(start + i)] = logs[i]
    weigh_line(points, form, code)
    return out


@kernel
def estimate_boosted_line(
    key: Words,
    streams: tuple[int, int, int, int],
    form: Floats,
    codes: tuple[int, int],
    n: int,
    work: tuple[Floats, Floats, Floats],
    out: Floats,
    log_ratios: Floats,
    proposal: tuple[tuple[Floats, Indices, Floats], tuple[float, float], Floats, float],
) -> int:
    """As `estimate_line`, with two more streams, and each data set's log likelihood ratio."""
    (points, weights, loss), (slots, grid, table, share) = work, proposal
    missing, rows = np.int64(0), out.shape[1]
    for block in range(len(out)):
        step = block * streams[1]
        fill_normals(key, streams[0] + step, points)
        fair = redraw(points, key, (streams[2] + step, streams[3] + step), share, slots)
        each = boost_line(points, form, codes[0], fair, grid, table, share)
        sums = row_sums(each[: rows * n].reshape(rows, n))
        for row in range(rows):
            log_ratios[block, row] = sums[row]
        missing += ratios(codes[1], loss, weights, n, out[block])
    return int(missing)
