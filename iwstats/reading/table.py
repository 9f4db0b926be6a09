"""A table in a CSV, TSV or Parquet file. Every row is read, or refused by its line."""

import csv
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from io import BytesIO
from typing import Any, BinaryIO

import pandas as pd

from iwstats.reading import numerals
from iwstats.reading.columns import Role
from iwstats.reading.content import MAX_BYTES, check_size, read_bytes, table_text
from iwstats.reading.header import find_header
from iwstats.reading.rows import find_rows

# These first rows show what a column holds.
SAMPLED_ROWS = 1000
# The format's mark, and the first byte of the record that follows it.
_PARQUET = b"PAR1\x15"
_TEXT = "string[pyarrow]"
# Before 3.1, pandas' default keeps 17 digits with the leading zeros, so a tiny weight becomes 0.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT_FLOATS = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}


class Table(ABC):
    """The names of a file's columns, and their cells on request.

    A column comes as a Series that bears its name, and is indexed by its lines in the file.
    `notes` tells of lines that are not rows.
    """

    names: list[str]
    notes: list[str]

    @abstractmethod
    def texts(self, columns: Sequence[int], rows: int | None = None) -> list[pd.Series]:
        """The cells of these columns as text, without the space around them."""

    @abstractmethod
    def numbers(self, columns: Sequence[int]) -> list[pd.Series]:
        """The cells of these columns as floats."""


def read_table(stream: BinaryIO, roles: Sequence[Role], decimal: str | None = None) -> Table:
    """The table in a file. `roles` are the columns by which its header is known."""
    content = read_bytes(stream)
    if content.startswith(_PARQUET):
        return _ParquetTable(content, decimal)
    return _TextTable(table_text(content), roles, decimal)


@contextmanager
def errors_in(file: object) -> Iterator[None]:
    """Name the file in any error, for commands that read several."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None


class _TextTable(Table):
    def __init__(self, text: bytes, roles: Sequence[Role], decimal: str | None) -> None:
        with _cells_of_any_length():
            header = find_header(text, roles)
            *above, body = text.split(b"\n", header.last)
            needed = {column for role in roles for column in role.candidates(header.names)}
            self._rows = find_rows(body, header, needed)
        self._delimiter = header.delimiter
        self._decimal = decimal
        self.names = header.names
        self.notes = list(self._rows.notes)
        if any(re.search(r"\w", line.decode()) for line in above[: header.first - 1]):
            self.notes.insert(0, f"The header is line {header.first}; the text above was not read.")

    def texts(self, columns: Sequence[int], rows: int | None = None) -> list[pd.Series]:
        return [cells.str.strip() for cells in self._parse(columns, dtype=_TEXT, nrows=rows)]

    def numbers(self, columns: Sequence[int]) -> list[pd.Series]:
        # Spreadsheets save semicolons where the decimal mark is a comma.
        usual = "," if self._delimiter == ";" else "."
        mark = self._decimal or numerals.likely_mark(self.texts(columns, SAMPLED_ROWS), usual)
        with suppress(ValueError):
            return self._parse(columns, dtype=float, decimal=mark, **_EXACT_FLOATS)
        # Some cell is no plain number: it groups its thousands, or it is to be refused.
        return numerals.read_numbers(self.texts(columns), self._decimal, usual)

    def _parse(self, columns: Sequence[int], **options: Any) -> list[pd.Series]:
        frame = pd.read_csv(
            BytesIO(self._rows.text),
            sep=self._delimiter,
            names=range(len(self.names)),
            usecols=sorted(set(columns)),
            index_col=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            na_filter=False,
            **options,
        )
        frame.index = self._rows.lines[: len(frame)]
        return [frame[column].rename(self.names[column]) for column in columns]


class _ParquetTable(Table):
    def __init__(self, content: bytes, decimal: str | None) -> None:
        from pyarrow import BufferReader, parquet

        with _parquet_errors():
            self._file = parquet.ParquetFile(BufferReader(content))
        count = self._file.metadata.num_rows
        check_size(lines=count)
        if not count:
            raise ValueError("there are no rows in the Parquet file")
        self._lines = pd.RangeIndex(1, count + 1, name="row")
        self._decimal = decimal
        self.names = self._file.schema_arrow.names
        self.notes = []

    def texts(self, columns: Sequence[int], rows: int | None = None) -> list[pd.Series]:
        return [_as_text(self._read(column).iloc[:rows]) for column in columns]

    def numbers(self, columns: Sequence[int]) -> list[pd.Series]:
        return [self._as_numbers(self._read(column)) for column in columns]

    def _as_numbers(self, cells: pd.Series) -> pd.Series:
        if pd.api.types.is_numeric_dtype(cells) and not cells.hasnans:
            return cells.astype(float)
        return numerals.read_numbers([_as_text(cells)], self._decimal, ".")[0]

    def _read(self, column: int) -> pd.Series:
        name = self.names[column]
        with _parquet_errors():
            cells = self._file.read([name]).column(0).to_pandas()
        return cells.set_axis(self._lines).rename(name)


def _as_text(cells: pd.Series) -> pd.Series:
    return cells.astype(_TEXT).fillna("").str.strip()


@contextmanager
def _parquet_errors() -> Iterator[None]:
    from pyarrow import ArrowException

    try:
        yield
    except (ArrowException, OSError) as error:
        raise ValueError(f"the Parquet file is damaged or cut short: {error}") from None


@contextmanager
def _cells_of_any_length() -> Iterator[None]:
    before = csv.field_size_limit(MAX_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(before)
