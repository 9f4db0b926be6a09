"""The columns that hold losses."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from iwstats.reading.columns import Role, alike, listed, words
from iwstats.reading.numerals import finite, refuse

_ANY_LOSS = re.compile(r"loss_.*|loss\d+|.*_loss|logloss")
_KNOWN_LOSSES = (
    "log|logistic|nll|entropy|crossentropy|bce|ce|xent|focal|brier|kl|hinge|zero_?one|zero/one|0/1"
    "|misclassification|squared?|sq|quadratic|r?mse|abs|absolute|mae|mape|l1|l2|huber|pinball"
    "|quantile|exp|exponential|poisson|deviance|dice"
)
# Like a known loss, these tell what a column measures, and not which model made it.
_QUALIFIERS = "train|training|val|valid|validation|test|total|weighted"


def is_loss(name: str) -> bool:
    """Whether a column is named as a loss."""
    return bool(_ANY_LOSS.fullmatch(words(name))) or words(name) in ("loss", "losses")


def _terms(name: str, terms: str) -> frozenset[str]:
    """Those of the terms that are words of the name."""
    return frozenset(re.findall(rf"(?<![a-z])({terms})(?=loss|_|$)", words(name)))


@dataclass(frozen=True)
class UsualLosses(Role):
    """The column `loss`; or one named for a known loss; or several, one for each model."""

    option: str = "--loss"
    usual: tuple[str, ...] = ("loss", "losses")

    def candidates(self, names: Sequence[str]) -> list[int]:
        if plain := alike(names, *self.usual):
            return plain
        found = [column for column, name in enumerate(names) if is_loss(name)]
        if len(found) == 1 and not _terms(names[found[0]], _KNOWN_LOSSES):
            return []
        return found

    def columns(self, names: Sequence[str]) -> list[int]:
        """The positions of the losses, which must be comparable if there are several."""
        found = self.candidates(names)
        if len(found) < 2 or alike(names, *self.usual):
            return [self.column(names)]
        models = [names[column] for column in found]
        measures = {_terms(model, f"{_KNOWN_LOSSES}|{_QUALIFIERS}") for model in models}
        if len(measures) > 1:
            raise ValueError(
                f"columns {listed(models)} are named for different losses, not for different "
                "models: which is the loss? Name it with --loss"
            )
        return [Role(self.option, model).column(names) for model in models]


def checked_loss(loss: pd.Series, bounds: tuple[float, float] | None = None) -> pd.Series:
    finite(loss, "a loss")
    # Bounds in the wrong order are the option's fault, and `diagnose` says so.
    if bounds and bounds[0] < bounds[1]:
        refuse(loss, ~loss.between(*bounds), "a loss must lie within --bounds, not {}")
    return loss
