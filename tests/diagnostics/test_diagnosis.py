import dataclasses
import math
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from iwstats import diagnose, estimate_weights, estimators

# Quantiles in scrambled orders: a typical sample with no random numbers.
GRID = (np.arange(211) + 0.5) / 211
LOSS = stats.expon.ppf(GRID)[np.arange(211) * 37 % 211]
WEIGHTS = stats.lognorm(1, scale=math.exp(-0.5)).ppf(GRID)
ESTIMATED = SimpleNamespace(source=[1, 1], target=[1, 2])


def figures(found):
    tails = found.pareto_k, found.pareto_k_weighted_loss
    return [found.estimate, *found.interval, found.effective_sample_size, *tails, found.top_share]


def says(found, words):
    return words in " ".join(found.reading)


def test_the_figures_follow_their_definitions():
    found, terms = diagnose(LOSS, WEIGHTS), LOSS * WEIGHTS
    assert found.estimate == pytest.approx(np.average(LOSS, weights=WEIGHTS))
    assert found.plain_estimate == pytest.approx(terms.mean())
    assert found.effective_sample_size == pytest.approx(WEIGHTS.sum() ** 2 / (WEIGHTS**2).sum())
    assert found.pareto_k == pytest.approx(estimators.pareto_k(WEIGHTS))
    assert found.pareto_k_weighted_loss == pytest.approx(estimators.pareto_k(terms))
    assert found.top_share == pytest.approx(np.sort(terms)[-5:].sum() / terms.sum())
    assert found == diagnose(pd.Series(LOSS), list(WEIGHTS))


@pytest.mark.parametrize(
    ("weights", "log"),
    [(WEIGHTS * scale, False) for scale in (1e-300, 1.25, 1e307)]
    + [(np.log(WEIGHTS) + shift, True) for shift in (-2000, 0, 2000)],
)
def test_the_scale_of_the_weights_does_not_matter(weights, log):
    assert figures(diagnose(LOSS, weights, log=log)) == pytest.approx(
        figures(diagnose(LOSS, WEIGHTS)), rel=1e-9
    )


@pytest.mark.parametrize(("scale", "shift"), [(1e-300, 0), (1e307, -1e308), (1, -1e6)])
def test_the_interval_moves_with_the_losses(scale, shift):
    expected = np.multiply(diagnose(LOSS - 1, WEIGHTS).interval, scale) + shift
    found = diagnose((LOSS - 1) * scale + shift, WEIGHTS).interval
    assert found == pytest.approx(expected, rel=1e-9, abs=0)


def test_the_order_of_rows_does_not_matter():
    expected = figures(diagnose(LOSS, WEIGHTS))
    assert figures(diagnose(LOSS[::-1], WEIGHTS[::-1])) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("target_weights", [None, GRID**-1.4])
def test_rows_of_no_weight_change_only_the_plain_estimate(log, target_weights):
    heavy = GRID**-0.8
    weights, zero = (np.log(heavy), -math.inf) if log else (heavy, 0)
    options = {"log": log, "target_weights": target_weights}
    found = diagnose(LOSS, weights, **options)
    padded = diagnose([*LOSS, *[-1e300] * 1899], [*weights, *[zero] * 1899], **options)
    assert padded.plain_estimate == pytest.approx(found.plain_estimate / 10)
    assert dataclasses.replace(padded, plain_estimate=found.plain_estimate) == found
    assert says(padded, "tail of the weights is heavy")


def test_intervals_nest():
    levels = 0.5, 0.8, 0.95, 0.999, 1 - 1e-12
    found = [diagnose(LOSS, WEIGHTS, confidence=level) for level in levels]
    lows, highs = np.transpose([each.interval for each in found])
    assert (np.diff([*lows[::-1], found[0].estimate, *highs]) > 0).all()


@pytest.mark.parametrize("exact", [False, True])
def test_many_rows_give_the_normal_interval(exact):
    loss, weights = np.tile(LOSS + WEIGHTS, 1000), np.tile(WEIGHTS / WEIGHTS.mean(), 1000) * 1.00001
    centre = np.polyfit(weights, weights * loss, 1)[0] if exact else np.average(loss, None, weights)
    width = 2 * stats.norm.isf(0.025) * stats.sem(weights * (loss - centre))
    found = diagnose(loss, weights, exact_weights=exact)
    assert np.ptp(found.interval) == pytest.approx(width, rel=0.02)


