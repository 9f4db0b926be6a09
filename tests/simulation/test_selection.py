from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from scipy import stats

from iwstats import Population, Problem, estimators, simulate_selection, theory
from iwstats.definitions.losses import LOSSES
from iwstats.estimators.table import OURS
from iwstats.simulation.selection import simulate_least_squares, simulate_selections

from suite import SEED

pytestmark = pytest.mark.needs_jit

PAPER = Problem.paper()
RUNS = 100_000
MARGIN = np.sqrt(np.log(2 / 1e-9) / (2 * RUNS))  # Hoeffding's bound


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
@pytest.mark.parametrize("loss", LOSSES)
def test_the_body_has_its_exact_share(loss):
    """False alarms: 1e-9 for each comparison, by Hoeffding's bound."""
    problem = Problem.paper(loss=loss)
    exact = theory.underestimation_probability(problem, 4)
    for estimator, is_right in ((estimators.weighted, True), (estimators.unweighted, False)):
        run = simulate_selection(problem, 4, RUNS, estimator, lambdas=[0], rng=SEED)
        assert (abs(run.in_body.mean() - exact) < MARGIN) == is_right


def test_the_grid_chooses_the_point_nearest_to_least_squares():
    exact, in_body = simulate_least_squares(PAPER, 8, 2000, rng=SEED)
    run = simulate_selection(PAPER, 8, 2000, rng=SEED)
    assert np.abs(run.chosen - exact.clip(-2, 2)).max() <= 0.02 + 1e-9
    assert np.array_equal(run.in_body, in_body)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_our_estimators_together_choose_as_each_does_from_the_losses_alone(loss):
    problem, options = PAPER.replace(loss=loss), {"lambdas": np.linspace(-1, 1, 9), "rng": SEED}
    functions = {name: record.function for name, record in OURS.items()}
    for name, run in simulate_selections(functions, problem, 30, 200, **options).items():
        alone = simulate_selection(problem, 30, 200, partial(functions[name]), **options)
        assert np.array_equal(run.chosen, alone.chosen)
        assert np.array_equal(run.in_body, alone.in_body)


PLANE = Problem(stats.multivariate_normal([0, 0], 0.8), stats.multivariate_normal([0, 0]), 0.25)
GRIDS = {
    "through a classifier of zero": np.arange(-12, 13) / 4,
    "unsorted, with repeats": [3, -0.1, 0.7, 3, -2, 0.1, 0.7, 5, -0.25],
    "one value": [0.3],
    # Between such neighbours the losses are equal, though the estimate goes on falling.
    "with neighbours that round alike": [-1, -0.5, 0, 1e-30, 0.5, 1],
}


@pytest.mark.parametrize("estimator", [estimators.weighted, partial(estimators.weighted)])
def test_the_classifier_of_zero_does_not_depend_on_how_theta_rounds(estimator):
    for theta in (0.2, 0.25):
        problem = PLANE.replace(theta=theta, loss="zero_one")
        run = simulate_selection(problem, 8, 5000, estimator, lambdas=[-theta, 0], rng=SEED)
        assert not run.chosen.any()


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    "problem",
    [PAPER.replace(theta=0.25), PLANE, PLANE.replace(theta=[0.25, -0.5])],
    ids=["line", "diagonal", "plane"],
)
def test_each_of_our_estimators_chooses_as_if_it_tried_every_lambda(problem, loss, grid):
    # Four points leave many data sets with no wrong answer, and so with ties.
    arguments, options = (problem.replace(loss=loss), 4, 200), {"lambdas": GRIDS[grid], "rng": SEED}
    functions = [record.function for record in OURS.values()]
    unknown = {str(i): partial(function) for i, function in enumerate(functions)}
    tried = simulate_selections(unknown, *arguments, **options).values()
    for function, expected in zip(functions, tried, strict=True):
        run = simulate_selection(*arguments, function, **options)
        assert run.chosen == pytest.approx(expected.chosen, abs=1e-20), function


def test_an_estimator_that_asks_for_target_rows_gets_them():
    def counting(loss, weights, x_target):
        return weights @ loss * (len(x_target) - 4)

    best, worst = (
        simulate_selection(PAPER, 50, 20, counting, lambdas=[0, 9], n_target=m) for m in (5, 3)
    )
    assert (set(best.chosen), set(worst.chosen)) == ({0}, {9})


def test_ties_go_to_the_lambda_nearest_zero():
    run = simulate_selection(Problem.paper(loss="zero_one"), 3, 1000, lambdas=[2, -2, -1, 0.5, 1])
    assert set(run.chosen) == {0.5, -1}
    assert run.optimum == 0.5
    assert set(run.regret.round(9)) == {0, 0.5}


def test_a_user_s_estimator_and_any_workers_give_the_same_choices():
    def careless(loss, weights):
        weights *= loss
        return weights.mean()

    options = {"lambdas": [-0.2, 0, 0.2], "rng": 5}
    ours = simulate_selection(PLANE, 500, 200, workers=1, **options)
    with ThreadPoolExecutor(3) as pool:
        theirs = simulate_selection(PLANE, 500, 200, careless, executor=pool, **options)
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
        ({"problem": Population([1, 2], [1, 1])}, "whose classifier λ can move"),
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
