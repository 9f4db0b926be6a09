import dataclasses
import re
from dataclasses import astuple
from math import exp, expm1, inf, log, nan, pi, sqrt

import numpy as np
import pytest
from scipy import stats

from iwstats import Problem, theory
from iwstats.definitions.losses import LOSSES

import quadrature

PAPER = Problem.paper()


def close(expected, rel=1e-9):
    return pytest.approx(expected, rel=rel, abs=0, nan_ok=True)


@pytest.mark.parametrize("theta", [-3, 0, 0.2, 1 / sqrt(pi)])
def test_the_papers_risk_is_its_parabola(theta):
    risk = theory.target_risk(PAPER.replace(theta=theta))
    assert risk == close(theta**2 - 2 * theta / sqrt(pi) + 1, rel=1e-14)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("estimator", ["weighted", "target", "unweighted"])
def test_each_estimator_matches_quadrature(estimator, loss):
    source, target = stats.norm(0.4, 1.3), stats.norm(-0.2, 0.9)
    problem = Problem(source, target, 0.7, loss, 1.5)
    drawn = {"weighted": {}, "target": {"source": target}, "unweighted": {"target": source}}
    mean, variance, skewness = quadrature.moments(problem.replace(**drawn[estimator]))
    found = theory.moments(problem, 9, estimator=estimator)
    assert astuple(found) == close((mean, variance / 9, skewness / 3))
    assert {type(value) for value in astuple(found)} == {float}


def test_moments_are_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        theory.moments(PAPER).mean = 0


@pytest.mark.parametrize("gap", [1e-100, 1e-9, 1e-3, 0.02, 0.09, 0.11, 1, 20])
def test_a_shift_of_the_mean_gives_lognormal_weights(gap):
    problem = Problem(stats.norm(0, 1), stats.norm(gap, 1), theta=0)
    mean, variance, skewness = astuple(theory.moments(problem))
    assert (mean, variance) == close((1, expm1(gap**2)), rel=1e-11)
    assert skewness == pytest.approx((exp(gap**2) + 2) * sqrt(variance), rel=1e-11, abs=1e-13)


def test_a_tiny_difference_of_spreads_keeps_its_digits():
    spread = 0.7 + 1e-13
    problem = Problem(stats.norm(0, 0.7), stats.norm(0, spread))
    # To first order, the divergence of order 2 is twice the square of the relative difference.
    expected = 2 * ((spread - 0.7) / 0.7) ** 2
    assert theory.renyi_divergence(problem, 2) == pytest.approx(expected, rel=1e-9, abs=0)


def test_a_variance_past_float64_comes_back_in_range_with_n():
    problem = Problem(stats.norm(0, 1), stats.norm(27, 1), theta=0)
    assert theory.moments(problem).variance == inf
    assert theory.has_moment(problem, 2)
    assert theory.moments(problem, 10**18).variance == close(exp(27**2 - 18 * log(10)))


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("domain", [stats.norm(0.3, 2), stats.laplace(0.3, 2)])
def test_a_constant_has_no_variance_and_no_skewness(domain, loss):
    found = theory.moments(Problem(domain, domain, theta=0, loss=loss))
    assert astuple(found) == close((quadrature.LOSSES[loss](0), 0, nan))


def test_a_loss_that_underflows_everywhere_is_a_constant_zero():
    domain = stats.uniform(2, 1)
    problem = Problem(domain, domain, theta=1, loss="hinge", slope=1e200)
    assert astuple(theory.moments(problem)) == close((0, 0, nan))


def test_an_infinite_mean_leaves_the_rest_undefined():
    problem = Problem(stats.cauchy(), stats.cauchy())
    assert theory.target_risk(problem) == inf
    assert astuple(theory.moments(problem)) == close((inf, nan, nan))


def test_a_tiny_variance_can_have_an_infinite_skewness():
    # The loss is 1 - 2m + m², and t(5) has moments up to the fourth.
    domain, theta = stats.t(5), 0.01
    found = theory.moments(Problem(domain, domain, theta, slope=0))
    variance = 4 * theta**2 * 5 / 3 + theta**4 * (25 - 25 / 9)
    assert astuple(found) == close((1 + theta**2 * 5 / 3, variance, inf))


def test_a_tiny_variance_can_have_a_huge_skewness():
    problem = Problem(stats.norm(0, 0.82), stats.norm(0, 1), theta=0.1, loss="logistic", slope=9)
    assert astuple(theory.moments(problem)) == close(quadrature.moments(problem, [-200, 200]))


def test_the_theory_refuses_a_gap_in_the_source():
    source = stats.rv_histogram(([1, 0, 1], np.arange(4.0)))
    with pytest.raises(ValueError, match="fill the gap in the source"):
        theory.target_risk(Problem(source, stats.uniform(0, 3)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.moments(PAPER, 0), "n must be at least 1, not 0"),
        (lambda: theory.moments(PAPER, 2.5), "n must be a whole number, not 2.5"),
        (
            lambda: theory.moments(PAPER, estimator="plain"),
            "estimator must be one of weighted, self_normalized, target, unweighted, not 'plain'",
        ),
        (lambda: theory.has_moment(PAPER, 0), "order must be above 0, not 0"),
        (lambda: theory.has_moment(PAPER, inf), "order must be a finite number, not inf"),
        (lambda: theory.renyi_divergence(PAPER, 0), "order must be above 0, not 0"),
        (lambda: theory.renyi_divergence(PAPER, -inf), "order must be a finite number, not -inf"),
        (lambda: theory.renyi_divergence(PAPER, nan), "order must be a finite number, not nan"),
        (
            lambda: theory.target_risk(None),
            "problem must be an iwstats.Problem or Population, not a NoneType",
        ),
        (
            lambda: theory.tail_index("paper"),
            "problem must be an iwstats.Problem or Population, not a str",
        ),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=f"^{re.escape(message)}$"):
        call()