@pytest.mark.parametrize("errors", [0, 1, 7, 40])
def test_bounded_unweighted_errors_get_the_clopper_pearson_interval(errors):
    found = diagnose(np.arange(40) < errors, np.ones(40), bounds=(0, 1))
    low, high = stats.binomtest(errors, 40).proportion_ci()
    assert found.interval == pytest.approx([low, high], abs=(high - low) / 100)


@pytest.mark.parametrize(
    ("loss", "weights", "low", "words"),
    [
        ([0] * 211, WEIGHTS, 0, "is the same"),
        ([0.3] * 211, WEIGHTS, 0, "is the same"),
        ([-0.3] * 211, WEIGHTS, -math.inf, "is the same"),
        ([1] * 30 + [2], [1] * 30 + [0], 0, "is the same"),
        ([2], [1], 0, "One or two rows"),
        ([1, 1.01], [1, 1], 0, "One or two rows"),
        (LOSS - 1, [1e9] + [1] * 210, -math.inf, "One or two rows"),
    ],
)
@pytest.mark.parametrize("exact", [False, True])
def test_a_degenerate_sample_is_never_certain(loss, weights, low, words, exact):
    found = diagnose(loss, weights, exact_weights=exact)
    assert found.interval == (low, math.inf)
    assert says(found, words)


def test_a_row_of_negligible_weight_does_not_make_a_sample_certain():
    found = diagnose([1] * 20 + [0], [1] * 20 + [1e-30])
    assert found.interval.low < 0.99
    assert found.interval.high > 1.01


def test_exact_weights_narrow_the_interval_where_the_loss_follows_the_weight():
    loss, weights = np.tile(WEIGHTS, 20), np.tile(WEIGHTS, 20)
    exact = diagnose(loss, weights, exact_weights=True)
    assert np.ptp(exact.interval) < 0.7 * np.ptp(diagnose(loss, weights).interval)
    logs = diagnose(loss, np.log(weights), exact_weights=True, log=True)
    assert logs.interval == pytest.approx(exact.interval)


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        (WEIGHTS / WEIGHTS.mean(), "rescaling"),
        (WEIGHTS * 3, "too far from 1"),
        (WEIGHTS / WEIGHTS.sum(), "around 1"),
        (WEIGHTS * 1e300, "around 1"),
    ],
)
def test_weights_that_cannot_be_exact_get_the_default_interval(weights, words):
    found = diagnose(LOSS, weights, exact_weights=True)
    assert found.interval == diagnose(LOSS, weights).interval
    assert says(found, words)


def test_the_reading_warns_and_never_reassures():
    independent, caveat = diagnose(GRID, 1 + GRID).reading
    assert "taken as independent" in independent
    assert "No figure here can vouch" in caveat
    heavy = diagnose(1 + GRID, GRID**-0.9)
    for words in ("worth only", "5 rows carry", "tail of the weights", "tail of weight * loss"):
        assert says(heavy, words)
    assert heavy.reading[-1] == caveat


@pytest.mark.parametrize(("rows", "threshold"), [(100, 0.5), (1000, 2 / 3), (100_000, 0.7)])
@pytest.mark.parametrize("shape", [0.3, 0.58, 0.69, 0.9])
def test_the_warning_on_k_uses_vehtaris_threshold(rows, threshold, shape):
    found = diagnose(np.arange(rows) % 7, ((np.arange(rows) + 0.5) / rows) ** -shape)
    assert says(found, "tail of the weights is heavy") == (found.pareto_k > threshold)


def test_a_heavy_tail_widens_and_then_opens_the_interval():
    light, heavy, heaviest = (diagnose(LOSS, GRID**-shape) for shape in (0.1, 0.6, 1.2))
    assert not says(light, "widened")
    assert says(heavy, "widened. Target rows, or bounds on the loss, could narrow it")
    assert heaviest.interval.high == math.inf
    assert says(heaviest, "left open")
    assert diagnose(LOSS, GRID**-1.2, bounds=(0, 9)).interval.high < 9


