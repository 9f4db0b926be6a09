import numpy as np
import pytest
from scipy import stats

from iwstats import Population, Problem, estimators, testing

HINGE = Problem.paper(loss="hinge")


def plain(loss, weights, axis=-1):
    return np.mean(loss * weights, axis)


def outcomes(result):
    return {case.check: verdict.outcome for case, verdict in result.results}


def test_given_sizes_replace_the_range_and_large_ones_skip_the_skewness():
    result = testing.check_battery(estimators.weighted, HINGE, [3, 3, 50], max_repetitions=1)
    cases = [case for case, _ in result.results]
    assert {case.n for case in cases} == {3, 50}
    assert [case.n for case in cases if case.check == "skewness"] == [3]


# Each battery takes one share of the budget, so its false-alarm rate is 1e-8.
@pytest.mark.monte_carlo
def test_a_right_estimator_passes_the_whole_battery(budget):
    steps = []
    result = testing.check_battery(plain, progress=steps.append, **budget("battery"))
    assert result
    assert sum(steps) == len(result.results)
    assert {verdict.outcome for _, verdict in result.results} == {"pass", "undefined"}


@pytest.mark.monte_carlo
def test_the_rate_is_split_over_the_checks(budget):
    share = budget("split")
    heavy = Problem.paper(source=stats.norm(0, 0.6))
    result = testing.check_battery(estimators.weighted, heavy, [2], **share)
    assert result.reason == "3 pass, 2 undefined"
    assert all(f"false_alarm={share['false_alarm'] / 5}," in v.replay for _, v in result.results)
    assert f"at most {share['false_alarm']:g}" in str(result)


@pytest.mark.monte_carlo
def test_a_fault_in_the_far_tail_fails_with_its_replay(budget):
    def clipped(loss, weights, axis=-1):
        return plain(loss, np.minimum(weights, 1e8), axis)

    result = testing.check_battery(clipped, Problem.paper(), [4], **budget("clipped"))
    assert (result.outcome, outcomes(result)["equivalence"]) == ("fail", "fail")
    assert "testing.check_equivalent(clipped, estimators.weighted, Problem(" in str(result)


@pytest.mark.monte_carlo
def test_a_spent_budget_is_no_pass(budget):
    result = testing.check_battery(plain, HINGE, [2], max_repetitions=100, **budget("spent"))
    assert result.outcome == "inconclusive"
    assert not result


@pytest.mark.monte_carlo
def test_a_population_with_a_risk_of_zero_tells_right_from_wrong(budget):
    population = Population(loss=[-3, -1, 0, 1, 3], selection=[1, 2, 3, 4, 5])
    assert testing.check_battery(plain, population, [3], **budget("right")).reason == "5 pass"
    wrong = testing.check_battery(estimators.unweighted, population, [3], **budget("wrong"))
    assert set(outcomes(wrong).values()) == {"fail"}


@pytest.mark.monte_carlo
@pytest.mark.parametrize("rows", [128, 1024, 65_536])
def test_a_mean_of_minibatch_means_fails(rows, budget):
    def by_minibatch(loss, weights, axis=-1):
        parts = np.split(loss * weights, range(rows, loss.shape[-1], rows), axis)
        return np.mean([part.mean(axis) for part in parts], axis=0)

    options = {"max_repetitions": 2000, **budget(rows)}
    result = testing.check_battery(by_minibatch, HINGE, **options)
    assert min(case.n for case, verdict in result.results if verdict.outcome == "fail") > rows
