"""`select_model`: the candidate of least target risk, and those that may equal it."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from iwstats import estimators, validation
from iwstats.arrays import Floats
from iwstats.diagnostics import cautions
from iwstats.diagnostics.comparison import least_excesses
from iwstats.diagnostics.result import Candidate, ModelSelection
from iwstats.diagnostics.rows import check_confidence, check_loss, check_rows
from iwstats.estimators.arguments import pack_one


def select_model(
    losses: Any,
    weights: Any,
    *,
    target_weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    confidence: float = 0.95,
    log: bool = False,
    axis: int | None = None,
) -> ModelSelection:
    """Find the candidate of least target risk, and those that the data cannot tell from it.

    The K candidates are compared row by row. One is ruled out when another beats it: when the
    lower limit of Σ w (ℓ − ℓ_other) / Σ w is above 0. The comparisons share one error rate.

    Parameters
    ----------
    losses
        The candidates' losses on the same rows: a mapping from names, a pandas, Polars or Arrow
        table with a column for each, or a two-dimensional array.
    weights, target_weights, groups, log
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
    confidence = check_confidence(confidence)
    rows = check_rows(weights, target_weights, groups, log)
    if rows.group_count == 1:
        raise ValueError("groups has only one group, which cannot show how the candidates vary")
    columns = _named_columns(losses, len(rows.given), axis)
    labelled = [(f"losses[{name!r}]", column) for name, column in columns.items()]
    validation.aligned(**dict(labelled), weights=weights, groups=groups)
    pooled = np.array([rows.pooled(check_loss(label, loss, rows)) for label, loss in labelled])

    estimates = [estimators.self_normalized(loss, rows.pooled_weights) for loss in pooled]
    order = np.argsort(estimates, kind="stable")
    best = int(order[0])
    least = least_excesses(pooled, rows.pooled_weights, rows.missed, best, 1 - confidence)
    candidates = tuple(
        Candidate(name, estimate, estimate - estimates[best], float(least_excess))
        for name, estimate, least_excess in zip(columns, estimates, least, strict=True)
    )
    return ModelSelection(
        best=candidates[best].name,
        plausible=tuple(candidates[each].name for each in order if least[each] <= 0),
        candidates=candidates,
        confidence=confidence,
        reading=(
            *cautions.missed_target(rows),
            *cautions.far_target(rows),
            *cautions.few_groups(rows),
            *cautions.independence(rows),
        ),
    )


def _named_columns(losses: Any, rows: int, axis: int | None) -> dict[Hashable, Any]:
    columns: dict[Hashable, Any] = {}
    for name, column in _pairs(losses, rows, axis):
        if name in columns:
            raise ValueError(f"losses has two candidates named {name!r}: rename one")
        columns[name] = column
    if not columns:
        raise ValueError("losses is empty: give at least one candidate")
    return columns


def _pairs(losses: Any, rows: int, axis: int | None) -> Iterable[tuple[Hashable, Any]]:
    """Each candidate's name and losses, from any kind of table."""
    if hasattr(losses, "items"):  # a mapping, or pandas
        return list(losses.items())
    if hasattr(losses, "column_names"):  # Arrow
        return zip(losses.column_names, losses.columns, strict=True)
    if hasattr(losses, "get_columns"):  # Polars
        return [(column.name, column) for column in losses.get_columns()]
    if names := getattr(getattr(losses, "dtype", None), "names", None):  # NumPy's records
        return [(name, losses[name]) for name in names]
    lines = _lines(losses, rows, axis)
    # A list of Series keeps them, so that their indexes are checked.
    is_list_of_series = isinstance(losses, list | tuple) and hasattr(losses[0], "iloc")
    are_candidates = is_list_of_series and axis != 0 and len(losses[0]) == rows
    return enumerate(losses if are_candidates else lines)


def _lines(losses: ArrayLike, rows: int, axis: int | None) -> Floats:
    array = validation.floats("losses", losses)
    if array.ndim != 2 or rows not in array.shape:
        raise ValueError(
            f"losses must hold {rows} rows for each candidate, as weights does, in two "
            f"dimensions, not shape {array.shape}"
        )
    if axis is None and array.shape == (rows, rows):
        raise ValueError("losses is square: give axis=1 if losses[0] is a candidate, else axis=0")
    return pack_one("losses", array, array.shape.index(rows) if axis is None else axis)[1]
