"""The user's two tables, checked against each other and stacked, the source rows first."""

import re
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from iwstats.arrays import Flags, Floats, Indices

# What pandas calls the contents of a column that holds only numbers.
_NUMBER_KINDS = {"boolean", "decimal", "floating", "integer", "mixed-integer-float"}
_TIME_KINDS = {"date", "datetime", "datetime64"}
_NAMES_SHOWN = 5
# Without a limit, a column of identifiers would become a square matrix.
_MOST_INDICATORS = 200
# Numerals in text are codes if there are this few of them. More are codes too if each has the
# second number of rows, or the third if they have no fractions.
_FEW_CODES, _ROWS_A_FRACTION, _ROWS_A_CODE = 20, 10, 2
# Digits, with any signs, marks, exponent or time of day: -1.5e-3, $1,200, 2024-12-31T08:00.
_NUMERAL = re.compile(r"\W*\d[\d\WeET]*")


@dataclass(frozen=True, eq=False)
class Feature:
    """One column. A categorical one has `levels`, and its values are positions in them."""

    name: Hashable
    values: Floats
    levels: tuple[str, ...] | None = None

    @property
    def codes(self) -> Indices:
        return self.values.astype(np.int64)

    def commonest(self, most: int, least_rows: int = 1) -> Indices:
        """The codes, in order, of the commonest categories among those with enough rows."""
        counts = np.bincount(self.codes)
        codes = np.argsort(-counts, kind="stable")[:most]
        return np.sort(codes[counts[codes] >= least_rows])

    def numbers(self) -> Floats:
        """The values as they are, or a column of 0 and 1 for each category."""
        if self.levels is None:
            return self.values
        return np.equal.outer(self.codes, self.commonest(_MOST_INDICATORS)).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Features:
    """The columns of the source rows followed by the target rows."""

    columns: tuple[Feature, ...]
    is_target: Flags

    def take(self, rows: Indices) -> "Features":
        columns = (Feature(each.name, each.values[rows], each.levels) for each in self.columns)
        return Features(tuple(columns), self.is_target[rows])

    def numbers(self) -> Floats:
        return np.column_stack([feature.numbers() for feature in self.columns])

    def frame(self) -> Any:
        """A pandas DataFrame, with the categories as text."""
        import pandas as pd

        return pd.DataFrame(
            {
                each.name: each.values if each.levels is None else np.take(each.levels, each.codes)
                for each in self.columns
            }
        )


def stack(x: Any, x_target: Any) -> Features:
    """Pair the columns by name if both tables have names, and else by position."""
    x, x_target = as_table(x), as_table(x_target)
    source, target = _columns("x", x), _columns("x_target", x_target)
    if column_names(x) and column_names(x_target):
        _check_same_names(source, target)
    elif len(source) != len(target):
        raise ValueError(
            f"x has {len(source)} columns but x_target has {len(target)}: "
            "give both the same features"
        )
    else:
        target = dict(zip(source, target.values(), strict=True))
    columns = tuple(_join(name, source[name], target[name]) for name in source)
    source_rows = len(next(iter(source.values())))
    return Features(columns, np.arange(len(columns[0].values)) >= source_rows)


def as_table(table: Any) -> Any:
    """A structured array or a list of records as named columns. Any other table is left alone."""
    if isinstance(table, np.ndarray) and table.dtype.names:
        if any(np.ma.is_masked(table[name]) for name in table.dtype.names):
            raise ValueError("the table has masked entries: fill them in or drop those rows")
        return {name: table[name] for name in table.dtype.names}
    if isinstance(table, list | tuple) and table and all(isinstance(r, Mapping) for r in table):
        import pandas as pd

        return pd.DataFrame([dict(row) for row in table])
    return table


def column_names(table: Any) -> list[Hashable]:
    """The names in a mapping or an Arrow, pandas or Polars table. An array has none."""
    if isinstance(table, Mapping):
        return list(table)
    if hasattr(table, "column_names"):
        return list(table.column_names)
    return list(getattr(table, "columns", ()))


def _columns(label: str, table: Any) -> dict[Hashable, Any]:
    names = column_names(table)
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"{label} has two columns named {twice!r}: rename or drop one")
    columns = {name: table[name] for name in names} if names else _array_columns(label, table)
    shapes = {np.shape(column) for column in columns.values()}
    if not shapes or shapes == {(0,)}:
        raise ValueError(f"{label} is empty: give at least one row and one column")
    if len(shapes) > 1 or len(shapes.pop()) != 1:
        raise ValueError(f"the columns of {label} must each hold one value for every row")
    return columns


