"""Data whose sums overflow, underflow or cancel, against exact rational arithmetic."""

import math
from decimal import Decimal
from fractions import Fraction
from unittest import mock

import numpy as np
import pytest

from iwstats import estimators
from iwstats.estimators import closed_form
from iwstats.estimators.table import OURS

LARGEST = np.finfo(float).max
LOSS, WEIGHTS = np.array([3.0, -1.0, 7.0, 2.0, 5.0]), np.array([2.0, 3.0, 32.0, 0.0, 1.0])
NAMES = ["weighted", "unweighted", "self_normalized", "truncated", "control_variate"]
each_name = pytest.mark.parametrize("name", [*NAMES, "effective_sample_size"])

CASES = {
    "huge weights": (LOSS / 8, WEIGHTS / 32 * LARGEST),
    "huge losses": (LOSS / 7 * LARGEST, WEIGHTS / 16),
    "huge negative losses": (-abs(LOSS) / 7 * LARGEST, WEIGHTS / 16),
    "the result overflows": (LOSS * 1e200, WEIGHTS * 1e200),
    "squares overflow": (LOSS, WEIGHTS * 1e160),
    "squares underflow": (LOSS, WEIGHTS * 1e-160),
    "tiny weights": (LOSS, WEIGHTS * 1e-300),
    "subnormal weights": (LOSS * 1e300, WEIGHTS * 5e-324),
    "products are subnormal": (LOSS * 2.0**-570, WEIGHTS * 2.0**-500 / 3),
    "products vanish": (LOSS * 1e-200, WEIGHTS * 1e-200),
    "products vanish around a loss of 0": ((LOSS - 7) * 1e-200, WEIGHTS * 1e-200),
    "one weight dwarfs the rest": ([1, 2, 0], [1, 3, 1e200]),
    "one weight dwarfs the rest, and has a loss": ([1, 7, 2], [1, 1e100, 3]),
    "one weight dwarfs huge ones": ([1e9, 2e9, 0], [1e300, 3e300, LARGEST]),
    "one weight dwarfs huge losses": ([1e200, 2e200, 7e200], [1, 3, 1e200]),
    "a middling weight dwarfs one loss": ([5, 1e300, 3], [1e-30, 2e-30, 1e-10]),
    "the only loss has a tiny weight": ([0, 1e300, 0], [1e300, 1e-100, 1]),
    "equal huge weights": ([0.5, 0.25, 1], [LARGEST] * 3),
    "equal weights whose mean rounds": (np.arange(7) / 8, [LARGEST / 1.1] * 7),
    "more of them": (np.arange(13) / 16, [LARGEST / 1.7] * 13),
    "equal tiny weights": ([1e-10, 2e-10, 4e-10], [1e-290] * 3),
    "weights differ in the last bit": ([1, 2, 4], [1, 1, 1 + 2.0**-52]),
    "as do those of huge losses": ([1e308, 5e307, -1e308], [1, 1, 1 + 2.0**-52]),
    "and do so far from 1": ([1, 2, 4], [3, 3, 3 + 2.0**-51]),
    "products vanish before a loss of 0": ([1e-305, 3e-305, 0], [1e-25, 2e-25, 7e-25]),
    "products vanish at modest weights": ((LOSS - 7) * 1e-305, WEIGHTS * 1e-25),
    "one huge row": ([0.5], [LARGEST]),
}
LOG_CASES = {
    "above the floats": (LOSS * 1e-300, [1000, 1001, 1004, -math.inf, 999]),
    "under the floats": (LOSS * 1e300, [-1000, -1001, -996, -math.inf, -999]),
    "subnormal": (LOSS * 1e300, [-740, -741, -736, -math.inf, -739]),
    "one weight dwarfs the rest": ([1, 7, 2], [0, 1000, 1]),
    "far above": (LOSS, [2000, 2001, 2004, -math.inf, 1999]),
    "far under": (LOSS, [-2000, -2001, -1996, -math.inf, -1999]),
    "the only loss has a tiny weight": ([0, 1e300, 0], [0, -800, 1]),
}


def exact(name, loss, weights):
    loss, w = (np.array(list(map(Fraction, x))) for x in (loss, weights))
    centred = w - w.mean()
    slope = centred @ (w * loss) / (centred @ centred or 1)
    value = {
        "weighted": (w * loss).mean(),
        "unweighted": loss.mean(),
        "self_normalized": w @ loss / w.sum(),
        "truncated": (np.minimum(w, Fraction(math.sqrt(len(w))) * w.mean()) * loss).mean(),
        "control_variate": (w * loss).mean() - slope * (w.mean() - 1),
        "effective_sample_size": w.sum() ** 2 / (w @ w),
    }[name]
    return float(Decimal(value.numerator) / value.denominator)


def call(name, loss, weights, **options):
    arguments = (loss, weights) if name in NAMES else (weights,)
    return getattr(estimators, name)(*arguments, **options)


