import numpy as np
import pytest
from scipy import stats

from iwstats import Problem, estimators
from iwstats.testing import check_equivalent

import twins

pytestmark = pytest.mark.needs_jit

PAPER = Problem.paper()
NAMES = ["weighted", "unweighted", "self_normalized", "truncated", "control_variate"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("n", [2, 8, 50])
def test_rounding_is_no_difference(name, n):
    def twin(loss, weights, axis):
        return getattr(twins, name)(loss[:, ::-1], weights[:, ::-1])

    verdict = check_equivalent(twin, getattr(estimators, name), PAPER, n, share=1e-3)
    assert verdict
    assert verdict.repetitions == 13_809


@pytest.mark.monte_carlo
@pytest.mark.parametrize("name", ["weighted", "self_normalized", "truncated"])
@pytest.mark.parametrize("problem", [PAPER, Problem.paper(source=stats.norm(0.1, 1))])
def test_clipping_at_a_million_is_shown_on_a_small_data_set(name, problem, budget):
    old = getattr(estimators, name)

    def new(loss, weights, axis=-1):
        return old(loss, np.minimum(weights, 1e6))

    verdict = check_equivalent(new, old, problem, 64, **budget(name, problem))
    assert verdict.outcome == "fail"
    assert len(verdict.loss) <= 2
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
