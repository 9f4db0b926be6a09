"""Finding the header of a text table, and with it the delimiter."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import islice

from iwstats.reading.columns import Role

DELIMITERS = ",;\t|"
SEARCHED_LINES = 100
# Quoted names may carry the header on for this many more lines.
_WRAPPED_LINES = 100


@dataclass(frozen=True)
class Header:
    """The names of the columns, which stand on the lines `first` to `last`, counted from 1."""

    names: list[str]
    delimiter: str
    first: int
    last: int


def find_header(text: bytes, roles: Sequence[Role]) -> Header:
    """The first line that has a column for each role. What stands above it is a title."""

    def missing(header: Header) -> list[Role]:
        return [role for role in roles if not role.candidates(header.names)]

    seen = []
    for header in _possible_headers(text):
        # One name alone may be a title, so it is taken only if nothing better follows.
        if len(header.names) > 1 and not missing(header):
            return header
        seen.append(header)
    if not seen:
        raise ValueError("the file is empty: it needs a header, and rows under it")
    nearest = min(seen, key=lambda header: (len(missing(header)), -len(header.names)))
    if lacking := missing(nearest):
        raise ValueError(lacking[0].absence(nearest.names, f"line {nearest.first}"))
    return nearest


def _possible_headers(text: bytes) -> Iterator[Header]:
    """Each of the first lines, split at each delimiter."""
    lines = [line.decode() for line in islice(BytesIO(text), SEARCHED_LINES + _WRAPPED_LINES)]
    for above in range(min(len(lines), SEARCHED_LINES)):
        for delimiter in DELIMITERS:
            reader = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True)
            names = [cell.replace("\n", " ").strip() for cell in next(reader)]
            while names and not names[-1]:
                names.pop()
            if names:
                yield Header(names, delimiter, first=above + 1, last=above + reader.line_num)
