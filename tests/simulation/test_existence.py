"""No finite number for a moment that does not exist, whoever wrote the estimator.

The judgement draws from a fixed seed of its own, so these tests are deterministic unless they say
otherwise.
"""

import math
from functools import partial

import numpy as np
import pytest
from scipy import stats

from iwstats import Population, Problem, estimators, simulate
from iwstats.simulation.existence import Existence, Probe

from suite import SEED

pytestmark = pytest.mark.needs_jit

PAPER = Problem.paper()
WIDE = Problem.paper(source=stats.norm(0, 1.25))


def plain(loss, weights, axis=-1):
    return (loss * weights).mean(axis)


def normalized(loss, weights, axis=-1):
    return (loss * weights).sum(axis) / weights.sum(axis)


def in_float32(loss, weights, axis=-1):
    return plain(loss.astype(np.float32), weights.astype(np.float32), axis)


def with_baseline(loss, weights, axis=-1):
    return plain(loss - 0.5, weights, axis) + 0.5


def tempered(loss, weights, axis=-1, *, power):
    return plain(loss, weights**power, axis)


def with_tail_index(index):
    return Problem.paper(source=stats.norm(0, math.sqrt(1 - 1 / index)))


def judged(function, problem, n=8, orders=(1, 2, 3, 4, 6)):
    existence = Existence(function, Probe(problem, n, repetitions=1000))
    return [existence.has_moment(order) for order in orders]


@pytest.mark.parametrize("sampler", ["direct", "tail_boosted"])
@pytest.mark.parametrize("function", [plain, partial(estimators.weighted), lambda *a: plain(*a)])
def test_the_plain_estimator_under_another_name_has_an_infinite_skewness(function, sampler):
    run, ours = (
        simulate(PAPER, 8, 2000, f, sampler=sampler) for f in (function, estimators.weighted)
    )
    assert (run.skewness, run.standard_errors.skewness) == (math.inf, None)
    assert run.variance == pytest.approx(ours.variance)
    assert run.notes == ours.notes


@pytest.mark.monte_carlo
@pytest.mark.parametrize("sampler", ["direct", "tail_boosted"])
def test_a_users_self_normalized_estimator_has_its_skewness_with_an_error_bar(sampler):
    """False alarms: 2e-9, at six standard errors of a normal statistic."""
    run = simulate(PAPER, 8, 200_000, normalized, sampler=sampler, rng=SEED)
    assert abs(run.skewness - 0.188493) < 6 * run.standard_errors.skewness
    # The negative control: the bar is narrow enough to refuse the skewness at n = 64.
    assert abs(run.skewness + 0.343388) > 6 * run.standard_errors.skewness


PROBLEMS = [
    *map(with_tail_index, (1.1, 1.98, 2.02, 2.95, 3, 3.05, 4.2, 6.5)),
    PAPER.replace(loss="zero_one"),
    Problem(stats.t(3.9), stats.t(3.9)),
    Problem(stats.t(3), stats.norm()),
    Problem(stats.cauchy(), stats.cauchy()),
    Problem(stats.laplace(0, 0.6), stats.laplace()),
    Problem(stats.multivariate_normal([0, 0], 0.6), stats.multivariate_normal([0, 0])),
    Population(np.linspace(-1, 1, 500), np.geomspace(1e-6, 1, 500)),
]


@pytest.mark.parametrize("n", [2, 1000])
@pytest.mark.parametrize("problem", PROBLEMS, ids=range(len(PROBLEMS)))
def test_the_judgement_is_the_theorys_on_either_side_of_the_boundary(problem, n):
    exact = [problem.has_moment(order) for order in (1, 2, 3, 4, 6)]
    assert judged(plain, problem, n) == judged(in_float32, problem, n) == exact


@pytest.mark.parametrize("index", [1.98, 2.29, 2.95, 3.05, 4.2])
@pytest.mark.parametrize(
    ("function", "power"),
    [
        (with_baseline, 1),
        (partial(estimators.truncated), 1),
        *((partial(tempered, power=power), power) for power in (0.5, 0.8, 1.5)),
    ],
)
def test_another_estimator_is_never_given_a_moment_that_it_lacks(function, power, index):
    orders = range(1, 7)
    for order, found in zip(
        orders, judged(function, with_tail_index(index), 8, orders), strict=True
    ):
        if order * power >= index:
            assert not found
        elif order * power < 0.8 * index:
            assert found


@pytest.mark.parametrize("cap", [10, 1e6])
def test_clipping_gives_every_moment(cap):
    assert all(judged(lambda loss, weights, axis: plain(loss, weights.clip(max=cap)), PAPER))


