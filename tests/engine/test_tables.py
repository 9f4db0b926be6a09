"""The errors that the docs state for a table, held against SciPy with no sampling."""

import numpy as np
import pytest
from scipy import special, stats

from iwstats import Problem, draw, theory
from iwstats._engine.fitting import evaluate
from iwstats._kernels.cells import WEIGHT_ROOT

import twins

NORMAL = stats.norm()
HISTOGRAM = stats.rv_histogram(([1, 5, 2, 9], [-2, -1.5, 0.1, 0.3, 2]), density=False)
PROBLEMS = {
    "paper": Problem.paper(),
    "jump of the loss": Problem.paper(loss="zero_one"),
    "sharp labels": Problem.paper(loss="hinge", slope=1e5),
    "far from the boundary": Problem(stats.norm(2.5, 0.3), stats.norm(2.5, 0.3), 0.4, slope=2),
    "far apart": Problem.paper(source=stats.norm(10, 1)),
    "narrow target": Problem.paper(target=stats.norm(0.5, 1e-5)),
    "kink of the density": Problem(stats.laplace(0.1, 0.7), stats.laplace(-0.2, 1)),
    "unmarked kink": Problem(stats.triang(0.3, -2, 4), stats.uniform(-1, 2), 2.0),
    "jumps of the density": Problem(HISTOGRAM, stats.beta(2, 3, -1, 2), 1.2),
    "pole": Problem(stats.gamma(0.3), stats.gamma(0.4)),
    "zero at the edge": Problem(stats.gamma(2.5), stats.gamma(1.5)),
    "power tails": Problem(stats.pareto(6), stats.pareto(5.5)),
    "weights that underflow": Problem(stats.t(5, 0, 0.75), NORMAL),
    "losses that underflow": Problem(stats.cauchy(), NORMAL, loss="logistic"),
}
each_problem = pytest.mark.parametrize("problem", PROBLEMS.values(), ids=PROBLEMS)
PLACES = np.array([1e-6, 0.1, 0.35, 0.6, 0.9, 1 - 1e-6])[:, None]


def tabulated(urn, t):
    """x, the weight and the loss at the places t of every cell, and each cell's probability."""
    root, loss = (evaluate(cubics, t) for cubics in np.split(urn.table.values.T, 2))
    probabilities = twins.alias_probabilities(urn.table.alias)[: len(urn.label)]
    cell, t = np.broadcast_arrays(np.arange(len(urn.label)), t)
    x = urn.inputs(cell.ravel(), t.ravel())[0].reshape(t.shape)
    return x, root**WEIGHT_ROOT, loss, probabilities


@each_problem
def test_weights_and_losses_are_those_of_the_point_in_every_cell(problem):
    urn = problem.drawer.direct()
    x, weights, loss, _ = tabulated(urn, PLACES)
    is_resolved = np.abs(x) > 1e-299  # nearer to a pole, x stands for points that floats lack

    def is_close(values, function):
        # Beside a zero or a pole, the rounding of x itself is more than the relative error.
        exact = np.array([function(x * (1 + nudge)) for nudge in (-4e-15, 0, 4e-15)])
        allowed = 1e-7 * exact[1] + np.nan_to_num(np.ptp(exact, axis=0), nan=np.inf) + 1e-300
        return (np.abs(values - exact[1]) <= allowed)[is_resolved].all() and (values >= 0).all()

    with np.errstate(invalid="ignore"):
        assert is_close(
            weights, lambda x: np.exp(problem.target.logpdf(x) - problem.source.logpdf(x))
        )
    assert is_close(loss, lambda x: twins.LOSSES[problem.loss](urn.label * problem.theta * x))
    assert not is_close(
        loss * (1 + 3e-7), lambda x: twins.LOSSES[problem.loss](urn.label * problem.theta * x)
    )