def _array_columns(label: str, table: Any) -> dict[Hashable, Any]:
    if np.ma.is_masked(table):
        raise ValueError(f"{label} has masked entries: fill them in or drop those rows")
    if hasattr(table, "toarray"):
        table = table.toarray()
    # As objects, so that the numbers in a list of mixed rows do not turn into text.
    array = np.asarray(table, dtype=object if isinstance(table, list | tuple) else None)
    if array.ndim == 1:
        return {0: table if hasattr(table, "dtype") else array}
    if array.ndim != 2:
        raise ValueError(
            f"{label} must be a data frame or an array of rows by features, "
            f"not {type(table).__name__} of shape {array.shape}"
        )
    return dict(enumerate(array.T))


def _check_same_names(source: Mapping[Hashable, Any], target: Mapping[Hashable, Any]) -> None:
    faults = []
    for label, own, other in [("x", source, target), ("x_target", target, source)]:
        extra = [repr(name) for name in own if name not in other]
        if extra:
            more = ", ..." if len(extra) > _NAMES_SHOWN else ""
            faults.append(f"only {label} has {', '.join(extra[:_NAMES_SHOWN])}{more}")
    if faults:
        raise ValueError(f"x and x_target must have the same columns, but {' and '.join(faults)}")


def _join(name: Hashable, source: Any, target: Any) -> Feature:
    first, first_kind = _read(f"column {name!r} of x", source)
    second, second_kind = _read(f"column {name!r} of x_target", target)
    if first_kind != second_kind:
        raise ValueError(
            f"column {name!r} holds {first_kind} in x but {second_kind} in x_target: "
            "give it the same type in both"
        )
    values = np.concatenate([first, second])
    if first_kind != "text" and not (_is_categorical(source) or _is_categorical(target)):
        return Feature(name, values)
    import pandas as pd

    codes, levels = pd.factorize(values, sort=True)
    is_declared = _is_categorical(source) or _is_categorical(target)
    if not is_declared and (numbers := _measurements(name, levels, len(values))) is not None:
        return Feature(name, numbers[codes])
    if first_kind != "text":
        levels = [np.format_float_positional(level, trim="-") for level in levels]
    return Feature(name, codes.astype(np.float64), tuple(levels))


def _measurements(name: Hashable, levels: Any, rows: int) -> Floats | None:
    """The levels as numbers, if they are numerals too varied for categories to show a shift."""
    if len(levels) <= max(min(rows // _ROWS_A_FRACTION, _MOST_INDICATORS), _FEW_CODES):
        return None
    with suppress(ValueError):
        numbers = np.array([float(level) for level in levels])
        if np.isfinite(numbers).all() and (numbers % 1).any():
            return numbers
    # Whole numbers might as well be codes, such as postcodes.
    numerals = [level for level in levels if _NUMERAL.fullmatch(level)]
    if len(numerals) * _ROWS_A_CODE <= rows:
        return None
    raise ValueError(
        f"column {name!r} holds numbers or dates as text, such as {numerals[0]!r}: convert it to "
        "numbers or dates, or to a pandas category if these are codes"
    )


def _is_categorical(column: Any) -> bool:
    return str(getattr(column, "dtype", "")) == "category"


def _read(label: str, column: Any) -> tuple[Any, str]:
    """A column as floats or strings, and a word for what it holds."""
    import pandas as pd

    values = np.asarray(column)
    _refuse(label, "missing", pd.isna(values))
    kind = pd.api.types.infer_dtype(values)
    if kind == "period":
        values, kind = np.asarray(pd.PeriodIndex(values).to_timestamp()), "datetime"
    if kind in _TIME_KINDS:
        since = pd.to_datetime(values, utc=True) - pd.Timestamp(0, tz="UTC")
        return np.asarray(since.total_seconds()), "dates"
    if kind.startswith("timedelta"):
        return np.asarray(pd.to_timedelta(values).total_seconds()), "durations"
    if kind in _NUMBER_KINDS:
        values = values.astype(np.float64)
        _refuse(label, "infinite", np.isinf(values))
        return values, "numbers"
    if kind == "complex" or np.ndim(values[0]) or isinstance(values[0], Mapping):
        raise ValueError(f"{label} must hold real numbers or categories, not {values[0]!r}")
    return np.array([str(value) for value in values], dtype=object), "text"


def _refuse(label: str, fault: str, is_faulty: Flags) -> None:
    if is_faulty.any():
        raise ValueError(
            f"{label} is {fault} in {is_faulty.sum():,} of {len(is_faulty):,} rows, first at "
            f"position {is_faulty.argmax()}: fill in those values, or leave the column out"
        )
