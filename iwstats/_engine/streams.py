"""Random streams: every block of a run has its own, fixed by the seed and the block's index."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from iwstats._kernels.generator import Words, start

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
    """The streams of one or more consecutive blocks of a run."""

    key: Words
    numbers: range

    def starts(self) -> Iterator[Words]:
        """A new generator's state for each."""
        return (start(self.key, number) for number in self.numbers)

    @classmethod
    def of_source(cls, key: Words, first: int, blocks: int = 1) -> "Streams":
        return cls(key, _numbers(first, blocks, offset=0))

    @classmethod
    def of_target(cls, key: Words, group: int) -> "Streams":
        return cls(key, _numbers(group, 1, offset=1))


def _numbers(first: int, blocks: int, offset: int) -> range:
    return range(offset, (first + blocks) * _STREAMS_A_BLOCK, _STREAMS_A_BLOCK)[first:]
