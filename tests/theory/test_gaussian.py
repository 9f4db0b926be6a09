from dataclasses import astuple
from math import atan, inf, isfinite, pi, sqrt, ulp

import numpy as np
import pytest
from scipy import linalg, stats

from iwstats import Problem, theory
from iwstats.definitions.losses import LOSSES

import quadrature

each_loss = pytest.mark.parametrize("loss", LOSSES)
FAR = [sign * 3.0**power for sign in (1, -1) for power in range(2, 10)]


def close(expected, rel=1e-9):
    return pytest.approx(expected, rel=rel, abs=0, nan_ok=True)


def moments(problem):
    return astuple(theory.moments(problem))


def narrow(spread, **changes):
    return Problem.paper(source=stats.norm(0, spread), **changes)


@each_loss
@pytest.mark.parametrize(
    ("source", "target", "theta", "slope"),
    [
        ((0.3, 2.2), (-0.5, 2.5), -0.4, 0.7),
        ((-1, 1.5), (2, 0.7), 0.6, 0),
        ((0.5, 1.2), (0.2, 1.3), 0, 2),
        ((0.5, 1.2), (0.2, 1.3), 300, 0.5),
        ((0.5, 1.2), (0.2, 1.3), 0.5, 300),
        ((0.5, 1.2), (0.2, 1.3), 3, -300),
        ((0.5, 1.2), (0.2, 1.3), 200, 300),
        ((1, 1), (9, 1), 0.1, 1),
        ((14, 1.2), (15, 1), 4, 2),
        ((-30, 1), (-29, 1), 0.4, 0.5),
        ((0, 40), (0.5, 0.01), 2, 3),
        ((1e-3, 2e-3), (0, 1e-3), 500, 700),
    ],
    ids=str,
)
def test_moments_match_quadrature(source, target, theta, slope, loss):
    problem = Problem(stats.norm(*source), stats.norm(*target), theta, loss, slope)
    points = [*np.linspace(-40, 40, 9), *(k / theta for k in (-30, -5, 5, 30) if theta)]
    assert moments(problem) == close(quadrature.moments(problem, points))


@pytest.mark.parametrize("sign", [1, -1])
def test_far_from_the_boundary_logistic_loss_is_lognormal(sign):
    # The loss is exp(-|x|), whose third moment has its mass 18 spreads from the mean.
    domain = stats.norm(sign * 250, 6)
    expected = stats.lognorm(6, scale=np.exp(-250)).stats("mvs")
    assert moments(Problem(domain, domain, 1, "logistic", 9)) == close(expected)


@pytest.mark.parametrize("slope", [-2, 0.3, 1e6])
def test_with_no_shift_the_errors_are_bernoulli(slope):
    rate = atan(1 / slope) / pi % 1
    variance = rate * (1 - rate)
    expected = rate, variance, (1 - 2 * rate) / sqrt(variance)
    assert moments(narrow(1, loss="zero_one", slope=slope)) == close(expected)


@pytest.mark.parametrize("name", ["theta", "slope"])
def test_sizes_whose_squares_would_overflow_are_refused(name):
    assert 0 < theory.target_risk(narrow(1, loss="logistic", **{name: 1e100})) < inf
    message = r"^theta · x and slope · x are limited to a spread of 1e\+100$"
    with pytest.raises(theory.UndecidedError, match=message):
        theory.target_risk(narrow(1, loss="logistic", **{name: -2e100}))


def test_a_tiny_squared_risk_keeps_its_digits():
    domain = stats.norm(-1, 1e-9)
    assert theory.target_risk(Problem(domain, domain, theta=1, slope=50)) == close(1e-18)


def vanishes(loss):
    """Whether confident right answers cost nothing."""
    return quadrature.LOSSES[loss](100.0) == 0


@each_loss
@pytest.mark.parametrize(
    ("theta", "slope", "thinning"),
    [(0.3, 1, 1), (-2, -0.5, 0.25), (0.3, -1, 0), (-0.3, 1, 0), (0, 1, 0), (0.3, 0, 0)],
)
def test_the_tail_index_of_each_loss(theta, slope, thinning, loss):
    # The order at which k / 4 - (k - 1) / 2.25, plus the thinning of wrong labels, is zero.
    thinning *= vanishes(loss)
    index = (1 / 2.25 + thinning) / (1 / 2.25 - 1 / 4)
    problem = Problem(stats.norm(1, 1.5), stats.norm(-1, 2), theta, loss, slope)
    assert theory.tail_index(problem) == close(index, rel=1e-14)
    orders = 0.5, 1, index * (1 - 1e-11), index * (1 + 1e-11)
    assert [theory.has_moment(problem, k) for k in orders] == [True, True, True, False]
    assert theory.has_moment(problem, index) is (loss == "logistic" and theta == -2)


@each_loss
@pytest.mark.parametrize("spread", [1, 1 + ulp(1), 3])
def test_a_source_at_least_as_wide_has_every_moment(spread, loss):
    problem = Problem(stats.norm(5, spread), stats.norm(0, 1), loss=loss)
    assert theory.tail_index(problem) == inf
    assert theory.has_moment(problem, 1e300)


def test_the_mean_exists_even_where_the_index_rounds_to_one():
    assert theory.tail_index(narrow(1e-10)) == 1
    assert moments(narrow(1e-10))[:2] == close((theory.target_risk(narrow(1)), inf))


