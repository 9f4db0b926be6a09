import numpy as np
import pytest
from scipy import special, stats

from iwstats import Population, Problem, draw, simulate

from suite import SEED
from twins import LOSSES

COVARIANCE = np.array([[1.0, 0.4, 0.1], [0.4, 2.0, -0.3], [0.1, -0.3, 0.7]])
PROBLEMS = {
    "gaussian": Problem(stats.norm(0.3, 0.8), stats.norm(-0.2, 1.1), -0.7, slope=1.5),
    "multivariate": Problem(
        stats.multivariate_normal([0.1, 0.0, -0.4], COVARIANCE),
        stats.multivariate_normal([0.0, 0.5, 0.2], COVARIANCE[::-1, ::-1]),
        [0.5, -0.2, 0.9],
        slope=[1.0, 0.3, -0.5],
    ),
    "student": Problem(stats.t(5, 0.2, 0.9), stats.laplace(0, 1), 0.8, slope=0.5),
    "bounded": Problem(stats.uniform(-2, 4), stats.beta(2, 3, -1, 2), 1.2),
}
each_problem = pytest.mark.parametrize("problem", PROBLEMS.values(), ids=PROBLEMS)


@each_problem
@pytest.mark.parametrize("loss", LOSSES)
def test_weights_and_losses_follow_from_the_points(problem, loss):
    data = draw(problem.replace(loss=loss), 7, 90)
    ratio = problem.target.pdf(data.x) / problem.source.pdf(data.x)
    np.testing.assert_allclose(data.weights, ratio, rtol=1e-7)
    margins = data.y * np.dot(data.x, problem.theta)
    np.testing.assert_allclose(data.loss, LOSSES[loss](margins), rtol=1e-7, atol=1e-14)


@each_problem
@pytest.mark.monte_carlo
def test_points_follow_the_source_and_labels_the_probit(problem):
    data = draw(problem, 1, 400_000, rng=SEED)
    signal, positive = np.dot(data.x, problem.slope).ravel(), data.y.ravel() > 0
    other = np.dot(problem.source.rvs(400_000, random_state=SEED % 2**32), problem.slope)
    # Both tests have a false-alarm rate of 1e-8: Kolmogorov-Smirnov's and Hoeffding's.
    assert stats.ks_2samp(signal, other).pvalue > 1e-8
    assert stats.ks_2samp(1.1 * signal, other).pvalue < 1e-8
    limit = np.sqrt(np.log(2e8) / 2 / len(signal))
    assert abs(np.mean(np.sign(signal) * (positive - special.ndtr(signal)))) < limit
    assert abs(np.mean(np.sign(signal) * (positive - special.ndtr(1.25 * signal)))) > limit


@each_problem
@pytest.mark.needs_jit
@pytest.mark.parametrize(("n", "repetitions"), [(8, 20_000), (3, 1), (13, 7001), (40_000, 3)])
def test_the_data_sets_are_those_that_simulate_uses(problem, n, repetitions):
    data = draw(problem, n, repetitions, rng=3)
    run = simulate(problem, n, repetitions, keep=True, rng=3)
    np.testing.assert_allclose(run.estimates, (data.loss * data.weights).mean(axis=1), 1e-13)
    np.testing.assert_array_equal(draw(problem, n, 1, rng=3).x, data.x[:1])


@pytest.mark.monte_carlo
def test_a_population_gives_its_own_rows_with_their_probabilities():
    selection, loss = np.array([1.0, 50, 7, 0.01, 20]), np.array([-1.0, 0.1, 2, 3e9, 0])
    population = Population(loss, selection, x=np.arange(5), y=[1, 0, 0, 1, 1])
    data = draw(population, 10, 100_000, rng=SEED)
    rows = data.x.astype(int)
    np.testing.assert_array_equal(data.loss, loss[rows])
    np.testing.assert_array_equal(data.weights, population.weights[rows])
    np.testing.assert_array_equal(data.y, population.y[rows])

    def fits(masses):
        """Exact binomial tests, at a false-alarm rate of 1e-8 in all."""
        law, counts = stats.binom(rows.size, masses / masses.sum()), np.bincount(rows.ravel())
        return 10 * np.minimum(law.cdf(counts), law.sf(counts - 1)).min() > 1e-8

    assert fits(selection)
    assert not fits(selection * [1.2, 1, 1, 1, 1])


def test_a_population_without_inputs_draws_none():
    data = draw(Population([1.0, 2.0], [1.0, 3.0]), 4, 2)
    assert (data.x, data.y, data.loss.shape) == (None, None, (2, 4))


def test_a_zero_margin_is_an_error():
    assert draw(Problem.paper(theta=0, loss="zero_one"), 4, 4).loss.all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("paper", 2, 2), "problem must be an iwstats.Problem"),
        ((Problem.paper(), 10**5, 10**5), "limited to 100,000,000"),
        ((Problem(stats.norm(1e200), stats.norm()), 2, 2), "float64"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        draw(*arguments)
