"""Losses and weights from a CSV or TSV file. Every row is read, or refused by its line."""

import csv
import io
import math
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO

import numpy as np
from bs4.dammit import UnicodeDammit

from iwstats.arrays import Floats
from iwstats.diagnostics.intervals import Bounds
from iwstats.reading.header import Header, Wanted, find_header
from iwstats.reading.numerals import Numerals, place

MAX_BYTES = 250 * 10**6
MAX_LINES = 5 * 10**6
# For files with no byte-order mark. Statistical detectors misjudge a table that is mostly digits.
_ENCODINGS = ["utf-8", "cp1252", "latin-1"]
_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|mean|average):?", re.I)


@dataclass(frozen=True, eq=False)
class Table:
    """The columns that were read, and notes on lines that are not rows."""

    losses: dict[str, Floats]
    weights: Floats
    log: bool
    notes: list[str]


def read_table(
    stream: BinaryIO, wanted: Wanted, *, decimal: str | None = None, bounds: Bounds | None = None
) -> Table:
    """Read a table, or raise a ValueError that names the line and the column at fault."""
    lines = _lines(stream)
    header = find_header(lines, wanted)
    lines.seek(0)
    titles = [n for n, text in enumerate(islice(lines, header.line), 1) if re.search(r"\w", text)]
    notes = [f"The header is line {header.line}; the text above it was not read."] * (
        len(titles) > 1
    )

    numerals = Numerals(decimal, header.delimiter)
    columns = {index: array("d") for index in sorted([*header.losses, header.weight])}
    numbers = array("q")
    for line, last in _rows(lines, header, notes):
        numbers.append(line)
        for index, column in columns.items():
            column.append(numerals.read(last[index], line, header.names[index]))
    if not numbers:
        raise ValueError(f"there are no rows under the header on line {header.line}")
    if label := next(filter(_SUMMARY.fullmatch, map(str.strip, last)), None):
        raise ValueError(
            f"line {numbers[-1]} is labelled {label!r}: delete it, or rename a real row"
        )
    numerals.finish()

    def checked(index: int, low: float, high: float, rule: str) -> Floats:
        values = np.frombuffer(columns[index])
        allowed = (low <= values) & (values <= high)
        if not allowed.all():
            row = int(allowed.argmin())
            raise ValueError(
                f"{place(numbers[row], header.names[index])}: {rule}, not {values[row]}"
            )
        return values

    huge = float(np.finfo(float).max)
    losses = {
        header.names[i]: checked(i, -huge, huge, "a loss must be finite") for i in header.losses
    }
    if bounds and bounds[0] < bounds[1]:
        for index in header.losses:
            checked(index, *bounds, "a loss must lie within --bounds")
    if header.log:
        weights = checked(header.weight, -math.inf, huge, "a log weight must be finite or -inf")
    else:
        weights = checked(header.weight, 0, huge, "a weight must be finite and not negative")
    return Table(losses, weights, header.log, notes)


def _lines(stream: BinaryIO) -> io.TextIOWrapper:
    content = stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES or max(map(content.count, b"\n\r")) > MAX_LINES:
        raise ValueError(
            f"a table is limited to {MAX_BYTES // 10**6} MB and {MAX_LINES:,} lines: "
            "call iwstats.diagnose from Python for more"
        )
    text = UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup or ""
    if "\0" in text:
        raise ValueError("the file holds NUL bytes, so it is not text: save it as CSV in UTF-8")
    # As UTF-8, which takes a quarter of the memory of a StringIO.
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8-sig", newline="")


def _rows(
    lines: Iterator[str], header: Header, notes: list[str]
) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with the line on which it starts."""
    # Strict, or an unclosed quote would swallow the rest of the file.
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    end, spans = header.line, []
    try:
        for cells in reader:
            line, end = end + 1, header.line + reader.line_num
            if end > line:
                spans.append((line, end))
            if "".join(cells).strip():
                if len(cells) != len(header.names):
                    _check_width(cells, line, header)
                yield line, cells
    except csv.Error as error:
        raise ValueError(f"line {end + 1} is not valid CSV ({error}): check its quotes") from None
    if spans:
        notes.append(
            f"Quoted line breaks join lines {spans[0][0]} to {spans[0][1]} into one row; "
            f"rows joined so: {len(spans):,}."
        )


def _check_width(cells: list[str], line: int, header: Header) -> None:
    """A row of another width may have its cells under the wrong names."""
    width = len(header.names)
    if len(cells) < width:
        raise ValueError(
            f"{place(line, header.names[len(cells)])}: the cell is missing, as the row has "
            f"{len(cells)} of {width}: complete the row or delete it"
        )
    if "".join(cells[width:]).strip():
        raise ValueError(
            f"line {line} has {len(cells)} cells but the header names {width}: name every column, "
            f"and quote any cell that holds {header.delimiter!r}"
        )
