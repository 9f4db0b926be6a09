import numpy as np
import pytest
from scipy import stats

from iwstats import Population, Problem, estimators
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
        return function(loss[..., ::-1], weights[..., ::-1])

    verdict = check_equivalent(twin, getattr(estimators, name), PAPER, n, share=1e-3)
    assert verdict
    assert verdict.repetitions == 13_809


def test_an_estimators_own_randomness_is_a_difference():
    random = np.random.default_rng()

    def noisy(loss, weights, axis):
        return twins.weighted(loss, weights) + random.random(loss.shape[:-1])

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
    assert len(verdict.loss) <= 8
    assert verdict.observed == new(verdict.loss, verdict.weights) != verdict.expected
    assert verdict.expected == old(verdict.loss, verdict.weights)


def test_a_difference_that_needs_a_batch_is_named():
    def leaky(loss, weights, axis):
        return (loss * weights).sum(axis) / weights.sum()

    verdict = check_equivalent(leaky, estimators.self_normalized, PAPER, 4)
    assert verdict.outcome == "fail"
    assert "in a batch" in verdict.reason


def test_too_few_data_sets_are_inconclusive():
    verdict = check_equivalent(*[estimators.weighted] * 2, PAPER, 4, max_repetitions=5000)
    assert verdict.outcome == "inconclusive"


@pytest.mark.parametrize(("value", "outcome"), [(0.7, "pass"), (0.700001, "fail")])
def test_rounding_that_close_weights_amplify_is_no_difference(value, outcome):
    def slope(loss, weights):
        rise = weights.max() - weights.min()
        return (0.7 * weights.max() - 0.7 * weights.min()) / rise if rise else value

    close = Population(loss=[1, 1], selection=[1, 1 + 1e-8])
    verdict = check_equivalent(slope, lambda loss, weights: value, close, 2, share=0.05)
    assert verdict.outcome == outcome


def test_terms_that_cancel_leave_no_difference():
    cancelling = Population(loss=[0.1, 0.2, -0.3], selection=[1, 1, 1])

    def backwards(loss, weights, axis=-1):
        return (loss * weights)[..., ::-1].cumsum(axis)[..., -1] / loss.shape[axis]

    assert check_equivalent(backwards, estimators.weighted, cancelling, 3, share=0.01)


@pytest.mark.monte_carlo
def test_a_bounded_estimator_gets_no_allowance_from_huge_weights(budget):
    def zeroed(loss, weights, axis=-1):
        return twins.self_normalized(loss, weights) * (weights.max(axis) < 1e15)

    heavy = Problem.paper(source=stats.norm(0, 0.72))
    verdict = check_equivalent(zeroed, estimators.self_normalized, heavy, 4, **budget(heavy))
    assert (verdict.outcome, verdict.observed) == ("fail", 0)
