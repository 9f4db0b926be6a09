"""Columns that both files share, and that are no features."""

import numpy as np
import pandas as pd
import pytest

ROWS = 60
DAYS = pd.date_range("2024-01-01", periods=2 * ROWS)


def diagnose(command, options="", **columns):
    """Each column has the labelled rows' values and then the target's."""
    random = np.random.default_rng(0)
    both = pd.DataFrame({"age": random.normal(size=2 * ROWS), **columns})
    both[:ROWS].assign(loss=random.uniform(size=ROWS)).to_csv("a.csv", index=False)
    both[ROWS:].to_csv("b.csv", index=False)
    return command(f"diagnose a.csv --target b.csv --json {options}")


@pytest.mark.parametrize(
    "column",
    [
        *({"seen": DAYS.strftime(form)} for form in ("%d/%m/%Y", "%Y/%m/%d", "%d.%m.%Y")),
        {"date": DAYS.strftime("%Y%m%d")},
        {"timestamp": 1_700_000_000 + np.arange(2 * ROWS) // 2},
        {"userid": np.arange(2 * ROWS) // 3},
    ],
)
def test_dates_and_identifiers_change_nothing(command, column):
    assert diagnose(command, **column).json["estimate"] == diagnose(command).json["estimate"]


@pytest.mark.parametrize("prefix", ["", "P"])
def test_codes_that_the_files_hardly_share_are_asked_about(command, prefix):
    codes = [f"{prefix}{number}" for number in np.arange(2 * ROWS) // 3]
    assert "--ignore" in diagnose(command, patient=codes).error


def test_a_whole_number_is_one_category_however_it_is_written(command):
    codes = ["1", "2"] * ROWS
    mixed = codes[:ROWS] + [f"{code}.0" for code in codes[ROWS:]]
    found = [diagnose(command, "--categorical z", z=z).json["estimate"] for z in (codes, mixed)]
    assert found[0] == found[1]