@each_name
def test_extreme_data_give_the_exact_result(name):
    found = {case: call(name, *data) for case, data in CASES.items()}
    expected = {case: exact(name, *data) for case, data in CASES.items()}
    assert found == pytest.approx(expected, rel=1e-12, abs=1e-322)


@each_name
def test_extreme_log_weights_give_the_exact_result(name):
    found = {case: call(name, *data, log=True) for case, data in LOG_CASES.items()}
    expected = {
        case: exact(name, loss, [Decimal(log).exp() for log in logs])
        for case, (loss, logs) in LOG_CASES.items()
    }
    assert found == pytest.approx(expected, rel=1e-11, abs=0)


@pytest.mark.parametrize("scale", [5e-324, 1e-300, 1e-160, 1e160, 1e300, LARGEST / 4])
def test_scale_free_results_hold_over_all_the_floats(scale):
    weights = scale * np.array([1, 1, 4])
    assert estimators.self_normalized([0, 0, 6], weights) == pytest.approx(4, rel=1e-14)
    assert estimators.effective_sample_size(weights) == pytest.approx(2, rel=1e-14)


@pytest.mark.parametrize("log", [1e5, 1e18, LARGEST])
def test_log_weights_may_be_any_float(log):
    assert estimators.weighted([1, 2], [log, 0], log=True) == math.inf
    assert estimators.weighted([-1, 2], [log, 0], log=True) == -math.inf
    assert estimators.weighted([1, 2], [-log, 0], log=True) == 1
    assert estimators.self_normalized([1, 2], [log, -log], log=True) == 1
    assert estimators.self_normalized([1, 2, 6], [log, log, -log], log=True) == 1.5


@pytest.mark.parametrize("log", [1e6, 1e12, 1e15, -1e15])
def test_a_huge_shift_of_log_weights_costs_no_digits(log):
    # The last row is too light for a float, which sends the data set to the wide numbers.
    found = estimators.self_normalized([0, 1, 5], [log, log - 1, log - 5000], log=True)
    assert found == pytest.approx(1 / (1 + math.e), rel=1e-14, abs=0)


@each_name
def test_an_extreme_data_set_leaves_its_neighbours_alone(name):
    rows = [(LOSS, WEIGHTS), CASES["huge losses"], (LOSS + 1, WEIGHTS), CASES["huge weights"]]
    loss, weights = map(np.array, zip(*rows, strict=True))
    assert call(name, loss, weights).tolist() == [call(name, *row) for row in rows]
    logs = np.array([LOSS, LOG_CASES["the only loss has a tiny weight"][1] + [0, 0], -LOSS])
    loss = np.array([LOSS, [0, 1e300, 0, 0, 0], LOSS])
    alone = [call(name, *row, log=True) for row in zip(loss, logs, strict=True)]
    assert call(name, loss, logs, log=True).tolist() == alone


@each_name
def test_log_weights_too_long_to_copy_give_the_same_result(name):
    logs = np.array([0.5, 1, 3, -math.inf, -1])
    expected = exact(name, LOSS, np.exp(logs))
    with (
        mock.patch.object(closed_form, "_LONGEST_COPY", len(logs) - 1),
        mock.patch.object(closed_form, "from_logs", side_effect=AssertionError("copied")),
    ):
        assert call(name, LOSS, logs, log=True) == pytest.approx(expected, rel=1e-13)


def test_log_weights_that_round_to_one_weight_are_equal():
    found = estimators.control_variate([LARGEST, -LARGEST / 2], [1e-30, 0], log=True)
    assert found == pytest.approx(LARGEST / 4)


def test_trouble_in_the_first_of_several_blocks_is_noticed():
    loss, weights = np.zeros(10_001), np.full(10_001, 1e-200)
    loss[0] = 1e-200
    assert estimators.self_normalized(loss, weights) * len(loss) / 1e-200 == pytest.approx(1)
    weights[0] = -1e-200
    with pytest.raises(ValueError, match="row 0 is -1e-200"):
        estimators.weighted(loss, weights)


@pytest.mark.parametrize("name", [name for name in OURS if OURS[name].kernel])
@pytest.mark.parametrize("repeats", [1, 5])
def test_the_pipelines_kernels_equal_the_public_functions(name, repeats):
    growth = np.linspace(0.5, 1, 5 * repeats)
    rows = (LOSS, WEIGHTS), CASES["huge weights"], CASES["huge losses"]
    loss, weights = (np.tile(part, repeats) * growth for part in zip(*rows, strict=True))
    out = np.empty(len(rows))
    OURS[name].kernel(loss, weights, out)
    assert out.tolist() == OURS[name].function(loss, weights).tolist()


def test_a_kernel_marks_a_data_set_without_weight():
    out = np.zeros(2)
    OURS["self_normalized"].kernel(np.ones((2, 1)), np.array([[0.0], [2.0]]), out)
    np.testing.assert_equal(out, [math.nan, 1])
