"""The column that gives each row's weight: as it is, as its logarithm, or as a propensity."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from iwstats.reading.columns import Role, words
from iwstats.reading.numerals import refuse

USUAL_WEIGHTS = Role(
    "--weight, --log-weight or --propensity",
    usual=("weight", "weights", "log_weight", "log_weights"),
)
_CHANCE_WORDS = {
    "propensity",
    "propensities",
    "pscore",
    "ps",
    "p",
    "prob",
    "probability",
    "selection",
}
# With one of these, as in inverse_propensity, the name is a weight's after all.
_WEIGHT_WORDS = {"weight", "weights", "w", "inverse", "inv", "ratio", "odds"}


@dataclass(frozen=True)
class WeightColumn:
    """The name that the user gave, under the option that says what the column holds."""

    weight: str | None = None
    log_weight: str | None = None
    propensity: str | None = None

    def __post_init__(self) -> None:
        if len(self._given()) > 1:
            raise ValueError("give only one of --weight, --log-weight and --propensity")

    def _given(self) -> list[str]:
        return [name for name in vars(self).values() if name is not None]

    @property
    def is_given(self) -> bool:
        return bool(self._given())

    @property
    def role(self) -> Role:
        return Role(USUAL_WEIGHTS.option, self._given()[0]) if self.is_given else USUAL_WEIGHTS

    def is_log(self, name: str) -> bool:
        """Whether the weights that come of the column of this name are logarithms."""
        named_as_logs = words(name).replace("_", "").startswith("logweight")
        if named_as_logs and self.weight is not None:
            raise ValueError(f"column {name!r} is named as logs: use --log-weight for it")
        return named_as_logs or self.log_weight is not None

    def weights(self, values: pd.Series) -> pd.Series:
        """The valid weights that the column's numbers give."""
        if self.propensity is not None:
            valid = values.between(np.finfo(float).tiny, 1)
            refuse(values, ~valid, "a propensity must be above 0 and at most 1, not {}")
            return 1 / values
        if self.is_log(values.name):
            refuse(values, ~(values < math.inf), "a log weight must be finite or -inf, not {}")
            _refuse_chances(values, certainty=0)
        else:
            valid = values.between(0, math.inf, inclusive="left")
            refuse(values, ~valid, "a weight must be finite and not negative, not {}")
            _refuse_chances(values, certainty=1)
        return values


def _refuse_chances(values: pd.Series, certainty: float) -> None:
    """Weighting by the chance of selection doubles the shift that it should undo."""
    name = set(words(values.name).split("_"))
    if name & _CHANCE_WORDS and not name & _WEIGHT_WORDS and values.max() <= certainty:
        raise ValueError(
            f"column {values.name!r} looks like the chance p that a row was selected, and the "
            "weight is then 1/p: give p with --propensity, or rename a column of real weights"
        )
