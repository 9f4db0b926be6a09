import numpy as np
import pytest
from scipy import special, stats

from iwstats import Problem, estimators
from iwstats.testing import check_distribution

pytestmark = pytest.mark.monte_carlo

HEAVY = Problem.paper(source=stats.norm(0, 0.5))
COIN = Problem.paper(source=stats.norm(), loss="zero_one")
PLANE = Problem(stats.multivariate_normal([0, 0], 0.8), stats.multivariate_normal([0.2, 0]))


def times(factor):
    return lambda loss, weights, axis: factor * (loss * weights).mean(axis)


@pytest.mark.parametrize(
    ("problem", "reference"), [(HEAVY, None), (HEAVY, estimators.weighted), (PLANE, None)]
)
def test_it_needs_no_variance_and_catches_a_scale_fault(problem, reference, budget):
    options = {"reference": reference, "atol": 0.02}
    assert check_distribution(times(1), problem, 4, **options, **budget(1))
    verdict = check_distribution(times(1.05), problem, 4, **options, **budget(2))
    assert verdict.outcome == "fail"
    assert "too low" in verdict.reason
    assert 0 < verdict.interval[0] < verdict.observed < verdict.interval[1]


def test_equal_laws_pass_although_the_estimates_differ(budget):
    first, last = (lambda loss, weights, axis, i=i: loss[:, i] for i in (0, -1))
    assert check_distribution(first, HEAVY, 2, reference=last, atol=0.02, **budget())


@pytest.mark.parametrize("factor", [1, 1 + 1e-14, 1 - 1e-14])
def test_atoms_match_however_they_are_rounded(factor, budget):
    def binomial(chance):
        return lambda t: stats.binom.cdf(np.floor(3 * t), 3, chance)

    options = {"atol": 0.02, **budget(factor)}
    assert check_distribution(times(factor), COIN, 3, reference=binomial(0.25), **options)
    wrong = check_distribution(times(factor), COIN, 3, reference=binomial(0.27), **options)
    assert wrong.outcome == "fail"


@pytest.mark.parametrize("reference", [stats.norm(), special.ndtr, stats.norm.cdf])
def test_a_cdf_may_take_any_usual_form(reference, budget):
    def shift(loss, weights, axis):
        return np.log(weights[:, 0]) + 0.5

    problem = Problem(stats.norm(0, 1), stats.norm(1, 1))
    assert check_distribution(shift, problem, 1, reference=reference, atol=0.03, **budget())


def test_a_spent_budget_is_inconclusive(budget):
    verdict = check_distribution(times(1), HEAVY, 2, max_repetitions=5000, **budget())
    assert verdict.outcome == "inconclusive"


@pytest.mark.parametrize("reference", [3, stats.norm().pdf, lambda t: 0.5])
def test_what_is_no_cdf_is_refused(reference):
    with pytest.raises(ValueError, match="reference must"):
        check_distribution(times(1), HEAVY, 2, reference=reference)
