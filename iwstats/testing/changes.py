"""The probes on which two versions of an estimator differ, and the words that report them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from iwstats._engine.calling import spell_input
from iwstats.testing.behaviour import Behaviour
from iwstats.testing.probes import Probe
from iwstats.text_tables import table

_SHOWN = 8  # rows of the table


@dataclass(frozen=True)
class Change:
    """A data set on which the behaviours differ."""

    probe: Probe
    old: Behaviour
    new: Behaviour

    @property
    def relative(self) -> float | None:
        """(new - old) / |old|, where that is a number."""
        if not self.old.estimate or self.new.estimate is None:
            return None
        ratio = (self.new.estimate - self.old.estimate) / abs(self.old.estimate)
        return ratio if math.isfinite(ratio) else None


def summary(changes: Sequence[Change], probes: int, searched: int = 0) -> str:
    """One line on what was compared, and how much of it changed."""
    if not changes:
        places = [f"{probes} probes"] if probes else []
        places += [f"{searched:,} tail-boosted data sets"] if searched else []
        return f"no change beyond rounding on {' and '.join(places)}"
    where = f"{len(changes)} of {probes} probes" if probes > 1 else "a data set"
    sizes = [100 * abs(change.relative) for change in changes if change.relative]
    ends = dict.fromkeys(f"{end(sizes):.3g}%" for end in (min, max) if sizes)
    return f"the behaviour changed on {where}" + (f", by {' to '.join(ends)}" if ends else "")


def listing(changes: Sequence[Change]) -> str:
    """A table of some changes, what they all have in common, and the smallest of them."""
    rows: list[tuple[object, ...]] = [("probe", "n", "old", "new", "change")]
    # Spread over the list, so that each kind of probe that changed is likely to show.
    for change in changes[:: math.ceil(len(changes) / _SHOWN)]:
        percent = f"{100 * change.relative:+.3g}%" if change.relative else ""
        rows.append((change.probe.name, change.probe.n, change.old, change.new, percent))
    sizes = [change.probe.n for change in changes]
    span = f"from {min(sizes):,} to {max(sizes):,}" if len(set(sizes)) > 1 else f"= {sizes[0]:,}"
    common = f"They have n {span}"
    weight = np.min([np.max(change.probe.weights) for change in changes])
    if weight > 0:  # which a NaN is not
        common += f", and each has a weight of {weight:g} or more"
    least = min(changes, key=lambda c: (not c.probe.is_valid, c.probe.n, max(c.probe.weights)))
    smallest = f"{spell_input(*least.probe.arrays())}: old {least.old}, new {least.new}"
    return f"{table(rows)}\n{common}.\nThe smallest is {smallest}."
