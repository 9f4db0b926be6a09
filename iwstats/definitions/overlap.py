"""Whether a source covers its target, so that weights can correct the shift."""

import math

import numpy as np

from iwstats.arrays import Flags
from iwstats.definitions.domains import Domain

_LOG_FAINT = -20  # of a density, in units of its spread


def check_overlap(source: Domain, target: Domain) -> None:
    """Refuse a one-dimensional target that has mass where the source has none."""
    (low, high), (target_low, target_high) = source.support, target.support
    # An end that is a sum, such as 0.1 + 0.2, may be off by a rounding.
    if target_low < math.nextafter(low, -math.inf) or target_high > math.nextafter(high, math.inf):
        raise ValueError(
            f"target has mass on ({target_low:g}, {target_high:g}) but source only on "
            f"({low:g}, {high:g}), so no weights can correct the shift: widen the source"
        )
    marks = np.union1d(source.landmarks, target.landmarks)
    x = np.linspace(marks[:-1], marks[1:], 17).T[:, 1::2].ravel()
    x = x[~np.isin(x, marks)]
    source_logs, target_logs = (d.logpdf(x) + math.log(d.bulk[1]) for d in (source, target))

    def is_between(held: Flags) -> Flags:
        return np.asarray((x[held].min(initial=np.inf) < x) & (x < x[held].max(initial=-np.inf)))

    # A density that underflows or rounds to zero in its tails has no gap there.
    in_source_bulk = is_between(source_logs > _LOG_FAINT) & (target_logs > -np.inf)
    in_target_bulk = is_between(source_logs > -np.inf) & (target_logs > _LOG_FAINT)
    gaps = x[(source_logs == -np.inf) & (in_source_bulk | in_target_bulk)]
    if len(gaps):
        raise ValueError(
            f"target has mass near {gaps[0]:g} but source has none there, "
            "so no weights can correct the shift: fill the gap in the source"
        )
