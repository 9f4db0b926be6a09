"""The pipeline's stages on many blocks in one call.

Between two kernels a thread must take the GIL, and may sleep for as long as a block takes.
"""

import numpy as np

from iwstats.kernels.estimators import ratios
from iwstats.kernels.generator import Words, fill_normals
from iwstats.kernels.jit import Floats, kernel
from iwstats.kernels.weighing import weigh_line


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
