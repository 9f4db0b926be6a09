import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

from iwstats import Problem

import calibration
import calibration_methods as methods
import calibration_shifts as shifts
import calibration_tables as tables

pytestmark = pytest.mark.needs_jit


def test_with_equal_weights_the_t_interval_is_scipys():
    loss = np.array([[1.0, 2, 4, 9]])
    expected = stats.ttest_1samp(loss[0], 0).confidence_interval()
    assert np.ravel(methods.student(loss, np.full((1, 4), 3.0))) == pytest.approx(expected)


@pytest.mark.parametrize("gap", [0.1, 0.3, 0.4, 0.5, 0.9])
def test_with_equal_weights_the_t_test_is_scipys(gap):
    losses = np.array([np.zeros(12), np.cos(np.arange(12)) + gap])
    p = stats.ttest_rel(losses[1], losses[0], alternative="greater").pvalue
    assert (1 in methods.kept_by_t_test(losses, np.ones(12))) == (p > 0.05)


def test_nothing_held_out_was_tuned_on():
    assert not {each.name for each in tables.TUNED} & {each.name for each in tables.HELD_OUT}
    for kind in (shifts.mild, shifts.severe):
        tuned, held_out = ({repr(each) for each in kind(half).values()} for half in tables.HALVES)
        assert not tuned & held_out


def test_the_script_reports_every_cell_and_method(monkeypatch):
    pytest.importorskip("estimators.bandits", reason="needs vw-estimators")
    monkeypatch.setattr(shifts, "mild", lambda half: {"paper": Problem.paper()})
    monkeypatch.setattr(calibration, "MILD_SIZES", (16,))
    line = "mild --runs 3 --peers"
    rows = json.loads(CliRunner().invoke(calibration.command, f"{line} --json").stdout)
    assert [row["loss"] for row in rows] == list(shifts.LOSSES)
    printed = CliRunner().invoke(calibration.command, line).stdout.splitlines()
    cells = {cells[1].strip(): cells[2:] for cells in (text.split("|") for text in printed)}
    for method in ("iwstats", "exact weights", "t", "BCa", "empirical likelihood"):
        widest = max(float(row["methods"][method]["width"]) for row in rows)
        assert cells[method][3].strip() == f"{widest:.3f}"
