"""`select_model`: the candidate of least target risk, and those that may equal it."""

import math
import textwrap
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from iwstats import estimators, validation
from iwstats.arrays import Floats
from iwstats.diagnostics import arguments
from iwstats.diagnostics.intervals import limits, overreach
from iwstats.diagnostics.result import percent
from iwstats.estimators.arguments import pack_one


@dataclass(frozen=True)
class Candidate:
    """A candidate's self-normalised estimate, and by how much its risk exceeds the best one's.

    The true excess is at least `least_excess`, at the selection's confidence.
    """

    name: Hashable
    estimate: float
    excess: float
    least_excess: float


@dataclass(frozen=True, repr=False)
class ModelSelection:
    """The result of `select_model`.

    Attributes
    ----------
    best
        The name, or else the index, of the candidate with the least estimate.
    plausible
        `best`, then every candidate that the data cannot tell from it, by rising estimate.
    candidates
        The figures of each candidate, in the order given.
    confidence
        How often `plausible` is meant to hold the truly best candidate.
    """

    best: Hashable
    plausible: tuple[Hashable, ...]
    candidates: tuple[Candidate, ...]
    confidence: float

    def to_frame(self) -> Any:
        """The candidates as a pandas DataFrame, one a row."""
        import pandas as pd

        rows = [vars(each) | {"plausible": each.name in self.plausible} for each in self.candidates]
        return pd.DataFrame(rows).set_index("name")

    def __repr__(self) -> str:
        width = max(len(str(name)) for name in ["candidate", *(c.name for c in self.candidates)])
        lines = [f"{'candidate':{width}}  {'estimate':13}{'excess':12}{'at least':12}verdict"]
        for each in sorted(self.candidates, key=lambda each: each.estimate):
            verdict = "cannot be told from the best" if each.name in self.plausible else "worse"
            against = f"{each.excess:<12.4g}{each.least_excess:<12.4g}{verdict}"
            against = f"{'':24}best" if each.name == self.best else against
            lines.append(f"{each.name!s:{width}}  {each.estimate:<12.6g} {against}")
        note = (
            "The candidates not marked worse are meant to include the truly best one "
            f"{percent(self.confidence)} of the time. The winner's own estimate leans low, "
            "because it was chosen for being low."
        )
        return "\n".join([*lines, "", textwrap.fill(note, 88)])


def select_model(
    losses: Any,
    weights: ArrayLike,
    *,
    target_weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    confidence: float = 0.95,
    log: bool = False,
    axis: int | None = None,
) -> ModelSelection:
    """Find the candidate of least target risk, and those that the data cannot tell from it.

    Each of the K − 1 others is compared with the best row by row. It is ruled out when the lower
    limit of Σ w (ℓ − ℓ_best) / Σ w, at the error rate (1 − confidence)/(K − 1), is above 0.

    Parameters
    ----------
    losses
        The candidates' losses on the same rows: a mapping from names, a DataFrame with a column
        for each, or a two-dimensional array.
    weights, log
        As in `diagnose`.
    confidence
        How often the plausible candidates should include the truly best one.
    axis
        The axis of an array along which the rows lie. Only a square array needs it.

    Examples
    --------
    >>> losses = {"a": [0, 1, 0, 0] * 9, "b": [1, 0, 1, 0] * 9, "c": [1, 1, 1, 0] * 9}
    >>> chosen = select_model(losses, [1, 2, 2, 1] * 9)
    >>> chosen.best, chosen.plausible
    ('a', ('a', 'b'))
    """
    confidence = arguments.confidence_level(confidence)
    weights, target_weights = arguments.split(weights, target_weights)
    weights = arguments.one_set(weights, log)
    columns = _columns(losses, len(weights), axis)
    estimates = {
        name: estimators.self_normalized(loss, weights, log=log) for name, loss in columns.items()
    }
    ranked = sorted(estimates, key=estimates.__getitem__)
    best, relative = ranked[0], arguments.relative(weights, log)
    tail = (1 - confidence) / max(len(columns) - 1, 1)
    least = {
        name: _least_excess(columns[name], columns[best], relative, tail) for name in ranked[1:]
    }
    least[best] = 0.0
    candidates = tuple(
        Candidate(name, estimate, estimate - estimates[best], least[name])
        for name, estimate in estimates.items()
    )
    plausible = tuple(name for name in ranked if least[name] <= 0)
    return ModelSelection(best, plausible, candidates, confidence)


def _least_excess(loss: Floats, best: Floats, weights: Floats, tail: float) -> float:
    # Halves, because a difference of finite losses can overflow.
    halves = np.where(weights > 0, loss / 2 - best / 2, 0.0)
    gaps = abs(halves[halves != 0])
    if not gaps.size:
        return -math.inf
    # A row not yet seen may favour this candidate, even if none so far does: by twice its best
    # row or the usual gap, up to the widest gap. For 0-1 loss that gives the sign test.
    favour = min(2 * float(max(-halves.min(), (gaps / gaps.size).sum())), float(gaps.max()))
    floor = -favour * float(1 + overreach(estimators.effective_sample_size(weights)))
    low, _ = limits(halves[None], weights[None], tail, (floor, math.inf))
    return 2 * float(low[0])


def _columns(losses: Any, rows: int, axis: int | None) -> dict[Hashable, Floats]:
    pairs = list(losses.items() if hasattr(losses, "items") else _lines(losses, rows, axis))
    if not pairs:
        raise ValueError("losses is empty: give at least one candidate")
    columns: dict[Hashable, Floats] = {}
    for name, values in pairs:
        if name in columns:
            raise ValueError(f"losses has two candidates named {name!r}: rename one")
        label = f"losses[{name!r}]"
        loss = columns[name] = validation.floats(label, values)
        if loss.shape != (rows,):
            raise ValueError(
                f"{label} has shape {loss.shape} but weights has shape {(rows,)}: "
                "give each candidate one loss for each row"
            )
        batch, packed = pack_one(label, loss, -1)
        batch.refuse(label, "finite", packed, np.isfinite(packed))
    return columns


def _lines(losses: ArrayLike, rows: int, axis: int | None) -> enumerate[Floats]:
    array = validation.floats("losses", losses)
    if array.ndim != 2 or rows not in array.shape:
        raise ValueError(
            f"losses must hold {rows} rows for each candidate, as weights does, in two "
            f"dimensions, not shape {array.shape}"
        )
    if axis is None and array.shape == (rows, rows):
        raise ValueError("losses is square: give axis=1 if losses[0] is a candidate, else axis=0")
    return enumerate(
        pack_one("losses", array, array.shape.index(rows) if axis is None else axis)[1]
    )
