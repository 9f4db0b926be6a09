"""Numbers as people and spreadsheets write them, with no guess at a doubtful decimal mark."""

import re

_PLAIN = re.compile(r"[+-]?(?:(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?|inf|infinity)", re.I)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,'’\s])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d*)?")
_OTHER = {".": ",", ",": "."}


class Numerals:
    """Reads the cells of one file, and holds them all to one decimal mark."""

    def __init__(self, decimal: str | None, delimiter: str) -> None:
        self._given = decimal
        # Spreadsheets save semicolons where the decimal mark is a comma.
        self._usual = "," if delimiter == ";" else "."
        # For each mark, the first cell that proves it decimal, and the first such as 1,234.
        self._proofs: dict[str, str] = {}
        self._doubts: dict[str, str] = {}

    def read(self, cell: str, line: int, column: str) -> float:
        for mark in self._proofs:
            # The quick way, for the cells that can tell nothing new.
            if _OTHER[mark] not in cell and "_" not in cell:
                try:
                    return float(cell.replace(mark, "."))
                except ValueError:
                    break
        return self._examine(cell.strip().replace("−", "-"), place(line, column))

    def _examine(self, cell: str, where: str) -> float:
        if not cell:
            raise ValueError(f"{where}: the cell is empty: fill it in or delete the row")
        where = f"{where}: {cell[:40]!r}"
        plain, grouped = _PLAIN.fullmatch(cell), _GROUPED.fullmatch(cell)
        if grouped and (not plain or self._given == _OTHER[grouped[1]]):
            self._prove(grouped[2] or _OTHER.get(grouped[1]), where)
            return float(cell.replace(grouped[1], "").replace(",", "."))
        if not plain:
            raise ValueError(f"{where} is not a number: mend it or delete the row")
        mark = next((mark for mark in _OTHER if mark in cell), None)
        if mark and grouped and not self._given:
            self._doubts.setdefault(mark, where)
        else:
            self._prove(mark, where)
        return float(cell.replace(",", "."))

    def _prove(self, mark: str | None, where: str) -> None:
        if mark is None:
            return
        if self._given not in (None, mark):
            raise ValueError(f"{where} does not have the decimal mark {self._given!r}")
        if _OTHER[mark] in self._proofs:
            raise ValueError(
                f"{where} has another decimal mark than {self._proofs[_OTHER[mark]]}: use one"
            )
        self._proofs.setdefault(mark, where)

    def finish(self) -> None:
        """Refuse a cell that was read as a fraction, but may have been thousands."""
        for mark, where in self._doubts.items():
            if mark not in (self._proofs or self._usual):
                raise ValueError(
                    f"{where} may be a fraction or thousands: give --decimal . or --decimal ,"
                )


def place(line: int, column: str) -> str:
    return f"line {line}, column {column!r}"
