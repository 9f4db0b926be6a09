import numpy as np
import pytest
from scipy import special, stats

from iwstats import Problem, draw

from suite import SEED

LOSSES = {
    "squared": lambda margin: (1 - margin) ** 2,
    "zero_one": lambda margin: 1.0 * (margin <= 0),
    "hinge": lambda margin: np.maximum(1 - margin, 0),
    "logistic": lambda margin: np.logaddexp(0, -margin),
}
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
    np.testing.assert_allclose(data.weights, ratio, rtol=1e-12)
    margins = data.y * np.dot(data.x, problem.theta)
    np.testing.assert_allclose(data.loss, LOSSES[loss](margins), rtol=1e-11, atol=1e-14)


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


def test_a_zero_margin_is_an_error():
    assert draw(Problem.paper(theta=0, loss="zero_one"), 4, 4).loss.all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("paper", 2, 2), "problem must be an iwstats.Problem"),
        ((Problem.paper(), 10**5, 10**5), "limited to 100,000,000"),
        ((Problem(stats.norm(1e200), stats.norm()), 2, 2), "too far apart"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        draw(*arguments)
