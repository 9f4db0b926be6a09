"""Random streams: every block of a run has its own, fixed by the seed and the block's index."""

from typing import Any, NamedTuple

import numpy as np

from iwstats._kernels.generator import Words

# What a block draws random numbers for.
NORMALS, COORDINATES, CHOICE, BOOST = PURPOSES = range(4)


def as_generator(rng: Any) -> np.random.Generator:
    """Validate the argument `rng`."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise ValueError(
            f"rng must be None, a non-negative integer or a numpy Generator, not {rng!r}"
        ) from None


def new_key(generator: np.random.Generator) -> Words:
    return generator.integers(2**64, size=3, dtype=np.uint64)


class Streams(NamedTuple):
    """The streams of one block."""

    key: Words
    block: int

    def number(self, purpose: int) -> int:
        """The stream's number, for the kernels."""
        return self.block * len(PURPOSES) + purpose

    def generator(self, purpose: int) -> np.random.Generator:
        """The stream as a NumPy generator, for SciPy."""
        sequence = np.random.SeedSequence(self.key.tolist(), spawn_key=(self.number(purpose),))
        return np.random.Generator(np.random.SFC64(sequence))
