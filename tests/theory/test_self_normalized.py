"""The self-normalised moments, against reference values and sums over all data sets."""

import itertools
from dataclasses import astuple
from math import inf, isfinite, nan

import numpy as np
import pytest
from scipy import special, stats

from iwstats import Population, Problem, theory

import quadrature

PAPER = Problem.paper()


def moments(problem, n):
    return astuple(theory.moments(problem, n, estimator="self_normalized"))


def assert_close(found, expected):
    assert found[:2] == pytest.approx(expected[:2], rel=1e-6, abs=0, nan_ok=True)
    assert found[2] == pytest.approx(expected[2], rel=1e-6, abs=1e-5, nan_ok=True)


def described(values, masses):
    masses = masses / masses.sum()
    mean = np.sum(masses * values)
    variance, third = (np.sum(masses * (values - mean) ** k) for k in (2, 3))
    return mean, variance, third / variance**1.5


@pytest.mark.parametrize(
    ("n", "expected"),
    [
        (2, (0.8178291, 0.07418620, 0.469573)),
        (8, (0.7847144, 0.02780361, 0.188493)),
        (64, (0.7658465, 0.005012931, -0.343388)),
    ],
)
def test_the_papers_setting(n, expected):
    assert_close(moments(PAPER, n), expected)


@pytest.mark.parametrize("loss", quadrature.LOSSES)
@pytest.mark.parametrize(
    ("source", "target", "theta", "slope"),
    [
        (stats.norm(0.5, 0.4), stats.norm(), 1, 2),
        (stats.norm(0, 1), stats.norm(0.5, 0.4), -1, 1e6),
        (stats.laplace(), stats.logistic(1), 1, 0),
        (stats.norm(6, 1), stats.norm(6.5, 1), 1, 1),
    ],
)
def test_two_points_match_a_double_integral(source, target, theta, slope, loss):
    near_zero = np.geomspace(1e-7, 0.1, 19) if slope > 10 else []
    marks = np.r_[near_zero, np.arange(0, 5, 0.5), 5:14, 16:37:4]
    ends, (nodes, widths) = np.union1d(-marks, marks), np.polynomial.legendre.leggauss(8)
    half = np.diff(ends)[:, None] / 2
    x, y = (ends[:-1, None] + half * (1 + nodes)).ravel(), np.array([[1], [-1]])
    mass = ((half * widths).ravel() * source.pdf(x) * special.ndtr(y * slope * x)).ravel()
    losses = np.vectorize(quadrature.LOSSES[loss])(y * theta * x).ravel()
    log_weight = np.tile(target.logpdf(x) - source.logpdf(x), 2)
    share = special.expit(log_weight[:, None] - log_weight)
    expected = described(share * losses[:, None] + share.T * losses, np.outer(mass, mass))
    assert_close(moments(Problem(source, target, theta, loss, slope), 2), expected)


@pytest.mark.parametrize("n", [1, 2, 3, 5])
@pytest.mark.parametrize(
    ("loss", "selection"),
    [
        ([0, 1, 1, 4], [4, 2, 1, 1]),
        ([-3, 0.5, 2, -1], [1e-6, 1, 0.3, 0.01]),
        ([0, 0, 1], [1, 0.5, 1e-60]),
        ([1e6, 1e6 + 1, 1e6 + 3], [1, 2, 3]),
        ([1e-90, 5e-90, 2e-90], [1, 2, 7]),
    ],
)
def test_a_population_matches_the_sum_over_all_data_sets(loss, selection, n):
    population = Population(loss, selection)
    rows = np.array(list(itertools.product(range(len(loss)), repeat=n)))
    values = np.average(population.loss[rows], axis=1, weights=population.weights[rows])
    expected = described(values, population.probabilities[rows].prod(axis=1))
    assert_close(moments(population, n), expected)


@pytest.mark.parametrize("n", [3, 10**6])
def test_repeating_every_row_changes_nothing(n):
    rng = np.random.default_rng()
    loss, selection = rng.normal(1, 1, 50), rng.lognormal(size=50)
    many = Population(np.tile(loss, 400), np.tile(selection, 400))
    assert_close(moments(many, n), moments(Population(loss, selection), n))


@pytest.mark.parametrize("n", [1, 7, 10**9])
@pytest.mark.parametrize(
    "domain", [stats.norm(3, 0.5), stats.t(6.01), stats.lomax(4.01), stats.beta(0.5, 0.5)]
)
def test_with_no_shift_it_is_the_mean_loss(domain, n):
    problem = Problem(domain, domain)
    assert_close(moments(problem, n), astuple(theory.moments(problem, n, estimator="target")))


def test_a_target_far_narrower_than_the_source_picks_the_nearest_point():
    """With θ = 1 and a fair label the loss has mean 1 + x², and the least |x| is exponential."""
    problem = Problem(stats.laplace(), stats.norm(0, 1e-6), theta=1, slope=0)
    assert moments(problem, 4)[0] == pytest.approx(1 + 2 / 4**2, rel=1e-6)


@pytest.mark.parametrize(
    ("source", "target", "n", "finite"),
    [
        # Here the estimate is large only if every point is, so its tail index is n / 2.
        *((stats.cauchy(), stats.norm(), n, (n - 1) // 2) for n in (2, 3, 4, 5, 6, 7)),
        # Here one large point takes all the weight.
        (stats.t(5), stats.t(3), 50, 2),
        (stats.t(3), stats.t(3), 50, 1),
        (stats.norm(0, 0.3), stats.cauchy(), 5, 3),
    ],
)
def test_only_moments_that_exist_are_finite(source, target, n, finite):
    found = moments(Problem(source, target), n)
    assert all(map(isfinite, found[:finite]))
    assert found[finite:] == pytest.approx((inf, nan, nan)[: 3 - finite], nan_ok=True)


def test_it_is_undefined_where_all_the_weights_can_be_zero():
    problem = Problem(stats.uniform(0, 2), stats.uniform(0, 1))
    assert_close(moments(problem, 8), (nan, nan, nan))
    assert moments(problem, 100)[0] == pytest.approx(theory.target_risk(problem), rel=1e-6)


@pytest.mark.parametrize(
    ("problem", "value"),
    [
        (PAPER.replace(theta=0), 1),
        (Population([-2, -2], [1, 3]), -2),
        (Problem(stats.norm(2.5, 0.05), stats.norm(2.5, 0.05), 5, "zero_one", 30), 0),
    ],
)
def test_a_constant_has_no_variance_and_no_skewness(problem, value):
    assert_close(moments(problem, 4), (value, 0, nan))


def test_several_dimensions_are_refused():
    plane = stats.multivariate_normal([0, 0])
    with pytest.raises(theory.UndecidedError, match=r"one dimension: use iwstats\.simulate$"):
        moments(Problem(plane, plane), 4)
