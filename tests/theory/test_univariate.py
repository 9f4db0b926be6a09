from dataclasses import astuple
from math import exp, inf, log, log1p, nan, pi, sqrt

import numpy as np
import pytest
from scipy import special, stats

from iwstats import Problem, theory
from iwstats.definitions.losses import LOSSES

import quadrature

each_loss = pytest.mark.parametrize("loss", LOSSES)


def close(expected, rel=1e-8):
    return pytest.approx(expected, rel=rel, abs=0, nan_ok=True)


def moments(problem):
    return astuple(theory.moments(problem))


def name(value):
    return f"{value.dist.name}{value.args}" if hasattr(value, "dist") else None


class Rice(type(stats.rice)):
    """With SciPy's own density, which underflows at 38 spreads."""


rice = Rice(a=0)


def histogram(*counts):
    return stats.rv_histogram((counts, np.arange(len(counts) + 1.0)))()


@each_loss
@pytest.mark.parametrize(
    ("source", "target", "theta", "slope"),
    [
        (stats.laplace(0.3, 1.2), stats.logistic(-0.2, 0.7), 0.4, 1),
        (stats.t(4, 0, 1), stats.t(12, 0.5, 1), -0.6, 0.5),
        (stats.norm(0, 1), stats.uniform(-0.5, 2), 2, -3),
        (stats.gamma(0.8, 0, 2), stats.gamma(0.7, 0, 1), 0.5, 0),
        (stats.laplace(30, 1), stats.norm(0, 1), 0, 1),
        (stats.laplace(0, 2e3), stats.norm(700, 1e3), 5, 40),
    ],
    ids=name,
)
def test_moments_match_quadrature(source, target, theta, slope, loss):
    problem = Problem(source, target, theta, loss, slope)
    expected = quadrature.moments(problem, [0.3, -9, 9])
    assert moments(problem) == close(expected)


@pytest.mark.parametrize(
    ("source", "target", "theta"),
    [
        (stats.laplace(0, 1), stats.laplace(1e-4, 1.0001), 1e-4),
        (stats.logistic(0, 1), stats.logistic(0.05, 1), 0.01),
        (stats.uniform(-1.001, 2.003), stats.uniform(-1, 2), 0.01),
    ],
    ids=name,
)
def test_a_term_that_barely_varies(source, target, theta):
    problem = Problem(source, target, theta)
    assert moments(problem) == close(quadrature.centred_moments(problem, [1e-4]), rel=1e-7)


@pytest.mark.parametrize(
    ("source", "target", "weights"),
    [
        ((1, 2, 1), (3, 1, 4), [3 / 2, 1 / 4, 2]),
        ((1, 2, 1), (1, 0, 3), [1, 0, 3]),
        ((1, 2, 1), (0, 1, 3), [0, 0.5, 3]),
        ((1, 0, 3), (1, 0, 1), [2, 0, 2 / 3]),
        ((500, 1, 500), (1, 0, 1), [1.001, 0, 1.001]),
    ],
)
def test_histograms_give_discrete_weights(source, target, weights):
    problem = Problem(histogram(*source), histogram(*target), theta=0)
    raw = (np.average(np.power(weights, k), weights=source) for k in (1, 2, 3))
    assert moments(problem) == close(quadrature.from_raw(*raw))
    assert theory.tail_index(problem) == inf
    assert theory.renyi_divergence(problem, inf) == close(log(max(weights)))


@pytest.mark.parametrize(
    ("source", "target", "changes", "index"),
    [
        (stats.laplace(0, 0.6), stats.laplace(), {}, 2.5),
        (stats.laplace(0, 0.6), stats.laplace(), {"loss": "hinge"}, inf),
        (stats.laplace(0, 0.6), stats.laplace(), {"loss": "hinge", "slope": 0}, 2.5),
        (stats.laplace(0, 0.6), stats.laplace(), {"loss": "zero_one", "theta": -1}, 2.5),
        (stats.laplace(0, 0.6), stats.laplace(), {"loss": "zero_one", "theta": 0}, 2.5),
        (stats.laplace(0, 0.5), stats.laplace(), {"loss": "logistic", "theta": 0.3}, 2 / 0.7),
        (stats.laplace(1, 1), stats.laplace(), {}, inf),
        (stats.logistic(0, 0.8), stats.logistic(), {}, 5),
        (stats.t(5), stats.t(3), {}, 5 / 4),
        (stats.t(5), stats.t(3), {"theta": 0}, 5 / 2),
        (stats.t(5), stats.t(3), {"loss": "hinge", "slope": -1}, 5 / 3),
        (stats.t(3), stats.t(5), {}, inf),
        (stats.cauchy(), stats.cauchy(1), {}, 1 / 2),
        (stats.pareto(5), stats.pareto(4), {}, 5 / 3),
        (stats.norm(), stats.laplace(), {"loss": "zero_one"}, 2),
        (stats.norm(), stats.t(3), {}, 1),
        (stats.gumbel_r(), stats.norm(), {}, 1),
        (stats.lognorm(0.8), stats.lognorm(1), {}, 1 / 0.36),
        (stats.weibull_min(2), stats.weibull_min(2, 0, 1.1), {}, 1.21 / 0.21),
        # These weights blow up at a point.
        (stats.beta(2, 1), stats.uniform(), {}, 2),
        (stats.beta(1, 3, 5, 2), stats.uniform(5, 2), {}, 3 / 2),
        (stats.beta(1.2, 1.2), stats.beta(0.7, 0.7), {}, 2.4),
        (stats.gamma(2), stats.gamma(1.5), {}, 4),
        (stats.dgamma(2, 1), stats.norm(), {}, 2),
        # Here the loss vanishes at that point.
        (stats.beta(1, 4), stats.uniform(), {"theta": 1, "slope": 1e200}, 4),
    ],
    ids=name,
)
def test_the_tails_decide_the_index(source, target, changes, index):
    problem = Problem(source, target, **changes)
    assert theory.tail_index(problem) == close(index, rel=1e-6)
    assert theory.has_moment(problem, min(index * 0.999, 50))
    assert index == inf or not theory.has_moment(problem, index * 1.001)


