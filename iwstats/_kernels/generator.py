"""Random numbers from many SFC64 generators side by side, so that they vectorise.

A stream is fixed by a key of three words and a number. Any stream can be drawn without the
ones before it, which is what makes a result independent of who computes which part.
"""

import math

import numpy as np
from numpy.typing import NDArray

from iwstats._kernels.elementary import from_bits, log_finish, log_start, sin_cos, to_bits
from iwstats._kernels.jit import inline, kernel, subroutine
from iwstats.arrays import Floats

Words = NDArray[np.uint64]

LANES = 128
# A state holds three words for each lane, then two rounds of output, then the shared counter.
FIRST, SECOND, _COUNTER = 3 * LANES, 4 * LANES, 5 * LANES
_WORDS_A_LINE = 8  # of the cache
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


@inline
def advance(state: Words) -> None:
    """Write the next two words of every lane, from state[FIRST] and state[SECOND] on."""
    counter = state[_COUNTER]
    for lane in range(LANES):
        state[FIRST + lane] = _step(state, lane, counter)
        state[SECOND + lane] = _step(state, lane, counter + np.uint64(1))
    state[_COUNTER] = counter + np.uint64(2)


@kernel
def seed(key: Words, stream: int, state: Words) -> None:
    """Start a stream. SplitMix64 is one to one, so no two lanes of a key share a state."""
    for i in range(3 * LANES):
        position = np.uint64(stream * LANES + i % LANES)
        state[i] = _splitmix(key[i // LANES] + position * np.uint64(0x9E3779B97F4A7C15))
    state[_COUNTER] = 1
    for _ in range(_WARM_UP // 2):
        advance(state)


@inline
def uniform(word: np.uint64) -> float:
    """An odd multiple of 2⁻⁵³ from the top 52 bits: never 0 or 1."""
    return from_bits((word >> np.uint64(12)) | _ONE_BITS) - (1.0 - 2.0**-53)


@inline
def _turned(radius: float, word: np.uint64) -> tuple[float, float]:
    """An angle in the first quadrant, and the two signs from bits that the angle leaves."""
    sine, cosine = sin_cos((uniform(word) - 0.5) * (math.pi / 2))
    return (
        from_bits(to_bits(radius * (cosine - sine)) ^ (word << np.uint64(63))),
        from_bits(to_bits(radius * (cosine + sine)) ^ (word >> np.uint64(1) << np.uint64(63))),
    )


@inline
def box_muller(first: Words, second: Words, upper: Floats, lower: Floats) -> None:
    """Write two normal numbers for each lane's two words."""
    for lane in range(LANES):
        upper[lane], lower[lane] = log_start(uniform(first[lane]))
    for lane in range(LANES):
        upper[lane] = -log_finish(upper[lane], lower[lane])
    for lane in range(LANES):
        upper[lane], lower[lane] = _turned(math.sqrt(upper[lane]), second[lane])


@subroutine
def fill_normals(state: Words, out: Floats) -> None:
    """Fill an array of a multiple of 2 · LANES numbers with standard normal ones."""
    for place in range(0, len(out), 2 * LANES):
        advance(state)
        box_muller(state[FIRST:], state[SECOND:], out[place:], out[place + LANES :])


@inline
def next_uniform(state: Words) -> float:
    """One number from the first lane, for loops that cannot know how many they will need."""
    counter = state[_COUNTER]
    state[_COUNTER] = counter + np.uint64(1)
    return uniform(_step(state, 0, counter))


def aligned(count: int) -> Floats:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    room = np.empty(count + _WORDS_A_LINE)
    skip = -(room.ctypes.data // room.itemsize) % _WORDS_A_LINE
    return room[skip : skip + count]


def empty_rows(rows: int, count: int) -> Floats:
    """Aligned rows of at least `count` numbers, each of whole pairs of rounds."""
    length = -(-count // (2 * LANES)) * 2 * LANES
    return aligned(rows * length).reshape(rows, length)


def empty_state() -> Words:
    return aligned(_COUNTER + 1).view(np.uint64)


def start(key: Words, stream: int) -> Words:
    """The state at the start of a stream."""
    seed(key, stream, state := empty_state())
    return state
