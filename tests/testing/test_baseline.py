import itertools
import json
import os
from pathlib import Path

import numpy as np
import pytest

from iwstats import estimators, testing
from iwstats.estimators.table import OURS
from iwstats.testing import Baseline
from iwstats.testing.baseline_file import MAX_BYTES

STORED = Path(__file__).parents[1] / "baselines"
FROZEN = STORED / "frozen_version_1.json"
# The self-normalised estimator, as the first release recorded it.
RELEASED = STORED / "released_version_1.json"


def plain(loss, weights):
    return np.mean(loss * weights)


def picky(loss, weights):
    """What the frozen file recorded."""
    if len(loss) == 1:
        raise IndexError("too few rows")
    if weights.max() > 1e30:
        return np.inf
    return plain(loss, weights)


@pytest.mark.parametrize("name", OURS)
def test_our_estimators_behave_as_recorded(name):
    """After a change on purpose: iwstats baseline NAME --out tests/baselines/NAME.json"""
    assert testing.compare(STORED / f"{name}.json", getattr(estimators, name))


def test_a_version_1_file_still_reads():
    """Never record this file again: it stands for those that users hold."""
    baseline = Baseline.load(FROZEN)
    assert [probe.n for probe in baseline.probes] == [1, 3, 6, 2]
    assert baseline.probes[1].weights == (1, 1, 4)
    assert list(map(str, baseline.behaviours)) == ["raised IndexError", "8", "2.5", "returned inf"]
    assert testing.compare(FROZEN, picky)
    assert len(testing.compare(FROZEN, plain).changes) == 2


def test_a_file_is_small_and_the_same_each_time(tmp_path):
    first, second = tmp_path / "first.json", tmp_path / "second.json"
    Baseline.record(picky).save(first)
    Baseline.load(first).save(second)
    assert first.read_bytes() == second.read_bytes()
    assert Baseline.load(first) == Baseline.record(picky)
    assert first.stat().st_size < 60_000


def test_a_diff_shows_only_the_results_that_changed(tmp_path):
    def lines(estimator):
        Baseline.record(estimator).save(tmp_path / "b.json")
        return set((tmp_path / "b.json").read_text().splitlines())

    old = lines(lambda loss, weights: plain(loss, weights))
    new = lines(lambda loss, weights: plain(loss, weights) * (1 + (len(loss) == 300)))
    checksum, result = sorted(new - old, key=len)
    assert "checksum" in checksum
    assert result.startswith('  {"name": "ordinary", "n": 300, "estimate": ')
    assert len(result) < 80


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_saved_again_reads_the_same(tmp_path, encoding, newline):
    (tmp_path / "b.json").write_text(FROZEN.read_text(), encoding=encoding, newline=newline)
    assert Baseline.load(tmp_path / "b.json") == Baseline.load(FROZEN)


