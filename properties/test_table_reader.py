"""However a table is saved or damaged, reading it gives its numbers or a one-line error."""

import csv
import io
from dataclasses import dataclass

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from iwstats import diagnose
from iwstats.reading.validation_set import Wanted, read_validation_set

from suite import DEEP, SEED

many = settings(max_examples=3000 if DEEP else 100)
losses = st.floats(allow_nan=False, allow_infinity=False) | st.floats(-10, 10)
weights = st.floats(0, allow_infinity=False) | st.floats(0, 10)
rows = st.lists(st.tuples(losses, weights, st.text('ab é€,;\t"|.1')), min_size=1, max_size=12)


@dataclass
class Style:
    delimiter: str
    decimal: str
    ending: str
    encoding: str
    title: list[str]
    order: list[int]
    spaced: bool

    def line_of(self, row):
        return len(self.title) + 1 + (row + 1) * (1 + self.spaced)

    def save(self, rows):
        file = io.StringIO()
        writer = csv.writer(file, delimiter=self.delimiter, lineterminator=self.ending)
        writer.writerows([line] for line in self.title)
        for row in [(" Loss", "WEIGHT ", "note"), *rows]:
            # An exponent keeps a cell such as 1.234 from looking like thousands.
            cells = [
                f"{cell:.16e}".replace(".", self.decimal) if isinstance(cell, float) else cell
                for cell in row
            ]
            writer.writerows([[cells[i] for i in self.order], *[[]] * self.spaced])
        return file.getvalue().encode(self.encoding)


styles = st.builds(
    Style,
    st.sampled_from(",;\t|"),
    st.sampled_from(".,"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
    st.lists(st.sampled_from(["", "Résultats; run 3", "loss by weight"]), max_size=2),
    st.permutations(range(3)),
    st.booleans(),
)


def read(content):
    return read_validation_set(io.BytesIO(content), Wanted())


@seed(SEED)
@many
@given(rows, styles)
def test_a_table_reads_back_exactly(rows, style):
    table = read(style.save(rows))
    assert list(zip(table.losses["Loss"], table.weights, strict=True)) == [row[:2] for row in rows]


@seed(SEED)
@many
@given(rows, styles, st.sampled_from(["", " ", "NA", "nan", "-1", "1.2.3", "5%", "1 2"]), st.data())
def test_a_bad_weight_is_named_by_line_and_column(rows, style, cell, data):
    row = data.draw(st.integers(0, len(rows) - 1))
    rows[row] = (rows[row][0], cell, rows[row][2])
    with pytest.raises(ValueError, match=f"^line {style.line_of(row)}, column 'WEIGHT'"):
        read(style.save(rows))


@seed(SEED)
@many
@given(rows, styles, st.binary(max_size=6) | st.text(',;"\r\n.-e 0').map(str.encode), st.data())
def test_a_damaged_file_is_diagnosed_or_refused(rows, style, damage, data):
    content = style.save(rows)
    start = data.draw(st.integers(0, len(content)))
    stop = start + data.draw(st.integers(0, 8))
    refusal = ""
    try:
        table = read(content[:start] + damage + content[stop:])
        found = [diagnose(loss, table.weights, log=table.log) for loss in table.losses.values()]
    except ValueError as error:
        refusal, found = error, []
    # Its subclasses, such as UnicodeError, come from other code and name no line.
    assert not refusal or (type(refusal) is ValueError and "\n" not in str(refusal))
    assert all(each.interval.low <= each.estimate <= each.interval.high for each in found)
