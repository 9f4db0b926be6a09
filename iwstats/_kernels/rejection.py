"""Rejection sampling of a standard normal point, given that its probit label is +1."""

import math

import numpy as np

from iwstats._kernels.elementary import exp
from iwstats._kernels.generator import FIRST, LANES, SECOND, Words, advance, uniform
from iwstats._kernels.jit import kernel
from iwstats._kernels.scratch import scratch
from iwstats.arrays import Floats

REACH = 8.5  # standard deviations, beyond which lies a probability of 2e-17


@kernel
def fill_positives(state: Words, slope: float, height: float, out: Floats) -> None:
    """Accept points under the density 2 φ(z) Φ(slope · z), from a box of this height."""
    z, needed = scratch(np.float64), scratch(np.float64)
    scale = height * math.sqrt(math.pi / 2)  # over the peak of 2 φ
    count = 0
    while count < len(out):
        advance(state)
        # The exponential has a loop of its own, since short chains of steps overlap better.
        for lane in range(LANES):
            z[lane] = REACH * (2 * uniform(state[FIRST + lane]) - 1)
            needed[lane] = scale * uniform(state[SECOND + lane])
        for lane in range(LANES):
            needed[lane] *= exp(0.5 * z[lane] * z[lane])
        # Most points would need Φ to be over 1, so it is computed only for the rest.
        hopeful = 0
        for lane in range(LANES):
            is_hopeful = needed[lane] < 1.0
            z[np.uint64(hopeful)], needed[np.uint64(hopeful)] = z[lane], needed[lane]
            hopeful += is_hopeful
        for lane in range(hopeful):
            if count < len(out):
                out[np.uint64(count)] = z[lane]
                count += needed[lane] < 0.5 * math.erfc(-slope * z[lane] / math.sqrt(2))
