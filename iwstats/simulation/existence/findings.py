"""What may be said of each moment that a run measured: a value, an error bar, or why not."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from iwstats.simulation.existence.judgement import Existence

MOMENTS = {1: "mean", 2: "variance", 3: "skewness"}


@dataclass(frozen=True)
class Finding:
    """How to report one moment.

    Attributes
    ----------
    instead
        What stands in for the run's value of a moment that is not known to be finite, or None.
    note
        Why the value has no standard error, or None if it has one.
    """

    instead: float | None = None
    note: str | None = None

    def value(self, measured: float) -> float:
        return measured if self.instead is None else self.instead

    def error(self, measured: float) -> float | None:
        return measured if self.note is None and np.isfinite(measured) else None


def findings(
    existence: Existence, repetitions: int, boosted_orders: Sequence[int] | None
) -> dict[int, Finding]:
    """The finding for each order of `MOMENTS`. A direct run has None for `boosted_orders`."""
    found = {}
    for order in MOMENTS:
        if not existence.has_moment(order):
            found[order] = _not_finite(existence, order)
        elif existence.needs_far_data_sets(order, repetitions):
            cause = (
                "it rests on data sets whose losses are all large, which are too rare to sample."
            )
            found[order] = _without_error(order, cause)
        elif boosted_orders is None:
            found[order] = _sampled_directly(existence, order, repetitions)
        elif existence.is_tamed(order, boosted_orders):
            found[order] = Finding()
        else:
            cause = "it rests on values that the boost cannot reach, and may read far too low."
            found[order] = _without_error(order, cause)
    return found


def _not_finite(existence: Existence, order: int) -> Finding:
    name, value = MOMENTS[order], existence.divergent_value(order)
    if existence.has_moment(order) is None:
        return Finding(
            value,
            f"The {name} is left out, since this estimator may not have one. If it has, say how "
            "many of its moments are finite with finite_moments.",
        )
    state = "undefined" if np.isnan(value) else "infinite"
    if np.isnan(value) and (order == 1 or existence.has_moment(order - 1)):
        state = "undefined, as both tails diverge"
    if order > 1 and existence.has_moment(order - 1) is None:
        state = "infinite or undefined"
    return Finding(value, f"The {name} is {state}, so the sample {name} cannot converge.")


def _sampled_directly(existence: Existence, order: int, repetitions: int) -> Finding:
    """The standard error of a sample moment needs the moment of twice its order."""
    has_double = existence.has_moment(2 * order)
    if has_double is None:
        cause = f"the moment of order {2 * order} may be infinite."
    elif not has_double:
        cause = f"the moment of order {2 * order} is infinite, and tends to read low."
    elif existence.is_too_rare(order, repetitions):
        name = MOMENTS[order]
        cause = f"the {name} rests on weights too rare for this run, and may read far too low."
    else:
        return Finding()
    return _without_error(order, f"{cause} Tail-boosted sampling measures it.")


def _without_error(order: int, cause: str) -> Finding:
    return Finding(note=f"The sample {MOMENTS[order]} has no standard error, since {cause}")
