"""Drawing and estimating many blocks in one call.

Between two kernels a thread must take the GIL, and may sleep for longer than a block takes.
"""

from typing import NamedTuple

import numpy as np

from iwstats._kernels.cells import CellTable, fill, row_sums
from iwstats._kernels.estimators import ratios
from iwstats._kernels.generator import Words, seed
from iwstats._kernels.jit import linking_kernel
from iwstats.arrays import Floats, Indices


class Block(NamedTuple):
    """Room for one block's work. `weights` and `loss` are read-only views of `points`."""

    state: Words
    points: Floats
    weights: Floats
    loss: Floats


@linking_kernel
def estimate_blocks(
    table: CellTable,
    key: Words,
    streams: Indices,
    block: Block,
    n: int,
    codes: Indices,
    out: Floats,
) -> int:
    """Draw a block of data sets of n points from each stream, and count the estimates left NaN.

    ``out[i, b]`` gets block b's estimates by the estimator ``codes[i]``, and ``out[-1, b]`` gets
    its log likelihood ratios, if there are any.
    """
    # numba would compile a kernel again for each literal that it is given.
    low, strict = np.int64(0), np.bool_(False)
    missing = 0
    for b in range(len(streams)):
        seed(key, streams[b], block.state)
        fill(table, block.state, block.points, low, out.shape[2] * n)
        for i in range(len(codes)):
            missing += ratios(codes[i], block.loss, block.weights, n, out[i, b], strict)
        if len(table.log_ratios):
            row_sums(block.points[2], n, out[-1, b])
    return missing
