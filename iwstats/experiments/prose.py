"""Wording for the sentences and tables that are made from results."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from iwstats.text_tables import table

Item = TypeVar("Item")


def listed(items: Iterable[object], conjunction: str = "and") -> str:
    """The items as a sentence lists them.

    Examples
    --------
    >>> listed([2, 4, 8])
    '2, 4 and 8'
    """
    words = [str(item) for item in items]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def where(outcomes: Mapping[str, bool], *, so: str, not_so: str, place: str) -> str:
    """A sentence on where a statement is true, given its outcome in each setting.

    `so` is the statement and `not_so` its denial. `place` has a gap for a list of settings.

    Examples
    --------
    >>> outcomes = {"2": False, "4": True, "8": True}
    >>> where(outcomes, so="It helps", not_so="It does not help", place="at n = {}")
    'It helps at n = 4 and 8, but not at n = 2.'
    """
    true = listed(setting for setting, outcome in outcomes.items() if outcome)
    false = listed((setting for setting, outcome in outcomes.items() if not outcome), "or")
    if not true:
        return f"{not_so} {place.format(false)}."
    exceptions = f", but not {place.format(false)}" if false else ""
    return f"{so} {place.format(true)}{exceptions}."


def portion(count: int, total: int) -> str:
    """So many of the total.

    Examples
    --------
    >>> portion(0, 5), portion(2, 5), portion(5, 5)
    ('none of the 5', '2 of the 5', 'all 5')
    """
    return f"all {total}" if count == total else f"{count or 'none'} of the {total}"


def moment(value: float, form: str = ".3g") -> str:
    """A moment as a number, or as a word if it does not exist."""
    if math.isnan(value):
        return "undefined"
    return "infinite" if math.isinf(value) else format(value, form)


def ends(items: Sequence[Item]) -> list[Item]:
    """The first and the last item, or the only one."""
    return [items[0], items[-1]] if len(items) > 1 else list(items)


def cells(row: Mapping[str, object]) -> list[str]:
    """A row of a table as text."""
    return [_cell(value) for value in row.values()]


def _cell(value: object) -> str:
    if value is None:  # it does not exist, or was not measured
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def tabulated(rows: Iterable[Mapping[str, object]]) -> str:
    """Rows with the same keys as a table of plain text, headed by those keys."""
    rows = list(rows)
    return table([list(rows[0]), *map(cells, rows)])
