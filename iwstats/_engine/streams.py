"""Random streams: every block of a run has its own, fixed by the seed and the block's index."""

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


class Stream(NamedTuple):
    """One stream of a run. For the fused kernel, `number` is an array that names several."""

    key: Words
    number: Any

    def start(self) -> Words:
        """A new generator's state."""
        return start(self.key, self.number)

    @classmethod
    def of_source(cls, key: Words, block: Any) -> "Stream":
        return cls(key, block * _STREAMS_A_BLOCK)

    @classmethod
    def of_target(cls, key: Words, group: int) -> "Stream":
        return cls(key, group * _STREAMS_A_BLOCK + 1)
