import math
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from iwstats import Population, Problem, testing
from iwstats.testing import check_coverage

PAPER = Problem.paper()
RISK = PAPER.risk()


def normal(loss, weights, axis=-1):
    terms = loss * weights
    margin = 1.96 * terms.std(axis, ddof=1) / math.sqrt(terms.shape[axis])
    return terms.mean(axis) - margin, terms.mean(axis) + margin


def covering(share):
    """An interval that covers exactly this share: the weight rises with |x|, whose law is known."""
    x = PAPER.source.ppf(0.5 + share / 2)
    largest = PAPER.target.pdf(x) / PAPER.source.pdf(x)

    def interval(loss, weights, axis=-1):
        return -math.inf, np.where(weights[..., 0] < largest, math.inf, 0.0)

    return interval


@pytest.mark.monte_carlo
def test_the_normal_interval_fails_in_the_papers_setting(budget):
    verdict = check_coverage(normal, PAPER, 32, **budget("normal"))
    assert verdict.outcome == "fail"
    assert verdict.interval[0] < 0.85 < verdict.interval[1] < 0.95
    assert "below the risk" in verdict.reason


@pytest.mark.monte_carlo
@pytest.mark.parametrize("confidence", [0.5, 0.95, 0.999])
def test_the_stated_coverage_passes_and_a_shortfall_of_atol_fails(confidence, budget):
    for share, outcome in ((confidence, "pass"), (confidence - 0.01, "fail")):
        verdict = check_coverage(covering(share), PAPER, 2, confidence=confidence, **budget(share))
        assert verdict.outcome == outcome


@pytest.mark.monte_carlo
@pytest.mark.parametrize(("share", "error"), [(0.9, "fail"), (0.88, "pass")])
def test_errors_are_no_more_frequent_than_stated(share, error, budget):
    options = {"confidence": 0.9, "atol": 0.02, "false_alarm": 0.2, "miss": 0.2, "workers": 1}
    seed, runs = budget(share)["rng"], 60
    verdicts = [
        check_coverage(covering(share), PAPER, 32, rng=seed + run, **options) for run in range(runs)
    ]
    assert sum(v.outcome == error for v in verdicts) <= stats.binom.isf(1e-8, runs, 0.2)


def test_a_function_of_one_data_set_gets_the_verdict_of_its_batched_form():
    batched = check_coverage(normal, PAPER, 32)
    with ThreadPoolExecutor(2) as pool:
        scalar = check_coverage(lambda a, b: normal(a, b), PAPER, 32, executor=pool)
    assert scalar.outcome == batched.outcome == "fail"


def test_the_replay_line_gives_the_verdict_again():
    verdict = check_coverage(normal, PAPER, 8, confidence=Fraction(9, 10), rng=None)
    names = {"testing": testing, "normal": normal, "Problem": Problem, "stats": stats}
    assert eval(verdict.replay, names) == verdict


def test_an_interval_may_keep_a_buffer_of_one_block():
    buffer = np.empty(2**15)

    def interval(loss, weights, axis=-1):
        terms = np.multiply(loss, weights, out=buffer[: loss.size].reshape(loss.shape))
        return terms.mean(axis) - 1, terms.mean(axis) + 1

    assert check_coverage(interval, PAPER, 20_000, confidence=0.5)


def test_an_interval_gets_the_data_that_it_asks_for_from_a_population():
    x = np.linspace(0, 1, 50)[:, None]
    population = Population(x[:, 0], 1 + x[:, 0], x=x)

    def interval(loss, weights, x_target):
        assert x_target.shape == (400, 1)
        return x_target.mean() - 0.1, x_target.mean() + 0.1

    assert check_coverage(interval, population, 4, n_target=400)


def test_an_open_interval_covers():
    assert check_coverage(lambda loss, weights: (-math.inf, math.inf), PAPER, 2).observed == 1


def test_reversed_limits_are_named():
    verdict = check_coverage(lambda loss, weights: (RISK + 1, RISK - 1), PAPER, 2)
    assert verdict.outcome == "fail"
    assert "low limit is above" in verdict.reason


def test_a_limit_of_nan_fails():
    verdict = check_coverage(lambda loss, weights: (0, math.nan), PAPER, 2)
    assert verdict.outcome == "fail"
    assert "nan" in verdict.reason


def test_too_few_data_sets_are_inconclusive():
    assert check_coverage(covering(0.95), PAPER, 2, max_repetitions=1500).outcome == "inconclusive"


@pytest.mark.parametrize(
    "interval",
    [
        lambda loss, weights: 0.5,
        lambda loss, weights: None,
        lambda loss, weights: (0.0, None),
        lambda loss, weights: (0.0, 0.5, 1.0),
        lambda loss, weights: (loss, weights),
        lambda loss, weights, axis: (loss.min(), loss.max()),
        lambda loss, weights, axis: np.stack(normal(loss, weights), axis=-1),
    ],
)
def test_an_interval_of_the_wrong_shape_is_refused_in_one_line(interval):
    with pytest.raises(ValueError, match=r"^interval must return \(low, high\)[^\n]*$"):
        check_coverage(interval, PAPER, 4)


@pytest.mark.parametrize("option", [{"confidence": 95}, {"atol": 0}, {"n_target": 0}])
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        check_coverage(normal, PAPER, 4, **option)
