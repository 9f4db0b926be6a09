import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

from iwstats import Problem

import calibration

pytestmark = pytest.mark.needs_jit


def test_the_t_interval_is_scipys():
    terms = np.array([[1.0, 2, 4, 9]])
    expected = stats.ttest_1samp(terms[0], 0).confidence_interval()
    assert np.ravel(calibration.t_limits(terms)) == pytest.approx(expected)


def test_no_held_out_shift_was_tuned_on():
    tuned, held_out = (calibration.shifts()[name] for name in ("tuned", "held out"))
    assert not {p.source_domain.text for p in tuned} & {p.source_domain.text for p in held_out}


def test_the_script_reports_every_cell_and_method(monkeypatch):
    monkeypatch.setattr(calibration, "shifts", lambda: {"held out": [Problem.paper()]})
    monkeypatch.setattr(calibration, "SIZES", (16,))
    line = "held-out --runs 3 --peers"
    rows = json.loads(CliRunner().invoke(calibration.command, f"{line} --json").stdout)
    assert len({row["problem"] for row in rows}) == 4
    printed = CliRunner().invoke(calibration.command, line).stdout.splitlines()
    for method in ("default", "exact", "t", "BCa"):
        [shown] = [text.split() for text in printed if text.startswith(f"{method} width")]
        assert shown[2] == f"{min(float(row[f'{method} width']) for row in rows):.3f}"