def test_a_reformatted_file_reads_the_same(tmp_path):
    text = json.dumps(json.loads(FROZEN.read_text()), indent=4, sort_keys=True)
    (tmp_path / "b.json").write_text(text.replace(".0,", ",").replace('"n": 3', '"n": 3.0'))
    assert Baseline.load(tmp_path / "b.json") == Baseline.load(FROZEN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 3', "version 3, newer than 2: upgrade"),
        ('"version": 1', '"version": 0', ">= 1 - at .*version"),
        ('"version": 1', '"version": true', "Expected `int`.*version"),
        ('"n": 3', '"n": 3.5', r"Expected `int`.*probes\[1\].n"),
        (FROZEN.read_text(), "\n", "it is empty"),
        ("iwstats baseline", "other", "is not a baseline"),
        ('"estimate": 8.0', '"estimate": 8.1', "edited"),
        ("[1.0,1.0,4.0]", "[1.0,1.0,5.0]", "edited"),
        ('"estimate": 8.0', '"estimate": NaN', r"probes\[1\].estimate"),
        ("[1.0,1.0,4.0]", "[1.0,1.0]", r"lengths .*probes\[1\]"),
        ('"n": 6', '"n": 6000000000', "10,000,000 rows"),
        (" ]\n}", "", "invalid JSON"),
        ('"probes": [', '"probes": ' + "[" * 100_000, "invalid JSON"),
        ("{", " " * MAX_BYTES + "{", "limit of 4 MB"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_file_gets_a_clear_error(tmp_path, old, new, message):
    (tmp_path / "b.json").write_text(FROZEN.read_text().replace(old, new, 1))
    with pytest.raises(ValueError, match=f"b.json .*{message}"):
        Baseline.load(tmp_path / "b.json")


@pytest.mark.parametrize(
    "text", ["def f(): ...", "{}", '{"format": "iwstats baseline", "version": 3}']
)
def test_saving_leaves_any_other_file_alone(tmp_path, text):
    (tmp_path / "mine").write_text(text)
    with pytest.raises(ValueError, match="left alone"):
        Baseline.load(FROZEN).save(tmp_path / "mine")
    assert (tmp_path / "mine").read_text() == text


def test_saving_refuses_a_folder_and_a_missing_one(tmp_path):
    with pytest.raises(ValueError, match="is not a file"):
        Baseline.load(FROZEN).save(tmp_path)
    with pytest.raises(ValueError, match="cannot write"):
        Baseline.load(FROZEN).save(tmp_path / "missing" / "b.json")
    assert not os.listdir(tmp_path)


def test_saving_fills_an_empty_file_through_a_link(tmp_path):
    (tmp_path / "real").touch()
    (tmp_path / "link").symlink_to("real")
    Baseline.load(FROZEN).save(tmp_path / "link")
    assert Baseline.load(tmp_path / "real") == Baseline.load(FROZEN)


def test_an_estimator_that_never_works_is_refused():
    with pytest.raises(ValueError, match=r"no estimate .* raised AttributeError.*meen"):
        Baseline.record(lambda loss, weights: loss.meen())


def test_an_estimator_with_a_state_is_refused():
    calls = itertools.count()
    with pytest.raises(ValueError, match="two results"):
        Baseline.record(lambda loss, weights: next(calls))


def test_warning_filters_do_not_change_what_is_recorded():
    # This suite turns the warning of a spread from one row into an error.
    baseline = Baseline.record(lambda loss, weights: np.std(loss, ddof=1))
    assert baseline.behaviours[0].fault == "returned nan"


def test_a_file_of_the_first_release_still_compares():
    """Never record this file again either."""

    def average(loss, weights, axis=-1):
        return np.average(loss, axis, weights)

    comparison = testing.compare(RELEASED, average)
    assert (comparison.outcome, comparison.probes) == ("pass", 140)
    assert "record it again" in str(comparison)
    assert testing.compare(RELEASED, average, dtype="float32")
    assert testing.compare(RELEASED, Baseline.record(average))
    assert testing.compare(RELEASED, Baseline.record(plain)).outcome == "fail"
    zeroed = testing.compare(RELEASED, lambda loss, w: average(loss, w) * (w.max() < 1e15))
    assert zeroed.outcome == "fail"


def test_a_file_is_strict_json_although_its_probes_hold_nan(tmp_path):
    Baseline.record(plain).save(tmp_path / "b.json")
    document = json.loads((tmp_path / "b.json").read_text(), parse_constant=pytest.fail)
    assert document["version"] == 2
    assert any("nan" in probe["loss"] for probe in document["probes"])


def test_an_estimator_that_sees_the_data_is_refused_with_the_reason():
    def mine(loss, weights, x, x_target):
        return plain(loss, weights)

    message = "asks for x and x_target, which a baseline cannot supply"
    with pytest.raises(ValueError, match=message):
        Baseline.record(mine)
    with pytest.raises(ValueError, match=message):
        testing.compare(FROZEN, mine)


def test_a_function_that_takes_only_batches_is_recorded_as_such():
    def batches_only(loss, weights, axis=-1):
        return (loss * weights).sum(axis) / loss.shape[1]

    baseline = Baseline.record(batches_only)
    assert baseline.behaviours[0].fault == "raised IndexError when called with one data set"
    assert testing.compare(baseline, batches_only)
