"""The figures of a diagnosis in plain words. No sample is ever called safe."""

from collections.abc import Iterator, Mapping

from iwstats.diagnostics.intervals import FEWEST_ROWS
from iwstats.diagnostics.result import FEW_ROWS, Diagnosis
from iwstats.estimators import SmoothedWeights

CAVEAT = (
    "No figure here can vouch for the sample: one that missed the rare heavy rows looks clean, "
    "and usually reads too low. The interval also assumes that the weights are right."
)
# Rows of fewer than this are outside the calibration study.
_CALIBRATED_ROWS = 16
_SMALL_SIZE = 30


def warnings(
    found: Diagnosis, constant: bool, tails: Mapping[str, SmoothedWeights | None]
) -> Iterator[str]:
    size = found.effective_sample_size
    if constant:
        yield (
            "Every loss that counts is the same, so the sample cannot show how far a loss can "
            "differ. Only the loss's bounds can limit the interval."
        )
    if size <= FEWEST_ROWS:
        yield (
            "One or two rows carry nearly all the weight, so the sample cannot show its own "
            "spread. Gather more rows that resemble the target."
        )
    elif found.rows < _CALIBRATED_ROWS:
        yield f"The interval is not calibrated for fewer than {_CALIBRATED_ROWS} rows."
    elif size < _SMALL_SIZE:
        yield f"The sample is worth only about {size:.0f} equally weighted rows."
    if found.rows > 4 * FEW_ROWS and found.top_share > max(0.25, 4 * FEW_ROWS / found.rows):
        yield f"{FEW_ROWS} rows carry {found.top_share:.0%} of the estimate: check them."
    for name, tail in tails.items():
        if tail and tail.k > 0.5:
            yield (
                f"The tail of {name} is heavy (k over 0.5), so the variance may be infinite and "
                "more rows help slowly."
            )
    reasons = {name: tail.reason for name, tail in tails.items() if tail and tail.reason}
    for reason in dict.fromkeys(reasons.values()):
        names = " and of ".join(name for name in reasons if reasons[name] == reason)
        # The second tail is not one of weights.
        yield f"Pareto k of {names} is undefined: {reason.replace('weights', 'values')}."
