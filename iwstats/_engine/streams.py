"""Random streams: every block of a run has its own, fixed by the seed and the block's index."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from iwstats._kernels.generator import Words, start
from iwstats.arrays import Indices

# The source's points take the even streams, and the target's the odd ones.
_STREAMS_A_BLOCK = 2


def as_generator(rng: Any) -> np.random.Generator:
    """Validate the argument `rng`."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise ValueError(
            f"rng must be None, a non-negative integer or a numpy Generator, not {rng!r}"
        ) from None


def new_key(generator: np.random.Generator) -> Words:
    """The key of one run."""
    return generator.integers(2**64, size=3, dtype=np.uint64)


class Streams(NamedTuple):
    """The streams of consecutive blocks, from the stream `first` on. Each gives `size` points."""

    key: Words
    first: int
    size: int

    def start(self) -> Words:
        """A new generator's state for the first of them."""
        return start(self.key, self.first)

    def numbers(self, count: int) -> Indices:
        """The streams that hold so many points."""
        return self.first + _STREAMS_A_BLOCK * np.arange(-(-count // self.size))

    def parts(self, count: int) -> Iterator[tuple[Words, int, int]]:
        """For each of those, a new generator's state, and where its points start and stop."""
        for block, low in enumerate(range(0, count, self.size)):
            state = start(self.key, self.first + _STREAMS_A_BLOCK * block)
            yield state, low, min(low + self.size, count)

    @classmethod
    def of_source(cls, key: Words, block: int, size: int) -> "Streams":
        return cls(key, block * _STREAMS_A_BLOCK, size)

    @classmethod
    def of_target(cls, key: Words, group: int, size: int) -> "Streams":
        return cls(key, group * _STREAMS_A_BLOCK + 1, size)
