import math

import numpy as np
import pytest
from scipy import stats

from iwstats import Population, Problem, estimators, testing, theory
from iwstats._engine.proposal import OutOfReach
from iwstats._engine.sampler import Sampler

from suite import SEED

KEY = np.random.default_rng(SEED).integers(2**64, size=3, dtype=np.uint64)
NORMAL_3 = stats.multivariate_normal(np.zeros(3))
PROBLEMS = {
    "paper": Problem.paper(),
    "wrong labels": Problem.paper(loss="zero_one", slope=4),
    "slight shift": Problem.paper(source=stats.norm(0.01, 1)),
    "narrow target": Problem.paper(target=stats.norm(0.5, 1e-7)),
    "laplace": Problem(stats.laplace(0, 0.6), stats.laplace(0, 1)),
    "singular edge": Problem(stats.gamma(2.5), stats.gamma(1.5)),
    "multivariate": Problem(stats.multivariate_normal([0.2, 0, 0], 0.8), NORMAL_3),
    "population": Population(np.arange(50.0), np.geomspace(1e-9, 1, 50)),
    "damped": Problem(stats.multivariate_normal(np.zeros(3), 0.7), NORMAL_3, loss="hinge"),
}


def blocks(problem, n, count):
    sampler = Sampler.boosted(problem, n, [1, 2])
    return list(sampler.samples(KEY, 0, count * sampler.block_rows))


@pytest.mark.monte_carlo
@pytest.mark.parametrize("problem", PROBLEMS.values(), ids=PROBLEMS)
def test_ratios_are_bounded_with_mean_one_and_weights_reach_a_million(problem):
    batches = blocks(problem, 2, 30)
    ratios = np.exp(np.concatenate([batch.log_ratios for batch in batches]))
    assert ratios.max() <= 2.25 * (1 + 1e-12)
    # Hoeffding's bound, at a false-alarm rate of 1e-8. A ratio 5% off is the planted fault.
    limit = 2.25 * math.sqrt(math.log(2e8) / 2 / len(ratios))
    assert abs(ratios.mean() - 1) < limit < abs(1.05 * ratios.mean() - 1)
    # Over 3% of the data sets reach it, so 1,024 all miss it with probability under 1e-13.
    assert batches[0].weights[:1024].max() > 1e6


FAR = stats.multivariate_normal([2.5, 2.5], 0.1)
PLANE = stats.multivariate_normal([0, 0], 0.6), stats.multivariate_normal([0, 0])
RARE_LABELS = {
    "far from the boundary": Problem(FAR, FAR, theta=0.2),
    "far, and of the wrong sign": Problem(FAR, FAR, theta=-1.0, loss="zero_one"),
    "far in one dimension": Problem(stats.norm(3, 0.4), stats.norm(3, 0.4), 1 / 3, slope=2.5),
    "sharp": Problem.paper(loss="zero_one", slope=1e5),
    "sharp in two dimensions": Problem(*PLANE, loss="zero_one", slope=1e4),
    "no score": Problem(*PLANE, theta=0.0),
}


@pytest.mark.monte_carlo
@pytest.mark.parametrize("problem", RARE_LABELS.values(), ids=RARE_LABELS)
def test_moments_that_rest_on_rare_labels_are_reached(problem, budget):
    def too_large(loss, weights, axis=-1):
        return 1.1 * estimators.weighted(loss, weights, axis)

    for check, rtol in ((testing.check_unbiased, 0.02), (testing.check_variance, 0.1)):
        assert check(estimators.weighted, problem, 8, rtol=rtol, **budget(problem, rtol))
        assert check(too_large, problem, 8, rtol=rtol, **budget(problem, -rtol)).outcome == "fail"


@pytest.mark.monte_carlo
@pytest.mark.parametrize("d", [1, 2])
def test_a_loss_that_is_rare_under_the_source_and_has_no_weight_is_reached(d, budget):
    source = stats.multivariate_normal([3.0] * d, 0.3)
    problem = Problem(source, stats.multivariate_normal([3.5] * d, 0.05), 1.0, "zero_one", 3.0)
    exact = theory.moments(problem, 4, estimator="unweighted").variance
    for expected, outcome in ((exact, "pass"), (1.2 * exact, "fail")):
        options = {"expected": expected, "rtol": 0.1, **budget(d, outcome)}
        assert (
            testing.check_variance(estimators.unweighted, problem, 4, **options).outcome == outcome
        )


@pytest.mark.parametrize(
    "problem",
    [
        Problem.paper(source=stats.norm(40, 1)),
        Problem.paper(source=stats.norm(0, 0.05)),
        Problem(stats.multivariate_normal([40, 0, 0]), NORMAL_3),
        Problem(stats.norm(), stats.t(5)),
    ],
)
def test_a_moment_on_weights_beyond_float64_is_out_of_reach(problem):
    with pytest.raises(OutOfReach, match="order 1"):
        Sampler.boosted(problem, 4, [1])