@pytest.mark.parametrize(
    ("source", "target", "changes", "order", "finite"),
    [
        (stats.laplace(0, 0.5), stats.laplace(), {}, 2, False),
        (stats.laplace(0, 0.5), stats.laplace(), {"theta": 0}, 2, False),
        (stats.beta(2, 2), stats.uniform(), {}, 2, False),
        (stats.t(4), stats.t(4), {}, 2, False),
        (stats.norm(), stats.t(2), {}, 1, False),
        (stats.norm(), stats.t(2), {}, 0.9, True),
        (stats.norm(), stats.t(3), {}, 1, True),
        # The source underflows at once, but the mean does not depend on it.
        (rice(1, 0, 0.01), stats.pareto(3), {}, 0.5, True),
        (rice(1, 0, 0.01), stats.pareto(2), {}, 1, False),
        # The exponentials cancel, and x^-2 or x^-1 is left.
        (stats.gamma(3, -1, 0.5), stats.expon(), {"theta": 0}, 2, True),
        (stats.gamma(2, -1, 0.5), stats.expon(), {"theta": 0}, 2, False),
    ],
    ids=name,
)
def test_the_moment_at_the_index(source, target, changes, order, finite):
    assert theory.has_moment(Problem(source, target, **changes), order) is finite


def test_a_moment_that_only_just_converges():
    # A thousandth of the second moment lies past x = 1e99.
    domain = stats.t(2.03)
    risk = theory.target_risk(Problem(domain, domain, theta=1, slope=0))
    assert risk == close(1 + 2.03 / 0.03)


@pytest.mark.parametrize("shapes", [(0.51, 1), (1, 0.51)])
def test_a_pole_that_only_just_converges(shapes):
    found = theory.moments(Problem(stats.uniform(), stats.beta(*shapes), theta=0))
    assert found.variance == close(0.51**2 / 0.02 - 1, rel=1e-6)


def test_a_pole_at_an_edge_that_rounds():
    problem = Problem(stats.uniform(0.1, 0.7), stats.beta(0.6, 0.55, 0.1, 0.7), theta=0)
    expected = special.beta(0.2, 0.1) / special.beta(0.6, 0.55) ** 2 - 1
    assert theory.moments(problem).variance == close(expected, rel=1e-6)


def test_the_moment_at_the_index_has_a_value():
    # w² p_S is e² / (4 (x + 1)²) for x > 0.
    problem = Problem(stats.gamma(3, -1, 0.5), stats.expon(), theta=0)
    assert moments(problem) == close((1, exp(2) / 4 - 1, inf), rel=1e-6)


def test_the_risk_ignores_a_source_that_underflows():
    problem = Problem(rice(1), stats.expon(0, 30), theta=1, slope=0)
    assert theory.target_risk(problem) == close(1 + 2 * 30**2)


def test_divergence_is_never_a_large_number():
    assert moments(Problem(stats.norm(), stats.t(2))) == close((inf, nan, nan))
    assert moments(Problem(stats.laplace(0, 0.499), stats.laplace()))[1:] == close((inf, nan))


def test_a_tail_that_underflows_before_it_settles_is_undecided():
    # The index is 1.21 / 0.21, but this density gives out at 38 spreads.
    problem = Problem(rice(1), rice(1, 0, 1.1))
    assert theory.has_moment(problem, 3)
    assert not theory.has_moment(problem, 30)
    with pytest.raises(theory.UndecidedError, match=r"^the tail index cannot be decided"):
        theory.tail_index(problem)
    with pytest.raises(theory.UndecidedError, match=r"^whether the moment of order 5\.76 "):
        theory.has_moment(problem, 5.76)