@each_problem
def test_points_have_the_sources_distribution(problem):
    urn = problem.drawer.direct()
    ends, *_, probabilities = tabulated(urn, np.array([[0.0], [1.0]]))
    left, right = np.sort(ends, axis=0)
    tails = np.geomspace(1e-12, 0.5, 20)
    x = np.append(problem.source.ppf(tails), problem.source.isf(tails))[:, None]
    rows, inside = np.nonzero((left <= x) & (x < right))
    low, high = np.zeros(len(rows)), np.ones(len(rows))
    for _ in range(50):
        middle = (low + high) / 2
        is_under = urn.inputs(inside, middle)[0][:, 0] < x[rows, 0]
        low, high = np.where(is_under, middle, low), np.where(is_under, high, middle)
    cdf = (right <= x) @ probabilities + np.bincount(rows, low * probabilities[inside], len(x))
    np.testing.assert_allclose(cdf, problem.source.cdf(x[:, 0]), rtol=0, atol=1e-9)


def test_labels_have_their_probability():
    problem = Problem(stats.norm(1.5, 0.5), NORMAL, slope=3.0)
    urn = problem.drawer.direct()
    negative = tabulated(urn, PLACES)[-1][urn.label < 0].sum()
    assert negative == pytest.approx(special.ndtr(-4.5 / np.hypot(1, 1.5)), abs=1e-9)


@each_problem
def test_a_boosted_table_holds_each_finite_moment(problem):
    orders = [order for order in (1, 2, 3) if problem.has_moment(order)]
    urn = problem.drawer.boosted(orders, 0.1)
    nodes, shares = np.polynomial.legendre.leggauss(6)
    _, weights, loss, probabilities = tabulated(urn, (nodes[:, None] + 1) / 2)
    exact = theory.moments(problem)
    with np.errstate(divide="ignore"):
        log_masses = np.log(probabilities) + urn.table.log_ratios
    central = [0, exact.variance, exact.skewness * exact.variance**1.5]
    for k in orders:
        moment = (shares / 2 @ (np.exp(log_masses / k) * (weights * loss - exact.mean)) ** k).sum()
        assert moment == pytest.approx(central[k - 1], rel=1e-6, abs=1e-6 * exact.mean * (k == 1))


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (stats.gamma(0.03), stats.gamma(0.04)),
        (stats.beta(0.01, 1), stats.beta(0.02, 1)),
        (stats.weibull_min(0.03), stats.weibull_min(0.03)),
        (stats.beta(1, 0.05), stats.beta(1, 0.1)),
        (stats.gamma(0.05, 1), stats.gamma(0.1, 1)),
        (stats.beta(0.1, 0.1, -3, 3), stats.beta(0.2, 0.3, -3, 3)),
        (stats.gamma(0.873, -0.35, 1.96), stats.gamma(0.51, -0.35, 1.96)),
    ],
)
def test_mass_nearer_to_a_pole_than_floats_go_keeps_its_weight(source, target):
    problem = Problem(source, target, loss="zero_one")
    nodes, shares = np.polynomial.legendre.leggauss(6)
    for urn in (problem.drawer.direct(), problem.drawer.boosted([1, 2], 0.1)):
        x, weights, _, probabilities = tabulated(urn, (nodes[:, None] + 1) / 2)
        if urn.is_boosted:
            probabilities = probabilities * np.exp(urn.table.log_ratios)
        assert shares / 2 @ weights @ probabilities == pytest.approx(1, abs=1e-6)
        assert (source.support()[0] < x).all()
        assert (x < source.support()[1]).all()


def test_a_source_of_any_scale_is_sampled():
    for scale in (1e-300, 1e200):
        data = draw(Problem(stats.norm(0, scale), stats.norm(0, 1.1 * scale), 1 / scale), 4, 50)
        z = data.x / scale
        np.testing.assert_allclose(data.weights, stats.norm.pdf(z, 0, 1.1) / NORMAL.pdf(z), 1e-7)


def test_a_source_that_floats_cannot_hold_is_refused():
    with pytest.raises(ValueError, match="cannot be sampled"):
        draw(Problem(stats.t(0.01), NORMAL), 2, 2)
