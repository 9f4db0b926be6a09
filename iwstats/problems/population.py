"""A table of real rows as a covariate-shift problem."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from iwstats import validation
from iwstats.arrays import Floats
from iwstats.definitions.problem import ShiftProblem

if TYPE_CHECKING:
    from iwstats._engine.drawer import Drawer
    from iwstats.theory.term import Terms

_MOST_CATEGORIES = 200  # a column with more is a name or a number saved as text
_LARGEST = 1e290  # so that a sum of many terms fits in float64


class Population(ShiftProblem):
    """A table of rows is the target, and a known chance of selecting each row makes the source.

    The target is uniform on the N rows. The source draws row i, with replacement, with
    probability pᵢ = selectionᵢ / Σ selection, so its weight is wᵢ = 1 / (N pᵢ). That covers any
    model, loss and kind of input. A population goes wherever a `Problem` goes.

    Parameters
    ----------
    loss
        The model's loss on each row. It may be negative.
    selection
        Each row's chance of being selected, up to a constant factor. It must be positive.
    x
        The inputs, for estimators that ask for them: an array of shape (N,) or (N, d), or a
        data frame. A pandas column of text or categories becomes a 0-1 column for each value.
    y
        The labels, as numbers, for estimators that ask for them.

    Attributes
    ----------
    loss, weights, probabilities
        Read-only arrays with an entry for each row.
    x, y
        Read-only arrays of shapes (N, d) and (N,), or None.

    Examples
    --------
    >>> population = Population(loss=[0, 1, 1, 4], selection=[4, 2, 1, 1])
    >>> population
    <Population of 4 rows, risk 1.5, weights from 0.5 to 2>
    >>> population.weights
    array([0.5, 1. , 2. , 2. ])
    """

    is_finite = True

    def __init__(
        self, loss: ArrayLike, selection: ArrayLike, x: Any = None, y: ArrayLike | None = None
    ) -> None:
        validation.aligned(loss=loss, selection=selection, x=x, y=y)
        self.loss = _column("loss", loss)
        rows = len(self.loss)
        if not rows:
            raise ValueError("loss is empty: a population needs at least one row")
        self.probabilities, self.weights = _selected(_column("selection", selection, rows))
        with np.errstate(over="ignore"):
            if len(huge := np.flatnonzero(np.abs(self.weights * self.loss) > _LARGEST)):
                raise ValueError(f"{_row(huge[0])} has a weighted loss over {_LARGEST:g}")
        self.x = None if x is None else _inputs(x, rows)
        self.y = None if y is None else _column("y", y, rows)

    @property
    def dimension(self) -> int:
        return 0 if self.x is None else self.x.shape[1]

    @cached_property
    def drawer(self) -> "Drawer":
        # Imported here, so that theory alone never loads numba.
        from iwstats._engine.rows import RowDrawer

        return RowDrawer(self)

    @cached_property
    def terms(self) -> "Terms":
        from iwstats.theory.population import terms_of

        return terms_of(self.probabilities, self.weights, self.loss)

    def __repr__(self) -> str:
        rows = "1 row" if len(self.loss) == 1 else f"{len(self.loss):,} rows"
        weights = f"weights from {self.weights.min():.3g} to {self.weights.max():.3g}"
        return f"<Population of {rows}, risk {self.risk():.6g}, {weights}>"


def _column(name: str, values: ArrayLike, rows: int | None = None) -> Floats:
    column = validation.floats(name, values)
    if column.ndim == 2 and column.shape[1] == 1:  # a data frame of one column
        column = column[:, 0]
    if column.ndim != 1:
        raise ValueError(f"{name} must have one number for each row, not shape {column.shape}")
    if rows is not None and len(column) != rows:
        raise ValueError(f"{name} has {len(column):,} rows, but loss has {rows:,}")
    if len(bad := np.flatnonzero(~np.isfinite(column))):
        raise ValueError(f"{name} must be finite, but {_row(bad[0])} has {column[bad[0]]}")
    return _frozen(column.copy())


def _selected(selection: Floats) -> tuple[Floats, Floats]:
    """Each row's probability in the source, and its weight."""
    if len(never := np.flatnonzero(selection <= 0)):
        raise ValueError(
            f"{_row(never[0])} can never be selected, so no weight can stand for it: "
            f"selection must be positive, not {selection[never[0]]:g}"
        )
    relative = selection / selection.max()  # whose sum cannot overflow
    probabilities = relative / relative.sum()
    if len(never := np.flatnonzero(probabilities < np.finfo(np.float64).tiny)):
        raise ValueError(
            f"{_row(never[0])} can never be selected: its selection, {selection[never[0]]:g}, "
            f"is too small beside the largest, {selection.max():g}"
        )
    return _frozen(probabilities), _frozen(relative.mean() / relative)


def _inputs(x: Any, rows: int) -> Floats:
    if hasattr(x, "iloc"):
        x = _encoded(x)
    inputs = validation.floats("x", x)
    if inputs.ndim not in (1, 2) or len(inputs) != rows or not inputs.size:
        raise ValueError(f"x must have shape ({rows},) or ({rows}, d), not {inputs.shape}")
    return _frozen(np.array(inputs.reshape(rows, -1), order="C"))


def _encoded(frame: Any) -> Floats:
    """A pandas object as numbers, with a 0-1 column for each value of a column of text."""
    import pandas as pd

    frame = pd.DataFrame(frame).infer_objects()
    for name, kind in frame.dtypes.items():
        if kind.kind in "mM":
            raise ValueError(f"x has a column of dates, {name!r}: turn it into numbers or drop it")
        if kind.kind == "O" and frame[name].nunique() > _MOST_CATEGORIES:
            raise ValueError(
                f"x has a column, {name!r}, of over {_MOST_CATEGORIES} different texts: "
                "turn it into numbers or drop it"
            )
    return np.asarray(pd.get_dummies(frame).to_numpy(np.float64, na_value=np.nan))


def _row(index: int) -> str:
    return f"row {index} (counting from 0)"


def _frozen(array: Floats) -> Floats:
    array.flags.writeable = False
    return array