def test_a_source_that_underflows_under_the_target_is_undecided():
    problem = Problem(rice(1, 0, 0.01), stats.pareto(3))
    for quantity in (theory.moments, theory.tail_index, lambda p: theory.renyi_divergence(p, 1)):
        with pytest.raises(theory.UndecidedError, match=r"give out before their tails settle$"):
            quantity(problem)


def test_a_tail_that_is_not_yet_a_power_law_is_not_summed_as_one():
    # The second moment's integrand is a bell in ln x, whose far side lies past 1e99.
    problem = Problem(stats.lognorm(0.70715), stats.lognorm(1), theta=0)
    with pytest.raises(theory.UndecidedError, match=r"its mass lies past the densities' range$"):
        theory.moments(problem)


def test_mass_past_the_reach_of_float64_is_undecided():
    # The tilted density is a bell 30,000 wide, where the two log densities cancel to noise.
    problem = quadrature.disguised(Problem(stats.norm(0, sqrt(0.5 + 2.5e-10)), stats.norm(0, 1), 0))
    message = "^an integral cannot be decided: its mass lies past the densities' range$"
    with pytest.raises(theory.UndecidedError, match=message):
        theory.moments(problem)


LAPLACE = stats.laplace(0, 0.6), stats.laplace()


@pytest.mark.parametrize(
    ("source", "target", "order", "expected"),
    [
        (*LAPLACE, 0.5, 2 * log(0.8 / sqrt(0.6))),
        (*LAPLACE, 1, log(0.6) + 1 / 0.6 - 1),
        (*LAPLACE, 2, log(1.8)),
        (*LAPLACE, 2.5, inf),
        (*LAPLACE, inf, inf),
        (stats.laplace(1), stats.laplace(), 1, exp(-1)),
        (stats.laplace(1), stats.laplace(), inf, 1),
        (stats.laplace(0, 0.999), stats.laplace(), inf, inf),
        (stats.laplace(), stats.norm(), inf, 0.5 + log(2 / pi) / 2),
        (stats.cauchy(), stats.cauchy(1), 1, log(5 / 4)),
        (stats.cauchy(), stats.cauchy(1), 2, log(3 / 2)),
        (stats.cauchy(), stats.cauchy(1), inf, log((3 + sqrt(5)) / 2)),
        (stats.gumbel_r(), stats.gumbel_r(0.2), inf, 0.2),
        (stats.norm(), stats.laplace(), 1, log(pi / 2) / 2),
        (stats.norm(), stats.t(3), 1, log(2 * pi) / 2 + 1.5 - stats.t(3).entropy()),
        (stats.norm(), stats.t(2), 1, inf),
        (stats.norm(1e6, 1), stats.laplace(), 0.5, 1e6 - 0.5 - log(2 * pi) / 2),
        (stats.dgamma(2), stats.laplace(), 1, np.euler_gamma),
        (stats.norm(), stats.laplace(), 1.5, inf),
        (stats.norm(), stats.uniform(-1, 3), inf, 2 + log(2 * pi / 9) / 2),
        (stats.norm(), stats.uniform(-2, 3), inf, 2 + log(2 * pi / 9) / 2),
        (stats.laplace(0.3, 2), stats.laplace(0.3), inf, log(2)),
        (stats.laplace(0, 1e40), stats.laplace(), 0.1, (log(0.1) + 0.9 * log(1e40)) / 0.9),
        (stats.laplace(0, 1e-40), stats.laplace(), 0.1, (log(0.9) + 0.1 * log(1e40)) / 0.9),
        (histogram(1, 2, 1), histogram(1, 0, 3), 1, 0.75 * log(3)),
        (histogram(1, 2, 1), histogram(0, 1, 3), 1, 0.75 * log(3) - 0.25 * log(2)),
        (stats.norm(), stats.cauchy(), 1, inf),
        (stats.beta(2, 2), stats.uniform(), 1, 2 - log(6)),
        (stats.beta(2, 2), stats.uniform(), inf, inf),
        *((stats.uniform(-2, 4), stats.uniform(-1, 2), k, log(2)) for k in (0.5, 1, 7, inf)),
    ],
    ids=name,
)
def test_renyi_divergence(source, target, order, expected):
    problem = Problem(source, target, loss="hinge")
    assert theory.renyi_divergence(problem, order) == close(expected, rel=1e-7)


@pytest.mark.parametrize("tilt", [-0.009, -1e-13, 1e-13, 0.009])
def test_renyi_divergence_keeps_its_digits_near_order_one(tilt):
    expected = log(0.6) - log1p(tilt - tilt / 0.6) / tilt
    assert theory.renyi_divergence(Problem(*LAPLACE), 1 + tilt) == close(expected)


@pytest.mark.parametrize("order", [0.5, 1, 2, inf])
@pytest.mark.parametrize("domain", [stats.t(2), stats.uniform()], ids=name)
def test_a_domain_does_not_diverge_from_itself(domain, order):
    assert 0 <= theory.renyi_divergence(Problem(domain, domain), order) < 1e-12
