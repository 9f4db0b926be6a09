"""What target rows and groups change in a diagnosis."""

import math
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

from iwstats import diagnose

# Source N(0, 1) and target N(0.5, 1), by their quantiles: a typical sample with no random numbers.
SOURCE = stats.norm.ppf((np.arange(211) + 0.5) / 211)
TARGET = stats.norm(0.5).ppf((np.arange(2000) + 0.5) / 2000)
WEIGHTS, TARGET_WEIGHTS = (np.exp(x / 2 - 1 / 8) for x in (SOURCE, TARGET))
LOSS = 1 + np.arange(211) * 37 % 211 / 211


def width(*arguments, **options):
    return np.ptp(diagnose(*arguments, **options).interval)


def reading(*arguments, **options):
    return " ".join(diagnose(*arguments, **options).reading)


def test_the_unreached_share_is_that_of_the_heavier_target_rows():
    found = diagnose(LOSS, WEIGHTS, target_weights=TARGET_WEIGHTS)
    assert found.unreached_share == np.mean(SOURCE.max() < TARGET)
    assert "unreached share of the target" in repr(found)
    assert diagnose(LOSS, WEIGHTS).unreached_share is None


@pytest.mark.parametrize("rounded", ["weights", "target_weights"])
def test_tied_weights_stay_tied_in_float32(rounded):
    exact = {
        "weights": np.where(SOURCE > 0.52, 5 / 3, 5 / 7),
        "target_weights": np.tile([5 / 3, 5 / 7], 1000),
    }
    found = diagnose(LOSS, **exact | {rounded: exact[rounded].astype(np.float32)})
    assert found.unreached_share == 0
    assert found.interval == pytest.approx(diagnose(LOSS, **exact).interval, rel=1e-5)


def test_the_order_of_grouped_rows_does_not_matter():
    rng = np.random.default_rng(0)
    groups = np.arange(200) // 4
    for _ in range(30):
        x, order = rng.normal(size=200).round(), rng.permutation(200)
        loss, weights = (x + rng.normal(size=200)) ** 2, np.exp(x / 2)
        first, second = (
            diagnose(loss[rows], weights[rows], groups=groups[rows], target_weights=TARGET_WEIGHTS)
            for rows in (slice(None), order)
        )
        assert first.interval == pytest.approx(second.interval, rel=1e-5)


def test_every_way_to_give_target_weights_agrees():
    found = diagnose(LOSS, WEIGHTS, target_weights=TARGET_WEIGHTS)
    assert diagnose(LOSS, SimpleNamespace(source=WEIGHTS, target=TARGET_WEIGHTS)) == found
    logs = diagnose(LOSS, np.log(WEIGHTS) + 900, target_weights=np.log(TARGET_WEIGHTS) + 900, log=1)
    assert logs.interval == pytest.approx(found.interval)
    assert diagnose(LOSS, SimpleNamespace(source=WEIGHTS, target=None)) == diagnose(LOSS, WEIGHTS)


def test_the_interval_grows_with_the_unreached_share_until_it_opens():
    targets = [[*TARGET_WEIGHTS, *[1.1 * WEIGHTS.max()] * more] for more in (0, 200, 800, 3000)]
    widths = [width(LOSS, WEIGHTS, target_weights=target) for target in targets]
    assert widths[0] < widths[1] < widths[2] < widths[3] == math.inf


def test_the_interval_grows_with_the_distance_of_the_unreached_rows_until_it_opens():
    loss = (SOURCE * (LOSS - 1)) ** 2
    found = [
        diagnose(loss, WEIGHTS, target_weights=[*TARGET_WEIGHTS, *[times * WEIGHTS.max()] * 40])
        for times in (1.1, 3, 1e9, math.inf)
    ]
    near, farther, far, never = (each.interval.high for each in found)
    assert near < farther < far == never == math.inf
    assert len({each.unreached_share for each in found}) == 1
    assert ["so far beyond" in " ".join(each.reading) for each in found] == [0, 0, 1, 1]


