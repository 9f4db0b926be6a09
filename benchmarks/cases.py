"""The record of one thing that is timed. Each file cases_NAME.py has a list of them, `CASES`."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import iwstats

PAPER = iwstats.Problem.paper()


class Case(NamedTuple):
    """`sides` builds the calls at a scale: 1 for timing, and a small one for the smoke run.

    The first side is ours. The floor is the least ratio of the second's time to it that we accept.
    """

    name: str
    sides: Callable[[float], dict[str, Callable[[], object]]]
    floor: float | None = None
    rtol: float = 1e-9  # to which the sides must agree


@cache
def data(rows, n):
    """Losses and weights from the paper's problem."""
    sets = iwstats.draw(PAPER, n, max(int(rows), 1))
    return sets.loss, sets.weights
