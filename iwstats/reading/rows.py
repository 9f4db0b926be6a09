"""Which lines of a text table are its rows.

pandas reads the cells. It pads a short row without a word, and does not tell on which line a row
stands, so those two things are settled here first.
"""

import csv
import re
from array import array
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from iwstats.reading.header import Header

_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|(?P<grade>mean|average)):?", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[.,]?\d[-+.,\deE]*")
# A number such as #12, or a spreadsheet's error such as #N/A or #DIV/0!.
_HASHED_DATUM = re.compile(r"#(\d|N/A$|[A-Z/0]+[!?]$)")


@dataclass(frozen=True)
class Rows:
    """The text of the rows alone, the line on which each starts, and notes on the other lines."""

    text: bytes
    lines: pd.Index
    notes: list[str] = field(default_factory=list)


def find_rows(body: bytes, header: Header, needed: Collection[int]) -> Rows:
    """The rows of the text under a header. `needed` holds the columns that will be read."""
    rows = _one_row_a_line(body, header) or _walk(body, header, needed)
    if rows.lines.empty:
        raise ValueError(f"there are no rows under the header on line {header.first}")
    _refuse_a_total(rows, header)
    return rows


def _one_row_a_line(body: bytes, header: Header) -> Rows | None:
    """The quick way, where the delimiters alone show that every line is one whole row."""
    delimiter = header.delimiter.encode()
    empty_or_comment = rb'(#|[ \t"%s]*\n)' % delimiter
    if re.match(empty_or_comment, body) or re.search(b"\n" + empty_or_comment, body):
        return None
    others = bytes(set(range(256)) - set(delimiter + b'"\n'))
    skeleton = body.translate(None, delete=others)
    count = skeleton.count(b"\n")
    whole_rows = (delimiter * (len(header.names) - 1) + b"\n") * count
    lines = pd.RangeIndex(header.last + 1, header.last + 1 + count, name="line")
    if _outside_quotes(skeleton) == whole_rows and _quotes_open_cells(body, delimiter):
        return Rows(body, lines)
    # Many programs write TSV with no quoting, and there a lone quote is just a character.
    if delimiter == b"\t" and skeleton.replace(b'"', b"") == whole_rows:
        return Rows(body.replace(b'"', b""), lines)
    return None


def _outside_quotes(text: bytes) -> bytes:
    characters = np.frombuffer(text, np.uint8)
    is_quote = characters == ord('"')
    is_quoted = np.logical_xor.accumulate(is_quote) | is_quote
    return bytes(characters[~is_quoted])


def _quotes_open_cells(body: bytes, delimiter: bytes) -> bool:
    """Whether every other quote starts a cell or doubles a quote, so that none is stray."""
    if b'"' not in body:
        return True
    characters = np.frombuffer(body, np.uint8)
    openings = np.flatnonzero(characters == ord('"'))[::2]
    # The last character is a line feed, so it can stand for the one before the first.
    return bool(np.isin(characters[openings - 1], list(delimiter + b'\n"')).all())


def _walk(body: bytes, header: Header, needed: Collection[int]) -> Rows:
    """Go through the records, leaving out the empty ones and the comments."""
    lines = body.splitlines(keepends=True)
    reader = csv.reader(map(bytes.decode, lines), delimiter=header.delimiter, skipinitialspace=True)
    width = len(header.names)
    kept, starts = [], array("q")
    comments, joined = [], []
    end = 0
    for cells in reader:
        start, end = end, reader.line_num
        line = header.last + 1 + start
        if not cells:
            continue
        if end > start + 1 or cells[-1].endswith("\n"):
            _check_quotes(lines[start:end], line, header, needed)
            joined.append(line)
        if cells[0].startswith("#") and _is_comment(cells, width, needed):
            comments.append(line)
        elif any(map(str.strip, cells)):
            if len(cells) != width:
                _check_width(cells, line, header)
            starts.append(line)
            kept += lines[start:end]
    notes = _note("Comments were skipped", comments)
    notes += _note("Some rows go on over a quoted line break", joined)
    return Rows(b"".join(kept), pd.Index(np.asarray(starts), name="line"), notes)


def _is_comment(cells: list[str], width: int, needed: Collection[int]) -> bool:
    """Whether a line that starts with # is a comment. A row may start with it too."""
    if _HASHED_DATUM.match(cells[0]):
        return False
    has_the_shape_of_a_row = len(cells) >= width and any(cells[1:]) and not any(cells[width:])
    if not has_the_shape_of_a_row:
        return True
    is_prose = " " in cells[0]
    return is_prose and not _has_number(cells, needed)


def _check_quotes(record: list[bytes], line: int, header: Header, needed: Collection[int]) -> None:
    """A stray quote would swallow the rows after it, up to the next quote or to the end."""
    texts = [each.decode() for each in record]
    try:
        next(csv.reader(texts, delimiter=header.delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        raise ValueError(
            f"line {line} opens a quote that it does not close: close it or delete it"
        ) from None
    unquoted = [text.split(header.delimiter) for text in texts if text.strip()]
    if all(len(cells) == len(header.names) and _has_number(cells, needed) for cells in unquoted):
        raise ValueError(
            f"quotes join lines {line} to {line + len(record) - 1}, but each looks like a row: "
            "delete the quotes, or the line breaks between them"
        )


def _has_number(cells: list[str], needed: Collection[int]) -> bool:
    return any(_NUMBER.fullmatch(cells[column].strip()) for column in needed)


def _check_width(cells: list[str], line: int, header: Header) -> None:
    """A row of another width may have its cells under the wrong names."""
    width = len(header.names)
    if len(cells) < width:
        raise ValueError(
            f"line {line}, column {header.names[len(cells)]!r}: the cell is missing, as the row "
            f"has {len(cells)} of {width}: complete the row or delete it"
        )
    if any(map(str.strip, cells[width:])):
        raise ValueError(
            f"line {line} has {len(cells)} cells but the header names {width}: name every column, "
            f"and quote any cell that holds {header.delimiter!r}"
        )


def _refuse_a_total(rows: Rows, header: Header) -> None:
    last_line = rows.text[rows.text.rfind(b"\n", 0, -1) + 1 :].decode()
    for cell in last_line.split(header.delimiter):
        label = _SUMMARY.fullmatch(cell.strip(' "\n\t'))
        # "Average" is also a grade, and then other rows have it too.
        if label and not (label["grade"] and rows.text.count(label[0].encode()) > 1):
            raise ValueError(
                f"line {rows.lines[-1]} is labelled {label[0]!r}: delete it, or rename a real row"
            )


def _note(what: str, lines: list[int]) -> list[str]:
    return [f"{what}: {len(lines):,} in all, the first on line {lines[0]}."] if lines else []