def test_a_heavy_loss_is_found_where_the_weights_hide_it():
    problem = Problem(stats.t(3), stats.norm())
    assert judged(lambda loss, weights: loss.mean(), problem, orders=(1, 2)) == [True, False]


def regressed(loss, weights, axis=-1):
    """A user's own control variate, in float32."""
    loss, weights = loss.astype(np.float32), weights.astype(np.float32)
    gaps = weights - weights.mean(axis, keepdims=True)
    terms = loss * weights - plain(loss, weights)[..., None]
    slope = (gaps * terms).sum(axis) / (gaps * gaps).sum(axis)
    return plain(loss, weights) - slope * (weights.mean(axis) - 1)


@pytest.mark.parametrize("n", range(2, 9))
@pytest.mark.parametrize("function", [estimators.control_variate, regressed])
@pytest.mark.parametrize(
    "problem", [PAPER, WIDE.replace(loss="zero_one"), PAPER.replace(source=stats.norm(3))]
)
def test_a_pole_takes_away_moments_too(problem, function, n):
    # The control variate divides by the spread of the weights, which leaves it n - 2 moments.
    found = judged(function, problem, n, range(1, 7))
    assert not any(found[n - 2 :])
    # Just under the pole's index the answer may be that it cannot be told, but never "infinite".
    assert False not in found[: n - 2]
    assert found[0] or n <= (2 if problem is PAPER else 3)


@pytest.mark.parametrize("sampler", ["direct", "tail_boosted"])
def test_a_variance_has_no_error_bar_where_a_pole_takes_the_fourth_moment(sampler):
    lacking, having = (
        simulate(WIDE, n, 20_000, estimators.control_variate, sampler=sampler) for n in (5, 8)
    )
    assert math.isfinite(lacking.variance)
    assert lacking.standard_errors.variance is None
    assert having.standard_errors.variance > 0


@pytest.mark.parametrize(
    "problem", [PAPER.replace(source=stats.norm()), Population([0, 1, 4], [4, 2, 1])]
)
def test_weights_that_tie_exactly_or_not_at_all_meet_no_pole(problem):
    assert all(judged(estimators.control_variate, problem, 3))


def test_what_cannot_be_told_gets_no_number_until_the_user_vouches_for_it():
    unknown = simulate(PAPER, 3, 100, estimators.control_variate)
    assert math.isnan(unknown.variance)
    assert "finite_moments" in repr(unknown)
    declared = simulate(PAPER, 3, 100, estimators.control_variate, finite_moments=2)
    assert declared.variance == declared.sample.variance
    assert simulate(PAPER, 8, 100, plain, finite_moments=6).skewness == math.inf


def test_an_infinite_skewness_has_the_sign_of_the_tail():
    assert (
        simulate(PAPER, 8, 100, lambda loss, weights: -plain(loss, weights)).skewness == -math.inf
    )
    both_sides = simulate(PAPER, 8, 100, lambda loss, weights, y: plain(loss * y, weights))
    assert math.isnan(both_sides.skewness)


def test_an_estimator_that_refuses_huge_weights_still_runs():
    def careful(loss, weights):
        assert weights.max() < 1e8
        return normalized(loss, weights)

    assert None not in simulate(PAPER, 8, 100, careful).standard_errors


def test_a_users_estimator_gets_no_error_bar_for_what_the_run_cannot_reach():
    run = simulate(Problem.paper(source=stats.norm(6, 1)), 8, 1000, plain)
    assert run.standard_errors[:3] == (None, None, None)
    assert "too rare for this run" in run.notes[0]


@pytest.mark.parametrize("n", [4, 1000])
@pytest.mark.parametrize("index", [1.624, 2.08, 2.29])
def test_the_growth_of_the_loss_is_not_taken_for_a_power_of_the_weights(index, n):
    probe = Probe(with_tail_index(index), n, repetitions=20_000)
    for power in (0.73, 0.75, 0.76, 0.8, 1.05):
        existence = Existence(partial(tempered, power=power), probe)
        for order in (1, 2, 3):
            assert existence.has_moment(order) in (None, order * power < index), (power, order)


@pytest.mark.parametrize("n", [1, 4, 32])
def test_a_variance_that_is_narrowly_lacking_is_not_granted(n):
    # At this θ the loss dips to 0 among the largest weights, so the terms seem to die away.
    probe = Probe(with_tail_index(2.02).replace(theta=0.1), n, repetitions=20_000)
    assert not Existence(partial(tempered, power=1.05), probe).has_moment(2)
