"""Rejection sampling of a standard normal point, given that its probit label is +1."""

import math

import numpy as np

from iwstats._kernels.elementary import exp
from iwstats._kernels.generator import FIRST, LANES, SECOND, Words, advance, uniform
from iwstats._kernels.jit import allocating_kernel
from iwstats.arrays import Floats

REACH = 8.5  # standard deviations, beyond which lies a probability of 2e-17


@allocating_kernel
def fill_positives(state: Words, slope: float, height: float, out: Floats) -> None:
    """Accept points under the density 2 φ(z) Φ(slope · z), from a box of this height."""
    z, needed = np.empty(LANES), np.empty(LANES)
    count = 0
    while count < len(out):
        advance(state)
        for lane in range(LANES):
            z[lane] = REACH * (2 * uniform(state[FIRST + lane]) - 1)
            twice_normal = math.sqrt(2 / math.pi) * exp(-0.5 * z[lane] * z[lane])
            needed[lane] = height * uniform(state[SECOND + lane]) / twice_normal
        # Most points would need Φ to be over 1, so it is computed only for the rest.
        hopeful = 0
        for lane in range(LANES):
            z[hopeful], needed[hopeful] = z[lane], needed[lane]
            hopeful += needed[hopeful] < 1.0
        for lane in range(hopeful):
            if count < len(out):
                out[count] = z[lane]
                count += needed[lane] < 0.5 * math.erfc(-slope * z[lane] / math.sqrt(2))
