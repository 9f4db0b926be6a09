"""The grid search of a loss that depends only on the margin's sign."""

import numpy as np

from iwstats._kernels.jit import kernel
from iwstats.arrays import Floats, Indices


def least_places(
    margins: Floats, slopes: Floats, weights: Floats, levels: Floats, grid: Floats
) -> Indices:
    """For each row, the first place on the grid at which Σ w · loss(margin + λ · slope) is least.

    `levels` are the losses at a negative margin, at zero and at a positive margin.
    """
    places = np.zeros(len(margins), np.int64)
    _search(margins, slopes, weights, levels, grid, np.empty(len(grid)), places)
    return places


@kernel
def _search(
    margins: Floats,
    slopes: Floats,
    weights: Floats,
    levels: Floats,
    grid: Floats,
    sums: Floats,
    places: Indices,
) -> None:
    for row in range(len(margins)):
        for k in range(len(grid)):
            sums[k] = 0.0
        for j in range(margins.shape[1]):
            margin, slope, weight = margins[row, j], slopes[row, j], weights[row, j]
            under, at, over = weight * levels[0], weight * levels[1], weight * levels[2]
            for k in range(len(grid)):
                # Compared and not added, so that a fused step cannot miss an exact zero.
                gain = grid[k] * slope
                sums[k] += under if gain < -margin else over if gain > -margin else at
        best, least = 0, sums[0]
        for k in range(len(grid)):
            if sums[k] < least:
                best, least = k, sums[k]
        places[row] = best
