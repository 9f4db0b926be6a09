"""Terms that barely vary, whose raw moments cancel."""

from dataclasses import astuple
from math import sqrt

import numpy as np
import pytest
from scipy import stats

from iwstats import Problem, theory
from iwstats.definitions.losses import LOSSES

import quadrature


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    ("source", "target", "theta", "slope"),
    [
        ((0.9, 1.3), (0.9001, 1.3002), 2e-4, 0.3),
        ((0.135, 3.68), (0.145, 3.67), 0.004, -9.7),
        ((-10, 7.156), (-9.99, 7.157), 2e-4, 2),
        ((1, 1), (1.01, 0.99), -0.01, 500),
        ((0, 1.02), (0, 1), 0.01, 0),
        ((3, 1), (3.01, 1), -0.02, 40),
    ],
    ids=str,
)
def test_they_match_quadrature_about_the_mean(source, target, theta, slope, loss):
    problem = Problem(stats.norm(*source), stats.norm(*target), theta, loss, slope)
    expected = quadrature.centred_moments(problem)
    assert astuple(theory.moments(problem)) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("loss", "mean", "theta"), [("zero_one", [1.3, 3], [-0.3, -0.6]), ("hinge", [1, 2], [-0.02, 0])]
)
def test_a_jump_away_from_the_labels_boundary(loss, mean, theta):
    domain = stats.multivariate_normal(mean)
    problem = Problem(domain, domain, theta, loss, slope=[1, 5])
    expected = quadrature.multivariate_moments(problem)
    assert expected[1] < 0.01 * expected[0] ** 2
    assert astuple(theory.moments(problem)) == pytest.approx(expected, rel=1e-8, abs=0)


@pytest.mark.parametrize(("mean", "slope"), [(0, 1e5), (13, 1), (-13, 1), (60, 0.15), (-60, 0.15)])
def test_a_classifier_that_is_almost_never_right(mean, slope):
    domain = stats.norm(mean, 1)
    problem = Problem(domain, domain, -1, "zero_one", slope)
    right = quadrature.raw_moment(problem.replace(theta=1), 1)
    expected = 1 - right, right * (1 - right), (2 * right - 1) / sqrt(right * (1 - right))
    assert astuple(theory.moments(problem)) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize(("loss", "rate"), [("squared", 2), ("hinge", 1), ("logistic", 0.5)])
def test_a_vanishing_classifier_leaves_the_moments_of_the_margin(loss, rate):
    # y x is skew-normal, and the loss falls along it at the given rate.
    variance, skewness = stats.skewnorm(2).stats("vs")
    found = theory.moments(Problem(stats.norm(), stats.norm(), 1e-12, loss, slope=2))
    assert found.variance == pytest.approx((rate * 1e-12) ** 2 * variance, rel=1e-7, abs=0)
    assert found.skewness == pytest.approx(-skewness, rel=1e-7)


def test_a_vanishing_change_of_spread_leaves_a_chi_square():
    excess, dimension = 2.0**-40, 5
    source = stats.multivariate_normal(np.zeros(dimension))
    target = stats.multivariate_normal(np.zeros(dimension), 1 + excess)
    found = astuple(theory.moments(Problem(source, target, theta=0)))
    expected = 1, excess**2 * dimension / 2, sqrt(8 / dimension)
    assert found == pytest.approx(expected, rel=1e-9, abs=0)
