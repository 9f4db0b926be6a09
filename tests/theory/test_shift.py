"""The Rényi divergence between Gaussian domains."""

from math import inf, log, sqrt

import numpy as np
import pytest
from scipy import stats

from iwstats import Problem, theory

import quadrature

TURN = np.linalg.qr(np.array([[1.0, 2, 3], [4, -5, 6], [7, 8, 10]])).Q


def close(expected, rel=1e-11):
    return pytest.approx(expected, rel=rel, abs=0)


def turned(mean, variances):
    return stats.multivariate_normal(TURN @ mean, TURN * variances @ TURN.T)


@pytest.mark.parametrize("order", [0.3, 1, 2, 2.2])
@pytest.mark.parametrize("source", [(0, 0.75), (0.5, 1.1), (-1, 3), (1, 1)])
def test_it_matches_quadrature(source, order):
    problem = Problem.paper(source=stats.norm(*source))
    expected = quadrature.renyi_divergence(problem, order)
    assert theory.renyi_divergence(problem, order) == close(expected, rel=1e-9)


@pytest.mark.parametrize("order", [16 / 7, 3, inf])
def test_it_diverges_from_the_index_of_the_weights_whatever_the_loss(order):
    assert theory.renyi_divergence(Problem.paper(loss="hinge"), order) == inf


def test_it_can_diverge_under_order_two():
    assert theory.renyi_divergence(Problem.paper(source=stats.norm(0, 0.5)), 1.5) == inf


def test_orders_up_to_one_are_finite_however_narrow_the_source():
    problem = Problem.paper(source=stats.norm(0, 1e-10))
    assert theory.renyi_divergence(problem, 1) == close(5e19)


def test_a_tiny_ratio_of_spreads_keeps_its_digits():
    problem = Problem.paper(source=stats.norm(0, 1e10))
    assert theory.renyi_divergence(problem, 1) == close(log(1e10) - 0.5)


@pytest.mark.parametrize("order", [0.5, 1, 3])
def test_a_tiny_shift_keeps_its_digits(order):
    spread = 1 + 3e-13
    problem = Problem(stats.norm(0, 1), stats.norm(0, spread))
    assert theory.renyi_divergence(problem, order) == close(order * (spread - 1) ** 2)


@pytest.mark.parametrize("excess", [2.0**-14, -(2.0**-14), 2.0**-13, 2.0**-8, 0.25])
def test_the_series_meets_the_logarithm(excess):
    problem = Problem(*(stats.multivariate_normal([0, 0], v) for v in (1, 1 + excess)))
    expected = sum((-excess) ** k / k for k in range(2, 30))
    assert theory.renyi_divergence(problem, 1) == close(expected)


@pytest.mark.parametrize("order", [1 - 1e-12, 1 + 1e-12])
def test_it_is_continuous_at_order_one(order):
    problem = Problem.paper(source=stats.norm(1, 2))
    assert theory.renyi_divergence(problem, order) == close(log(2) - 1 / 4)


@pytest.mark.parametrize(
    ("source", "expected"), [((0, 1), 0), ((0, 2), log(2)), ((3, 2), log(2) + 1.5), ((1, 1), inf)]
)
def test_order_infinity_is_the_largest_log_weight(source, expected):
    problem = Problem.paper(source=stats.norm(*source))
    assert theory.renyi_divergence(problem, inf) == close(expected)


@pytest.mark.parametrize("order", [0.5, 2])
@pytest.mark.parametrize("variances", [[1.2, 2.1, 2.5], [0.1, 3, 4]])
def test_full_covariances(variances, order):
    source = stats.multivariate_normal([0, 1, 0], [[3, 1, 0], [1, 2.5, 0.3], [0, 0.3, 3]])
    problem = Problem(source, turned([1, 0, -1], variances))
    expected = quadrature.tilted(problem, order)[0] / (order - 1)
    assert theory.renyi_divergence(problem, order) == close(expected)


@pytest.mark.parametrize("variance", [0.9, 0.25])
def test_rounding_makes_no_shift_in_directions_that_agree(variance):
    problem = Problem(turned([0, 0, 0], [1, 2, 3]), turned([0.5, 0, 0], [variance, 2, 3]))
    assert theory.tail_index(problem) == inf
    peak = 0.25 / (1 - variance) / 2 - log(sqrt(variance))
    assert theory.renyi_divergence(problem, inf) == close(peak)


def test_a_small_true_shift_is_not_taken_for_rounding():
    source = stats.multivariate_normal([0, 0])
    wider = stats.multivariate_normal([0, 0], [0.75, 1 + 2.0**-36])
    assert theory.tail_index(Problem(source, wider)) == close(1 + 2**36)
    moved = stats.multivariate_normal([1, 1e-11], [0.75, 1])
    assert theory.renyi_divergence(Problem(source, moved), inf) == inf