@pytest.mark.parametrize("groups", [None, np.arange(211) // 4])
def test_far_target_rows_open_only_the_limits_that_have_no_bound(groups):
    options = {"target_weights": [*TARGET_WEIGHTS, *[math.inf] * 40], "groups": groups}
    assert diagnose(LOSS - 1.5, WEIGHTS, **options).interval == (-math.inf, math.inf)
    low, high = diagnose(LOSS, WEIGHTS, **options).interval
    assert 0 < low < high == math.inf
    assert diagnose(LOSS, WEIGHTS, bounds=(0, 3), **options).interval.high < 2


def test_one_stray_among_very_many_target_rows_does_not_open_the_interval():
    target = np.append(np.tile(WEIGHTS, 500), math.inf)
    assert width(LOSS, WEIGHTS, target_weights=target) < 1


@pytest.mark.parametrize("share", [0.3, 0.9, 1])
def test_with_bounds_the_unreached_rows_may_have_any_loss(share):
    target = np.where(np.arange(2000) < 2000 * share, 99, TARGET_WEIGHTS[::-1])
    found = diagnose(LOSS, WEIGHTS, target_weights=target, bounds=(0, 3))
    assert 0 <= found.interval.low < (1 - share) * found.estimate + 1e-6
    assert (1 - share) * found.estimate + 3 * share - 1e-6 < found.interval.high <= 3


def test_weights_that_do_not_carry_the_sample_to_the_target_are_allowed_for():
    timid = {"weights": WEIGHTS**0.01, "target_weights": np.exp((TARGET + 0.5) / 2 - 1 / 8) ** 0.01}
    loss = np.minimum(SOURCE + 4, 5)
    risk = np.minimum(TARGET + 4.5, 5).mean()
    assert diagnose(loss, timid["weights"]).interval.high < risk
    assert diagnose(loss, **timid).interval.high > risk
    assert "do not match the target" in reading(loss, **timid)
    assert "do not match" not in reading(loss, WEIGHTS, target_weights=TARGET_WEIGHTS)


def test_few_target_rows_widen_the_interval():
    few = TARGET_WEIGHTS[50::100]
    assert width(LOSS, WEIGHTS, target_weights=few) > 2 * width(LOSS, WEIGHTS)
    assert "only 20 target rows" in reading(LOSS, WEIGHTS, target_weights=few)


def test_a_loss_that_climbs_with_the_weight_is_carried_on():
    options = {"weights": WEIGHTS, "target_weights": TARGET_WEIGHTS}
    loss, risk = np.exp(3 * SOURCE), np.exp(3 * TARGET).mean()
    assert diagnose(loss, **options).interval.high > risk
    assert "climbs steeply" in reading(loss, **options)
    assert "climbs steeply" not in reading(loss[::-1], **options)


@pytest.mark.parametrize(
    "form", [list, np.array, pd.Series, pd.Categorical, pl.Series, lambda g: [(x, 1) for x in g]]
)
def test_groups_give_the_interval_of_one_row_a_group(form):
    labels = [f"site {row % 23}" for row in range(211)]
    frame = pd.DataFrame({"weight": WEIGHTS, "term": WEIGHTS * LOSS}).groupby(labels).sum()
    expected = diagnose(frame.term / frame.weight, frame.weight)
    found = diagnose(LOSS, WEIGHTS, groups=form(labels))
    assert found.interval == pytest.approx(expected.interval)
    assert found.effective_sample_size == pytest.approx(expected.effective_sample_size)
    assert (found.groups, found.rows) == (23, 211)
    assert "independent" not in " ".join(found.reading)


def test_one_group_shows_no_spread():
    assert diagnose(LOSS, WEIGHTS, groups=[7] * 211).interval == (0, math.inf)


def test_a_group_of_no_weight_does_not_count():
    groups = np.arange(211) % 23
    padded = diagnose([5, *LOSS], [0, *WEIGHTS], groups=[99, *groups])
    assert padded.interval == diagnose(LOSS, WEIGHTS, groups=groups).interval
    assert padded.groups == 23
