import numpy as np
import pytest
from scipy import stats

from iwstats import Problem, estimators
from iwstats._engine.calling import Estimator
from iwstats.testing import check_equivalent

import twins

pytestmark = pytest.mark.needs_jit

PAPER = Problem.paper()
NAMES = ["weighted", "unweighted", "self_normalized", "truncated", "control_variate"]


def control_variate(loss, weights):
    """The twin leaves the terms uncentred, which costs it most digits on two close weights."""
    terms = loss * weights
    x, y = (column - column.mean(-1, keepdims=True) for column in (weights, terms))
    return terms.mean(-1) - np.vecdot(x, y) / np.vecdot(x, x) * (weights.mean(-1) - 1)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("n", [2, 8, 50])
def test_rounding_is_no_difference(name, n):
    def twin(loss, weights, axis):
        function = control_variate if name == "control_variate" else getattr(twins, name)
        return function(loss[:, ::-1], weights[:, ::-1])

    verdict = check_equivalent(twin, getattr(estimators, name), PAPER, n, share=1e-3)
    assert verdict
    assert verdict.repetitions == 13_809


@pytest.mark.parametrize(("value", "is_change"), [(0.7, False), (0.700001, True)])
def test_rounding_that_close_weights_amplify_is_no_difference(value, is_change):
    def slope(loss, weights):
        return (0.7 * weights[1] - 0.7 * weights[0]) / (weights[1] - weights[0])

    data = np.ones(2), np.array([0.76, 0.76 + 1e-8])
    assert differ(slope(*data), value, *data)
    search = _FirstDifference((Estimator(slope), Estimator(lambda *data: value)), RTOL)
    assert search.shows(*data) == is_change


def test_an_estimators_own_randomness_is_a_difference():
    random = np.random.default_rng()

    def noisy(loss, weights, axis):
        return twins.weighted(loss, weights) + random.random(len(loss))

    assert check_equivalent(noisy, estimators.weighted, PAPER, 4).outcome == "fail"


@pytest.mark.monte_carlo
@pytest.mark.parametrize("name", ["weighted", "self_normalized", "truncated"])
@pytest.mark.parametrize("problem", [PAPER, Problem.paper(source=stats.norm(0.1, 1))])
def test_clipping_at_a_million_is_shown_on_a_small_data_set(name, problem, budget):
    old = getattr(estimators, name)

    def new(loss, weights, axis=-1):
        return old(loss, np.minimum(weights, 1e6))

    verdict = check_equivalent(new, old, problem, 64, **budget(name, problem))
    assert verdict.outcome == "fail"
    # No row can go. The plain estimator's differences all have one sign, so it needs one row.
    assert name != "weighted" or len(verdict.loss) == 1
    for row in range(len(verdict.loss)):
        fewer = np.delete([verdict.loss, verdict.weights], row, axis=1)
        assert not fewer.size or not differ(new(*fewer), old(*fewer), *fewer)
    assert verdict.observed == new(verdict.loss, verdict.weights) != verdict.expected
    assert verdict.expected == old(verdict.loss, verdict.weights)


def test_a_difference_that_needs_a_batch_is_named():
    def leaky(loss, weights, axis):
        return (loss * weights).sum(axis) / weights.sum()

    verdict = check_equivalent(leaky, estimators.self_normalized, PAPER, 4)
    assert verdict.outcome == "fail"
    assert "within a batch" in verdict.reason


def test_too_few_data_sets_are_inconclusive():
    verdict = check_equivalent(*[estimators.weighted] * 2, PAPER, 4, max_repetitions=5000)
    assert verdict.outcome == "inconclusive"