def test_rounding_in_equal_weights_is_no_heavy_tail():
    found = diagnose(LOSS, 1 + 1e-12 / GRID)
    assert found.interval == pytest.approx(diagnose(LOSS, np.ones(211)).interval)


def test_the_rows_that_carry_the_estimate_are_named():
    found = diagnose([9, 1, 0, 5, 5, 1, 2, 1], [0, 1, 9, 1, 1, 7, 1, 1])
    assert found.top_rows == (5, 3, 4, 6, 1)
    assert "their positions, from 0 5, 3, 4, 6, 1" in " ".join(repr(found).split())
    assert "their lines 15, 13, 14, 16, 11" in " ".join(found.text(range(10, 18)).split())
    assert diagnose([0, 3, 0], [1, 1, 1]).top_rows == (1,)


def test_the_frame_has_the_figures():
    found = diagnose(LOSS, WEIGHTS)
    [row] = found.to_frame().to_dict("records")
    assert (row["estimate"], row["low"], row["high"]) == (found.estimate, *found.interval)
    assert row["top_rows"] == found.top_rows


@pytest.mark.parametrize("name", ["weights", "groups"])
def test_indexes_that_differ_are_refused(name):
    loss = pd.Series([0.1, 2.0] * 20)
    given = {"weights": pd.Series([1.0, 9.0] * 20), "groups": pd.Series(range(40))}
    assert diagnose(loss, **given).estimate == pytest.approx(1.81)
    with pytest.raises(ValueError, match="different indexes"):
        diagnose(loss, **given | {name: given[name][::-1]})


def test_estimated_weights_remember_their_index():
    x = pd.DataFrame({"x": GRID}, index=np.arange(211)[::-1])
    weights = estimate_weights(x, x + 0.1)
    assert diagnose(pd.Series(LOSS, x.index), weights).unreached_share > 0
    with pytest.raises(ValueError, match="different indexes"):
        diagnose(pd.Series(LOSS), weights)


def test_what_does_not_exist_is_printed_as_undefined():
    text = " ".join(repr(diagnose([0] * 5, [1, 2, 3, 4, 5])).split())
    assert "largest rows undefined" in text
    assert "k of the weights is undefined: a tail fit needs at least 25 rows" in text


def test_close_limits_are_printed_apart():
    low, high = str(diagnose(LOSS + 1e6, WEIGHTS).interval).split(" to ")
    assert float(low) < float(high)


@pytest.mark.parametrize(
    ("loss", "weights", "options", "words"),
    [
        ([1, 2], [[1], [2]], {}, "shape"),
        ([[1, 2]], [[1, 2]], {}, "one value for each row"),
        ([], [], {}, "empty"),
        ([1, math.nan], [1, 1], {}, "row 1"),
        ([1, 2], [1, -1], {}, "row 1"),
        ([1, 2], [0, 0], {}, "all zero"),
        ([1, 2], [1, 1], {"confidence": 95}, "confidence must be under 1"),
        ([1, 2], [1, 1], {"confidence": 0.05}, "confidence must be at least 0.5"),
        ([1, 2], [1, 1], {"bounds": (0, 1)}, "row 1 is 2"),
        ([1, 2], [1, 1], {"bounds": (3, 0)}, "lower one first"),
        ([1, 2], [1, 1], {"bounds": 3}, "two numbers"),
        ([1, 2], [1, 1], {"groups": [1]}, "one label for each of the 2 rows"),
        ([1, 2], [1, 1], {"groups": ["a", None]}, "no label in row 1"),
        ([1, 2], [1, 1], {"groups": np.array([math.nan, 1])}, "no label in row 0"),
        ([1, 2], [1, 1], {"groups": [[1], [2]]}, "labels such as numbers or text"),
        ([1, 2], [1, 1], {"target_weights": []}, "target_weights is empty"),
        ([1, 2], [1, 1], {"target_weights": [1, -1]}, "target_weights must be at least 0"),
        ([1, 2], [1, 1], {"target_weights": [math.nan], "log": True}, "must be a number"),
        ([1, 2], ESTIMATED, {"target_weights": [1]}, "leave out target_weights"),
        ([1, 2], ESTIMATED, {"log": True}, "not logarithms"),
    ],
)
def test_bad_input_is_named(loss, weights, options, words):
    with pytest.raises(ValueError, match=words):
        diagnose(loss, weights, **options)
