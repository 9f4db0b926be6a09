"""Random numbers from many SFC64 generators side by side, so that they vectorise.

A stream is fixed by a key of three words and a number. Any stream can be drawn without the
ones before it, which is what makes a result independent of who computes which part.
"""

import math

import numpy as np
from numpy.typing import NDArray

from iwstats._kernels.elementary import from_bits, log_finish, log_start, sin_cos, to_bits
from iwstats._kernels.jit import inline, kernel
from iwstats.arrays import Floats

Words = NDArray[np.uint64]

LANES = 128
_WARM_UP = 12  # rounds thrown away after seeding, as in NumPy
_ONE_BITS = np.float64(1.0).view(np.uint64)


@inline
def _splitmix(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@inline
def _step(state: Words, lane: int, counter: np.uint64) -> np.uint64:
    a, b, c = state[lane], state[LANES + lane], state[2 * LANES + lane]
    word: np.uint64 = a + b + counter
    state[lane] = b ^ (b >> np.uint64(11))
    state[LANES + lane] = c + (c << np.uint64(3))
    state[2 * LANES + lane] = ((c << np.uint64(24)) | (c >> np.uint64(40))) + word
    return word


@kernel
def advance(state: Words, words: Words) -> None:
    """Write the next word of every lane. The lanes share the counter at the state's end."""
    counter = state[3 * LANES]
    for lane in range(LANES):
        words[lane] = _step(state, lane, counter)
    state[3 * LANES] = counter + np.uint64(1)


@kernel
def seed(key: Words, stream: int) -> Words:
    """The state of a stream. SplitMix64 is one to one, so no two lanes of a key share one."""
    state = np.empty(3 * LANES + 1, np.uint64)
    for i in range(3 * LANES):
        position = np.uint64(stream * LANES + i % LANES)
        state[i] = _splitmix(key[i // LANES] + position * np.uint64(0x9E3779B97F4A7C15))
    state[3 * LANES] = 1
    words = np.empty(LANES, np.uint64)
    for _ in range(_WARM_UP):
        advance(state, words)
    return state


@inline
def _uniform(word: np.uint64) -> float:
    """An odd multiple of 2⁻⁵³ from the top 52 bits: never 0 or 1."""
    return from_bits((word >> np.uint64(12)) | _ONE_BITS) - (1.0 - 2.0**-53)


@inline
def _turned(radius: float, word: np.uint64) -> tuple[float, float]:
    """An angle in the first quadrant, and the two signs from bits that the angle leaves."""
    sine, cosine = sin_cos((_uniform(word) - 0.5) * (math.pi / 2))
    return (
        from_bits(to_bits(radius * (cosine - sine)) ^ (word << np.uint64(63))),
        from_bits(to_bits(radius * (cosine + sine)) ^ (word >> np.uint64(1) << np.uint64(63))),
    )


@inline
def box_muller(first: Words, second: Words, upper: Floats, lower: Floats) -> None:
    """Write two normal numbers for each lane's two words."""
    for lane in range(LANES):
        upper[lane], lower[lane] = log_start(_uniform(first[lane]))
    for lane in range(LANES):
        upper[lane] = -log_finish(upper[lane], lower[lane])
    for lane in range(LANES):
        upper[lane], lower[lane] = _turned(math.sqrt(upper[lane]), second[lane])


@kernel
def padded(count: int) -> int:
    """The count rounded up to whole rounds of the lanes."""
    return (count + LANES - 1) // LANES * LANES


@kernel
def uniforms(key: Words, stream: int, count: int) -> Floats:
    """Uniform numbers in (0, 1)."""
    state = seed(key, stream)
    words = np.empty(LANES, np.uint64)
    out = np.empty(padded(count))
    for start in range(0, count, LANES):
        advance(state, words)
        strip = out[start:]
        for lane in range(LANES):
            strip[lane] = _uniform(words[lane])
    return out[:count]


@kernel
def fill_normals(key: Words, stream: int, out: Floats) -> None:
    """Fill an even number of rows, each whole rounds of the lanes, with standard normal numbers."""
    state = seed(key, stream)
    first, second = np.empty(LANES, np.uint64), np.empty(LANES, np.uint64)
    for row in range(0, len(out), 2):
        for start in range(0, out.shape[1], LANES):
            advance(state, first)
            advance(state, second)
            box_muller(first, second, out[row, start:], out[row + 1, start:])


def block(rows: int, count: int) -> Floats:
    """Room for at least this many normal numbers."""
    return np.empty((rows + rows % 2, padded(count)))


def normals(key: Words, stream: int, rows: int, count: int) -> Floats:
    """A `block` of standard normal numbers."""
    fill_normals(key, stream, out := block(rows, count))
    return out
