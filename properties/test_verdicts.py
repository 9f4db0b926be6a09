"""The checks never fail the plain estimator, and the formulas hold on populations."""

import pytest
from hypothesis import example, given
from scipy import stats

from iwstats import Population, Problem, estimators
from iwstats.testing import check_skewness, check_unbiased, check_variance
from iwstats.testing.strategies import populations, problems, sample_sizes

import inconclusive
from suite import RATE, monte_carlo

FAR = stats.multivariate_normal([2.5, 2.5], 0.1)
PLANE = stats.multivariate_normal([0, 0], 0.8), stats.multivariate_normal([0, 0])
NO_RISK = Population(loss=[-2, -1, 1, 2], selection=[1, 2, 3, 400])
MOST_INCONCLUSIVE = 0.02
# The data sets that settle a skewness go as the square of this, and pass the limit of 2e8 near 30.
MOST_CANCELLATION = 15


def cancellation(population):
    """How many times larger than their sum the two tails' parts of the skewness are."""
    deviations = population.weights * population.loss - population.risk()
    cubes = population.probabilities * deviations**3
    typical = 0.5 * (population.probabilities @ deviations**2) ** 1.5
    return abs(cubes).sum() / max(abs(cubes.sum()), typical, 1e-300)


def outcomes_without_a_failure(problem, n, budget):
    verdicts = inconclusive.verdicts(problem, n, budget).values()
    assert not [verdict for verdict in verdicts if verdict.outcome == "fail"]
    return {verdict.outcome for verdict in verdicts}


@monte_carlo(examples=25)
@given(problem=problems(finite_moments=0), n=sample_sizes(1, 8))
@example(problem=Problem(FAR, FAR, theta=0.2), n=8)
@example(problem=Problem.paper(loss="zero_one", slope=1e5), n=8)
@example(problem=Problem(*PLANE, loss="zero_one", slope=1e4), n=8)
@example(problem=Problem(stats.pareto(2.5), stats.pareto(2.5)), n=4)
def test_the_plain_estimator_never_fails(budget, problem, n):
    outcomes_without_a_failure(problem, n, budget)


@pytest.mark.monte_carlo
def test_the_plain_estimator_is_seldom_inconclusive(budget, record_property):
    # Hypothesis draws near copies of an example, which are no independent trials. Most of them
    # share a loss and a dimension with the example before, so each such run counts once.
    runs = []

    @monte_carlo(examples=40)
    @given(problem=problems(), n=sample_sizes(1, 8))
    def count(problem, n):
        kind = problem.loss, problem.dimension
        if not runs or runs[-1][0] != kind:
            runs.append((kind, "inconclusive" in outcomes_without_a_failure(problem, n, budget)))

    count()
    unsettled = sum(is_unsettled for _, is_unsettled in runs)
    record_property("inconclusive problems", f"{unsettled} of {len(runs)}")
    assert unsettled <= stats.binom.isf(RATE, len(runs), MOST_INCONCLUSIVE)


@monte_carlo(examples=15)
@given(population=populations(), n=sample_sizes())
@example(population=NO_RISK, n=8)
def test_the_estimator_is_unbiased_on_a_population(budget, population, n):
    assert check_unbiased(estimators.weighted, population, n, rtol=0.01, **budget(population, n))


@monte_carlo(examples=15)
@given(population=populations(), n=sample_sizes())
@example(population=NO_RISK, n=8)
def test_variance_matches_the_formula_on_a_population(budget, population, n):
    assert check_variance(estimators.weighted, population, n, **budget(population, n))


@monte_carlo(examples=15)
@given(population=populations(), n=sample_sizes(1, 8))
@example(population=NO_RISK, n=8)
def test_skewness_matches_the_formula_on_a_population(budget, population, n):
    if cancellation(population) < MOST_CANCELLATION:
        assert check_skewness(estimators.weighted, population, n, **budget(population, n))
    else:
        options = {"max_repetitions": 10**7, **budget(population, n)}
        assert check_skewness(estimators.weighted, population, n, **options).outcome != "fail"


@pytest.mark.monte_carlo
@pytest.mark.parametrize("check", [check_unbiased, check_variance, check_skewness])
def test_the_same_checks_fail_without_the_weights(budget, check):
    assert check(estimators.unweighted, NO_RISK, 8, **budget(check)).outcome == "fail"