@pytest.mark.parametrize("rounding", [-2, 0, 2])
@pytest.mark.parametrize(
    ("order", "variance", "loss"),
    [(2, 1 / 2, "squared"), (3, 2 / 3, "squared"), (2, 1 / 3, "zero_one"), (3, 1 / 2, "hinge")],
)
def test_the_moment_at_the_index_diverges_however_it_rounds(order, variance, loss, rounding):
    found = moments(narrow(sqrt(variance) + rounding * ulp(0.5), loss=loss))
    assert isfinite(found[order - 2])
    assert found[order - 1] == inf


@pytest.mark.parametrize("rounding", [-2, 0, 2])
@pytest.mark.parametrize(("mean", "theta"), [(0, 0.02), (0.1, 0.3), (-0.1, 0.3)])
def test_logistic_loss_can_tame_the_moment_at_the_index(mean, theta, rounding):
    source = stats.norm(mean, sqrt(2 / 3) + rounding * ulp(0.5))
    problem = Problem.paper(source=source, theta=theta, loss="logistic")
    assert moments(problem) == close(quadrature.moments(problem, FAR))
    assert not theory.has_moment(problem, 3.001)


@pytest.mark.parametrize(
    ("mean", "theta", "slope", "finite"),
    [
        (0.49, 0.5, 1, True),
        (-0.49, -0.5, -0.1, True),
        (0.5, 0.5, 1, False),
        (-0.51, 0.5, 1, False),
        (0, 0.5, 0, False),
        (0, 0.5, -1, False),
        (0, 0, 1, False),
    ],
)
def test_it_does_so_only_if_the_margin_outruns_the_shift(mean, theta, slope, finite):
    # At order 2 the tilted density is exp(-2 mean x), and the squared loss exp(-2 |theta x|).
    problem = Problem(stats.norm(mean, sqrt(0.5)), stats.norm(0, 1), theta, "logistic", slope)
    assert theory.has_moment(problem, 2) is finite


@each_loss
def test_moments_just_under_the_index(loss):
    variance = 1 / 2 if vanishes(loss) else 2 / 3
    problem = narrow(sqrt(variance) + 1e-5, loss=loss)
    assert moments(problem) == close(quadrature.moments(problem, FAR))


def general(dimension, loss, size=1.0):
    """Full covariances that share no axes, with a shift and a classifier of the given size."""
    index = np.arange(1.0, dimension + 1)
    wave = np.cos(index) / sqrt(dimension)
    covariance = linalg.toeplitz(0.4 ** (index - 1)) * np.sqrt(np.outer(index, index) ** 0.3)
    change = 0.2 * np.outer(wave, wave) + np.diag(0.3 * np.sin(2 * index) / sqrt(dimension + 4))
    return Problem(
        stats.multivariate_normal(np.sin(index) / index, covariance),
        stats.multivariate_normal(np.sin(index) / index + size * wave, covariance + size * change),
        theta=size * np.sin(3 * index + 1) / sqrt(dimension),
        loss=loss,
        slope=np.cos(2 * index + 1) * 2 / sqrt(dimension),
    )


@each_loss
@pytest.mark.parametrize("size", [1, 0.05])
@pytest.mark.parametrize("dimension", [2, 3, 6, 100])
def test_many_dimensions_match_quadrature(dimension, size, loss):
    problem = general(dimension, loss, size)
    assert moments(problem) == close(quadrature.multivariate_moments(problem), rel=1e-7)


def diagonal(variances, theta, slope, loss, mean=0):
    dimension = len(variances)
    source = stats.multivariate_normal(np.zeros(dimension) + mean, np.diag(variances))
    return Problem(source, stats.multivariate_normal(np.zeros(dimension)), theta, loss, slope)


@each_loss
@pytest.mark.parametrize("theta", [0.3, -0.3, 0])
@pytest.mark.parametrize("spread", [0.6, 0.75, 0.9, 1.2])
def test_idle_dimensions_change_nothing(spread, theta, loss):
    line = narrow(spread, theta=theta, loss=loss, slope=-2.5)
    space = diagonal([1, spread**2, 1], [0, theta, 0], [0, -2.5, 0], loss)
    assert theory.tail_index(space) == close(theory.tail_index(line), rel=1e-12)
    assert moments(space) == close(moments(line))


@each_loss
def test_no_loss_thins_a_tail_that_runs_across_theta(loss):
    problem = diagonal([1, 0.5], [1, 0], [3, 1], loss)
    assert theory.tail_index(problem) == close(2, rel=1e-12)
    assert not theory.has_moment(problem, 2)


def test_noise_from_other_directions_weakens_the_thinning():
    # Given x₁ the label has slope 2 / √(1 + 3²), and the index is 2 (1 + slope² / 2).
    problem = diagonal([0.5, 1], [1, 0], [2, 3], "hinge")
    assert theory.tail_index(problem) == close(2 + 4 / 10, rel=1e-12)


def test_an_oblique_index_is_where_the_wrong_labels_stop_decaying():
    problem = diagonal([0.5, 0.8], [1, 0.5], [1, 1], "zero_one")
    order = theory.tail_index(problem)
    precision = order * np.eye(2) - (order - 1) * np.diag([2, 1.25]) + np.ones((2, 2))
    angles = np.linspace(0, pi, 200_001)
    x = np.array([np.cos(angles), np.sin(angles)])
    decay = np.einsum("in,ij,jn->n", x, precision, x)
    # Where theta and the slope disagree the likely label is the wrong one, and nothing thins.
    decay -= np.where((problem.theta @ x) * x.sum(axis=0) < 0, x.sum(axis=0) ** 2, 0)
    assert decay.min() == pytest.approx(0, abs=1e-4)
