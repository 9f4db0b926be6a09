"""The figures of a diagnosis in plain words. No sample is ever called safe."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from iwstats.arrays import Floats
from iwstats.diagnostics import extrapolation
from iwstats.diagnostics.exactness import is_finite
from iwstats.diagnostics.intervals import FEWEST_ROWS, LARGEST_RELIABLE_SHAPE, Bounds, unit_of
from iwstats.diagnostics.result import FEW_ROWS, Diagnosis
from iwstats.diagnostics.rows import Rows
from iwstats.estimators import SmoothedWeights

# The calibration study goes down to these sizes.
_CALIBRATED_ROWS = 16
_CALIBRATED_GROUPS = 20
_SMALL_SIZE = 30
# The largest rows are worth a look if they carry this share, and this many times their due.
_LARGE_TOP_SHARE = 0.25
_TIMES_THEIR_DUE = 4
# A missed share of the target under this moves the interval little, and goes unmentioned.
_NOTABLE_SHARE = 0.02
# Few real tables' losses climb by more than this, and those are the hardest to cover.
_STEEP_CLIMB = 3.0
# Exact weights often fall this far short of a mean of 1 by chance.
_LOW_MEAN_WEIGHT = 0.8

_GUARANTEE = (
    "With exact weights and bounds the interval holds under any shift. That rests on the weights "
    "being the true density ratio, on the bounds holding for the whole target, and on "
    "independent draws."
)
_UNEQUAL_GROUPS = (
    "The groups differ in size, so the guarantee for exact weights and bounds is only approximate."
)
_CAVEAT_WITH_TARGET_ROWS = (
    "The interval assumes that the weights describe the whole shift. It cannot see a shift in "
    "the labels, or in a feature that the weights leave out."
)
_CAVEAT = (
    "No figure here can vouch for the sample: one that missed the rare heavy rows looks clean, "
    "and usually reads too low. Unlabelled target rows would show what it missed. The interval "
    "also assumes that the weights are right."
)


@dataclass(frozen=True)
class Exactness:
    """Of weights that were declared exact: why that is doubted, or "", and their mean."""

    doubt: str
    mean: float


@dataclass(frozen=True, eq=False)
class Facts:
    """What the reading needs to know beside the figures."""

    rows: Rows
    pooled_loss: Floats
    tails: Mapping[str, SmoothedWeights | None]
    bounds: Bounds | None
    exactness: Exactness | None

    @property
    def is_constant(self) -> bool:
        return bool(self.pooled_loss.min() == self.pooled_loss.max())


def of_a_diagnosis(found: Diagnosis, facts: Facts) -> Iterator[str]:
    rows, exactness = facts.rows, facts.exactness
    is_guaranteed = bool(exactness and not exactness.doubt and is_finite(facts.bounds))
    if exactness and exactness.doubt:
        yield f"The weights were not taken as exact, because {exactness.doubt}."
    if exactness and is_guaranteed:
        yield from _low_mean(exactness.mean)
    else:
        yield from _little_to_go_on(found, facts.is_constant)
        yield from missed_target(rows)
        yield from _widening(found, facts)
        yield from _steep_climb(facts)
    yield from _top_rows(found)
    yield from _tails(facts.tails, len(rows.weights))
    yield from independence(rows)
    if is_guaranteed and rows.has_unequal_groups:
        yield _UNEQUAL_GROUPS
    elif is_guaranteed:
        yield _GUARANTEE
    else:
        yield _CAVEAT if rows.target is None else _CAVEAT_WITH_TARGET_ROWS


def independence(rows: Rows) -> Iterator[str]:
    if rows.groups is None:
        yield (
            "The rows are taken as independent. If several come from one patient, user or site, "
            "give their groups."
        )


def few_groups(rows: Rows) -> Iterator[str]:
    if rows.group_count and rows.group_count < _CALIBRATED_GROUPS:
        yield f"The comparison is not calibrated for fewer than {_CALIBRATED_GROUPS} groups."


def far_target(rows: Rows) -> Iterator[str]:
    if rows.missed.frontier and rows.missed.frontier.depth[0] > 1:
        yield (
            "Some target rows lie far beyond the labelled ones, where the candidates may rank "
            "otherwise. So fewer are ruled out. Labels for the heaviest target rows would help."
        )


def missed_target(rows: Rows) -> Iterator[str]:
    """What the target rows show, if there are any."""
    if rows.target is None or rows.unreached_share is None:
        return
    missed = float(rows.missed.share[0])
    if rows.unreached_share >= _NOTABLE_SHARE:
        yield (
            f"The sample never reached {rows.unreached_share:.0%} of the target: those target "
            "rows weigh more than any labelled row. The result allows for that. Labels for "
            "some of them would help most."
        )
    if missed > rows.unreached_share and missed >= _NOTABLE_SHARE:
        yield (
            f"The weighted rows do not match the target: at least {missed:.0%} of it is out of "
            "place. The result allows for that. Check that one model gave both sets of weights, "
            "on one scale, and that it is neither overfitted nor too timid."
        )
    if rows.missed.noise > 1:
        yield (
            f"The weights rest on only {len(rows.target):,} target rows, fewer than the sample "
            "is worth. More of them would sharpen the result."
        )


def _low_mean(mean: float) -> Iterator[str]:
    if mean < _LOW_MEAN_WEIGHT:
        yield (
            f"The weights average {mean:.2g}, not 1, so the sample missed about {1 - mean:.0%} of "
            "the target, and the interval allows for that. If they were rescaled, they are not "
            "exact: do not declare them so."
        )


def _little_to_go_on(found: Diagnosis, is_constant: bool) -> Iterator[str]:
    size = found.effective_sample_size
    units = "rows" if found.groups is None else "groups"
    count = found.groups or found.rows
    calibrated = _CALIBRATED_ROWS if found.groups is None else _CALIBRATED_GROUPS
    # One group has one mean loss, however its rows vary.
    if is_constant and found.groups != 1:
        yield (
            "Every loss that counts is the same, so the sample cannot show how far a loss can "
            "differ. Only the loss's bounds can limit the interval."
        )
    if size <= FEWEST_ROWS:
        yield (
            f"One or two {units} carry nearly all the weight, so the sample cannot show its own "
            f"spread. Gather more {units} that resemble the target."
        )
    elif count < calibrated:
        yield f"The interval is not calibrated for fewer than {calibrated} {units}."
    elif size < _SMALL_SIZE:
        yield f"The sample is worth only about {size:.0f} equally weighted {units}."


def _widening(found: Diagnosis, facts: Facts) -> Iterator[str]:
    """What widened or opened the interval, and what would narrow it."""
    missed = facts.rows.missed
    is_infinite = not all(map(math.isfinite, found.interval))
    is_open = is_infinite and missed.is_too_much[0]
    if facts.rows.target is not None:
        if is_open:
            yield "With most of the target missed, only bounds on the loss can close the interval."
        elif is_infinite and not facts.is_constant and found.effective_sample_size > FEWEST_ROWS:
            yield (
                "Some target rows lie so far beyond the labelled ones that their loss could be "
                "anything, so the interval is left open. Look at the heaviest target rows. "
                "Labels for some of them, or bounds on the loss, would close it."
            )
    elif missed.share[0] >= _NOTABLE_SHARE:
        mends = "Target rows" if is_finite(facts.bounds) else "Target rows, or bounds on the loss,"
        yield (
            f"The tail of the weights suggests that the sample missed {missed.share[0]:.0%} of the "
            f"target, so the interval is {'left open' if is_open else 'widened'}. {mends} could "
            "narrow it."
        )


def _steep_climb(facts: Facts) -> Iterator[str]:
    frontier, ceiling = facts.rows.missed.frontier, (facts.bounds or (0, math.inf))[1]
    if frontier is None or ceiling < math.inf or len(facts.pooled_loss) < _SMALL_SIZE:
        return
    loss = facts.pooled_loss[None] / unit_of(abs(facts.pooled_loss).max())
    weights = facts.rows.pooled_weights[None]
    if extrapolation.climb(loss - loss.min(), weights, frontier.places)[0] >= _STEEP_CLIMB:
        yield (
            "The loss climbs steeply toward the rows that the sample lacks. If it goes on "
            "climbing, the risk lies above the interval. Label some of the heaviest target rows."
        )


def _top_rows(found: Diagnosis) -> Iterator[str]:
    large = max(_LARGE_TOP_SHARE, _TIMES_THEIR_DUE * FEW_ROWS / found.rows)
    if found.top_share > large and found.rows > _TIMES_THEIR_DUE * FEW_ROWS:
        if len(found.top_rows) == 1:
            yield "One row carries the whole estimate: check it."
        else:
            carried = f"{found.top_share:.0%} of the estimate"
            yield f"{len(found.top_rows)} rows carry {carried}: check them."


def _tails(tails: Mapping[str, SmoothedWeights | None], rows: int) -> Iterator[str]:
    fits = {name: fit for name, fit in tails.items() if fit}
    for name, fit in fits.items():
        if not fit.reason and fit.k > (threshold := _pareto_threshold(rows)):
            yield (
                f"The tail of {name} is heavy (k over {threshold:.2f}, the threshold for "
                f"{rows:,} rows), so the estimate is unreliable and more rows help slowly."
            )
    for reason in dict.fromkeys(fit.reason for fit in fits.values() if fit.reason):
        names = " and of ".join(name for name, fit in fits.items() if fit.reason == reason)
        # The second tail is not one of weights.
        yield f"Pareto k of {names} is undefined: {reason.replace('weights', 'values')}."


def _pareto_threshold(rows: int) -> float:
    """The largest k at which this many rows give a reliable mean (Vehtari et al., 2024)."""
    return min(1 - 1 / math.log10(rows), LARGEST_RELIABLE_SHAPE)
