import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

from iwstats import diagnose, select_model

BASE = np.arange(100.0) * 37 % 100
WEIGHTS = 1 + np.arange(100.0) / 50
LOSSES = {"worse": BASE + 0.5, "best": BASE, "close": BASE + 0.01 + (-1) ** np.arange(100)}


def test_pairing_separates_candidates_whose_intervals_overlap():
    chosen = select_model(LOSSES, WEIGHTS)
    assert (chosen.best, chosen.plausible) == ("best", ("best", "close"))
    assert diagnose(LOSSES["worse"], WEIGHTS).interval.low < diagnose(BASE, WEIGHTS).estimate
    assert 0 < chosen.candidates[0].least_excess < chosen.candidates[0].excess == pytest.approx(0.5)
    verdicts = [line.split()[-1] for line in repr(chosen).splitlines()[1:4]]
    assert verdicts == ["best", "best", "worse"]


def test_the_weights_decide():
    losses = [[0, 2] * 20, [1, 0] * 20]
    assert select_model(losses, [9, 1] * 20).best == 0
    assert select_model(losses, [2000, 2003] * 20, log=True).best == 1


def test_every_form_of_input_agrees():
    frame = pd.DataFrame(LOSSES)
    assert select_model(frame, WEIGHTS) == select_model(LOSSES, WEIGHTS)
    for array in (frame.to_numpy(), frame.to_numpy().T, list(LOSSES.values())):
        assert select_model(array, WEIGHTS * 1e300).plausible == (1, 2)
    assert [select_model([[1, 0], [9, 3]], [1, 1], axis=axis).best for axis in (1, 0)] == [0, 1]


@pytest.mark.parametrize("copies", [1, 10])
@pytest.mark.parametrize(("lost", "won"), [(1, 0), (3, 0), (6, 0), (12, 4), (14, 2), (30, 5)])
def test_unweighted_errors_get_the_sign_test_with_one_shared_error_rate(lost, won, copies):
    rows = np.arange(200)
    best, other = (lost <= rows) & (rows < lost + won), rows < lost
    chosen = select_model([best, *[other] * copies], np.ones(200))
    p = stats.binomtest(lost, lost + won, alternative="greater").pvalue
    assert (1 in chosen.plausible) == (p > 0.05 / copies)


@pytest.mark.parametrize(
    "table",
    [pl.DataFrame, pa.table, pa.record_batch, lambda data: pd.DataFrame(data).to_records(False)],
)
def test_any_table_names_its_candidates(table):
    assert select_model(table(LOSSES), WEIGHTS) == select_model(LOSSES, WEIGHTS)


def test_indexes_that_differ_are_refused():
    frame, weights = pd.DataFrame(LOSSES), pd.Series(WEIGHTS)
    for losses, given, groups in [
        (frame, weights[::-1], None),
        (frame, WEIGHTS, weights[::-1]),
        ({"a": frame.best, "b": frame.close[::-1]}, WEIGHTS, None),
        ([frame.best, frame.close[::-1]], WEIGHTS, None),
    ]:
        with pytest.raises(ValueError, match="different indexes"):
            select_model(losses, given, groups=groups)


def test_rows_of_no_weight_change_nothing():
    padded = {name: [*loss, *np.arange(900) * len(name)] for name, loss in LOSSES.items()}
    assert select_model(padded, [*WEIGHTS, *[0] * 900]) == select_model(LOSSES, WEIGHTS)


def test_a_close_neighbour_rules_out_what_the_best_cannot():
    losses = LOSSES | {"worse": LOSSES["close"] + 0.02}
    del losses["close"]
    assert select_model(losses, WEIGHTS).plausible == ("best", "worse")
    losses["close"] = LOSSES["close"]
    assert select_model(losses, WEIGHTS).plausible == ("best", "close")


def test_copies_of_a_row_are_no_evidence_once_they_are_grouped():
    copies = {name: np.repeat(loss, 2000) for name, loss in LOSSES.items()}
    weights, groups = np.repeat(WEIGHTS, 2000), np.repeat(np.arange(100), 2000)
    assert select_model(copies, weights).plausible == ("best",)
    assert select_model(copies, weights, groups=groups).plausible == ("best", "close")


def test_a_target_that_was_mostly_missed_rules_out_nothing():
    chosen = select_model(LOSSES, WEIGHTS, target_weights=5 * WEIGHTS)
    assert len(chosen.plausible) == 3
    assert "never reached 100%" in repr(chosen)


def test_the_frame_and_the_plot_show_each_candidate():
    chosen = select_model(LOSSES, WEIGHTS)
    frame = chosen.to_frame().set_index("name")
    assert frame.plausible.to_dict() == {"worse": False, "best": True, "close": True}
    [axes] = chosen.plot().axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["best", "close", "worse"]
    drawn = [line.get_xydata().tolist() for line in axes.lines]
    assert [[frame.excess["worse"], 2], [frame.least_excess["worse"], 2]] in drawn


def test_a_candidate_that_loses_by_skewed_margins_is_ruled_out_no_sooner_than_by_t():
    differences = np.repeat([-1.0, 0.0, 8.0], [40, 3948, 12])
    assert stats.ttest_1samp(differences, 0, alternative="greater").pvalue > 0.02
    losses = [np.ones(4000), 1 + differences]
    assert select_model(losses, np.ones(4000), confidence=0.98).plausible == (0, 1)
    assert select_model(losses, np.ones(4000), confidence=0.95).plausible == (0,)


def test_target_rows_far_beyond_the_sample_can_save_a_candidate():
    weights, losses = np.ones(1000), [np.ones(1000), 1.3 + np.sin(np.arange(1000))]
    near, far = (
        select_model(losses, weights, target_weights=[*weights, *[heavy] * 20])
        for heavy in (1.1, 1e9)
    )
    assert (near.plausible, far.plausible) == ((0,), (0, 1))
    assert ["far beyond" in " ".join(each.reading) for each in (near, far)] == [False, True]


def test_a_candidate_is_not_saved_by_its_own_worst_row():
    assert select_model([BASE, BASE + 1 + 1e4 * (BASE == 0)], WEIGHTS).plausible == (0,)


def test_what_cannot_be_told_apart_is_kept():
    assert select_model([BASE, BASE], WEIGHTS).plausible == (0, 1)
    assert select_model([[0], [9]], [1]).plausible == (0, 1)
    assert select_model([BASE, BASE + 1], [1e9] + [1] * 99).plausible == (0, 1)
    assert select_model([BASE], WEIGHTS).plausible == (0,)


@pytest.mark.parametrize(
    ("losses", "words"),
    [
        ({}, "empty"),
        ([1, 2], "two dimensions"),
        ([[1, 2, 3]], "2 rows"),
        ([[1, 2], [3, 4]], "square"),
        ({"a": [1, 2], "b": [1]}, r"losses\['b'\] has shape"),
        ({"a": [1, 2], "b": [1, math.inf]}, r"losses\['b'\] must be finite, but row 1"),
        (pd.DataFrame([[1, 2], [3, 4]], columns=["a", "a"]), "two candidates named 'a'"),
    ],
)
def test_bad_input_is_named(losses, words):
    with pytest.raises(ValueError, match=words):
        select_model(losses, [1, 1])
