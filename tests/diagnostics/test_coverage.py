"""The promised rates, on fresh samples.

Each assertion is an exact binomial test that a rate which keeps its promise fails with probability
at most 1e-9. Each planted fault's rate is so far off that it is missed still more rarely.
"""

import numpy as np
import pytest
from scipy import stats

from iwstats import Problem, diagnose, draw, theory
from iwstats.definitions.losses import LOSSES
from iwstats.diagnostics import model_choice as candidates
from iwstats.diagnostics.intervals import limits

import calibration
from suite import DEEP, SEED

pytestmark = pytest.mark.monte_carlo

FALSE_ALARM = 1e-9
RUNS = 100_000 if DEEP else 10_000


@pytest.fixture
def rng(request):
    return np.random.default_rng([SEED, *request.node.name.encode()])


def keeps(promise, rate, runs):
    return stats.binom.cdf(round(rate * runs), runs, promise) > FALSE_ALARM


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("mean", "std", "n"), [(0, 0.75, 16), (0, 1.25, 16), (0.3, 0.78, 64)])
def test_the_default_interval_covers(mean, std, n, loss, rng):
    problem = Problem.paper(source=stats.norm(mean, std), loss=loss)
    assert keeps(0.94, calibration.cell(problem, n, RUNS, rng)["default coverage"], RUNS)


def test_the_interval_for_exact_weights_covers(rng):
    problem = Problem.paper(loss="hinge")
    data, risk = draw(problem, 16, RUNS, rng=rng), theory.target_risk(problem)

    def coverage(tail):
        low, high = limits(data.loss, data.weights, tail, exact=True)
        return np.mean((low <= risk) & (risk <= high))

    assert keeps(0.94, coverage(0.025), RUNS)
    assert not keeps(0.94, coverage(0.25), RUNS)


def test_the_t_interval_is_caught(rng):
    row = calibration.cell(Problem.paper(loss="hinge"), 16, RUNS, rng)
    assert not keeps(0.94, row["t coverage"], RUNS)


def test_real_data_are_covered_where_the_t_interval_fails(rng):
    row = calibration.randhie("prediction", 1.5, 2000, rng, peers=False)
    assert keeps(0.9, row["default coverage"], 2000)
    assert not keeps(0.9, row["t coverage"], 2000)


def test_the_truly_best_candidate_stays_plausible(rng, monkeypatch):
    models = calibration.tie(Problem.paper())
    assert keeps(0.95, calibration.selection(models, 64, 300, rng)["plausible"], 300)
    monkeypatch.setattr(candidates, "_least_excess", lambda *_: 1.0)
    assert not keeps(0.95, calibration.selection(models, 64, 300, rng)["plausible"], 300)


@pytest.mark.parametrize("scale", [1, 9])
def test_the_study_measures_the_intervals_that_users_get(rng, scale):
    data = draw(Problem.paper(), 64, 5, rng=rng)
    loss, weights = data.loss, data.weights * scale
    default = limits(loss, weights, 0.025)
    for exact, study in enumerate([default, calibration.exact_limits(loss, weights, default)]):
        found = [diagnose(*each, exact_weights=exact) for each in zip(loss, weights, strict=True)]
        assert np.transpose(study) == pytest.approx(np.array([each.interval for each in found]))
