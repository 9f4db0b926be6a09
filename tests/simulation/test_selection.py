from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

from iwstats import Problem, estimators, simulate_selection, theory
from iwstats.experiments import measures

from suite import SEED

pytestmark = pytest.mark.needs_jit

PAPER = Problem.paper()
RUNS = 100_000
MARGIN = measures.margin(RUNS, 1e-9)


def test_the_grid_has_its_risks_and_each_choice_its_regret():
    run = simulate_selection(PAPER, 4, 500, lambdas=[1, 0.3, -0.5])
    theta = PAPER.theta + np.array([1, 0.3, -0.5])
    assert run.risks == pytest.approx(theta**2 - 2 * theta / np.sqrt(np.pi) + 1)
    assert run.optimum == 0.3
    for value, risk in zip(run.lambdas, run.risks, strict=True):
        assert run.regret[run.chosen == value] == pytest.approx(risk - run.risks[1])
    assert set(run.chosen) == {1, 0.3, -0.5}
    assert len(run.body.chosen) == run.in_body.sum() == 500 - len(run.tail.regret)


@pytest.mark.monte_carlo
@pytest.mark.parametrize("loss", ["squared", "zero_one", "hinge", "logistic"])
def test_the_body_has_its_exact_share(loss):
    """False alarms: 1e-9 for each comparison, by Hoeffding's bound."""
    problem = Problem.paper(loss=loss)
    exact = theory.underestimation_probability(problem, 4)
    for estimator, is_right in ((estimators.weighted, True), (estimators.unweighted, False)):
        run = simulate_selection(problem, 4, RUNS, estimator, lambdas=[0], rng=SEED)
        assert (abs(run.in_body.mean() - exact) < MARGIN) == is_right


@pytest.mark.monte_carlo
def test_the_grid_agrees_with_least_squares():
    """False alarms: 2e-9 for each comparison, by the Dvoretzky-Kiefer-Wolfowitz bound."""
    exact, _, optimum = measures.choices(PAPER, 8, RUNS, np.random.default_rng(SEED))
    assert optimum == pytest.approx(1 / np.sqrt(np.pi) - PAPER.theta)
    for estimator, is_right in ((estimators.weighted, True), (estimators.unweighted, False)):
        run = simulate_selection(PAPER, 8, RUNS, estimator, rng=SEED + 1)
        rounded = np.clip(np.rint(exact * 25), -50, 50)
        assert (
            stats.ks_2samp(np.rint(run.chosen * 25), rounded).statistic < 2 * MARGIN
        ) == is_right


def test_ties_go_to_the_lambda_nearest_zero():
    run = simulate_selection(Problem.paper(loss="zero_one"), 3, 1000, lambdas=[2, -2, -1, 0.5, 1])
    assert set(run.chosen) == {0.5, -1}
    assert run.optimum == 0.5
    assert set(run.regret.round(9)) == {0, 0.5}


def test_a_user_s_estimator_and_any_workers_give_the_same_choices():
    def careless(loss, weights):
        weights *= loss
        return weights.mean()

    plane = Problem(stats.multivariate_normal([0, 0], 0.8), stats.multivariate_normal([0, 0]))
    options = {"lambdas": [-0.2, 0, 0.2], "rng": 5}
    ours = simulate_selection(plane, 500, 200, workers=1, **options)
    with ThreadPoolExecutor(3) as pool:
        theirs = simulate_selection(plane, 500, 200, careless, executor=pool, **options)
    assert np.array_equal(ours.chosen, theirs.chosen)
    assert np.array_equal(ours.in_body, theirs.in_body)
    assert ours.chosen.mean() > 0


def test_an_empty_part_prints_no_mean():
    text = repr(simulate_selection(Problem(stats.norm(), stats.norm(), theta=0), 2, 1))
    assert text.splitlines()[2].split() == ["body", "0.000", "none", "none"]
    assert "±" not in text


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lambdas": []}, "number of lambdas must be at least 1"),
        ({"lambdas": [0, np.nan]}, "lambdas must be a flat list of finite numbers"),
        ({"lambdas": [[0, 1]]}, "lambdas must be a flat list"),
        ({"n": 0}, "n must be at least 1"),
        ({"repetitions": 1e8}, "repetitions is limited"),
        ({"problem": Problem(stats.cauchy(), stats.cauchy()), "lambdas": [0]}, "infinite target"),
    ],
)
def test_bad_input_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        simulate_selection(**{"problem": PAPER, "n": 2, "repetitions": 10, **changes})


def test_a_best_lambda_at_the_end_of_the_grid_is_pointed_out():
    short, wide = (simulate_selection(PAPER, 2, 10, lambdas=[-1, 0, end]) for end in (0.1, 1))
    assert "end of the grid" in repr(short)
    assert "end of the grid" not in repr(wide)
