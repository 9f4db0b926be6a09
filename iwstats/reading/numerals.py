"""Numbers as people and spreadsheets write them, with no guess at a doubtful decimal mark.

The functions take columns of text. Each is named, and indexed by its lines in the file.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

_OTHER = {".": ",", ",": "."}
# What groups thousands, whatever the decimal mark: apostrophes, and spaces of several widths.
_GROUPING = "'’ \u00a0\u2009\u202f"
_SHOWN_CHARACTERS = 40


def _place(column: pd.Series, line: int) -> str:
    """Where a cell is, for an error message."""
    return f"{column.index.name} {line}, column {column.name!r}"


def refuse(column: pd.Series, wrong: pd.Series, complaint: str) -> None:
    """Raise at the first wrong cell, if any. The complaint shows the cell in place of {}."""
    if wrong.any():
        raise ValueError(_describe(column, wrong, complaint))


def refuse_empty(cells: pd.Series) -> None:
    refuse(cells, cells == "", "the cell is empty: fill it in or delete the row")


def finite(values: pd.Series, what: str) -> pd.Series:
    """The numbers, which must all be finite."""
    refuse(values, ~np.isfinite(values), f"{what} must be finite, not {{}}")
    return values


def is_numeral(cells: pd.Series) -> pd.Series:
    """Whether each cell is a number, with either decimal mark."""
    spelled = _respelled(cells)
    return _fits(spelled, ".") | _fits(spelled, ",")


def likely_mark(columns: Sequence[pd.Series], usual: str) -> str:
    """The decimal mark that some of the cells prove, or else the usual one."""
    proved = (mark for cells in columns for mark in _OTHER if _proves(cells, mark).any())
    return next(proved, usual)


def read_numbers(columns: Sequence[pd.Series], given: str | None, usual: str) -> list[pd.Series]:
    """The numbers in columns that share a decimal mark, which the user may have given."""
    for cells in columns:
        refuse_empty(cells)
        refuse(cells, ~is_numeral(cells), "{!r} is not a number: mend it or delete the row")
    spelled = [_respelled(cells) for cells in columns]
    mark = given or likely_mark(spelled, usual)
    for cells in spelled:
        if given:
            refuse(cells, ~_fits(cells, mark), f"{{!r}} does not have the decimal mark {mark!r}")
        else:
            _refuse_the_other_mark(cells, mark, spelled)
    ungrouped = [
        cells.str.replace(f"[{_OTHER[mark]}{_GROUPING}]", "", regex=True) for cells in spelled
    ]
    return [cells.str.replace(mark, ".").astype(float) for cells in ungrouped]


def _refuse_the_other_mark(cells: pd.Series, mark: str, columns: Sequence[pd.Series]) -> None:
    if (wrong := ~_fits(cells, mark)).any():
        proof = next(each[found] for each in columns if (found := _proves(each, mark)).any())
        here = _describe(cells, wrong, "{!r}")
        there = f"{_place(proof, proof.index[0])}: {proof.iloc[0]!r}"
        raise ValueError(f"{here} has another decimal mark than {there}: use one")
    # Among 0.5 and 0.25, the cell 1,234 may be thousands, or a fraction pasted from elsewhere.
    doubtful = cells.str.contains(_OTHER[mark], regex=False) & _fits(cells, _OTHER[mark])
    refuse(cells, doubtful, "{!r} may be a fraction or thousands: give --decimal . or --decimal ,")


def _respelled(cells: pd.Series) -> pd.Series:
    """The cells with a plain minus sign, and with 1 and 0 for True and False."""
    plain = cells.str.lower().str.replace("−", "-")
    return plain.mask(plain == "true", "1").mask(plain == "false", "0")


def _fits(cells: pd.Series, mark: str) -> pd.Series:
    """Whether each cell is a number if `mark` is the decimal mark."""
    plain = rf"(\d+[{mark}]?\d*|[{mark}]\d+)(e[+-]?\d+)?"
    grouped = rf"[1-9]\d{{0,2}}([{_OTHER[mark]}{_GROUPING}]\d{{3}})+([{mark}]\d*)?"
    return cells.str.fullmatch(rf"[+-]?({plain}|{grouped}|inf|infinity)")


def _proves(cells: pd.Series, mark: str) -> pd.Series:
    return _fits(cells, mark) & ~_fits(cells, _OTHER[mark])


def _describe(column: pd.Series, wrong: pd.Series, complaint: str) -> str:
    line = wrong.idxmax()
    cell = column.loc[line]
    shown = cell[:_SHOWN_CHARACTERS] if isinstance(cell, str) else cell
    return f"{_place(column, line)}: {complaint.format(shown)}"
