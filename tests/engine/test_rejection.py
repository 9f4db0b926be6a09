import numpy as np
import pytest
from scipy import stats

from iwstats import Problem, simulate
from iwstats._engine import rejection

from suite import SEED

PAPER = Problem.paper()


@pytest.mark.parametrize("slope", [0, 0.75, -3, 50, 1e4])
def test_the_envelope_is_valid_and_tight(slope):
    z = np.geomspace(1e-9, 9, 200_001) * (np.sign(slope) or 1)
    peak = rejection.class_density(z, slope).max()
    assert peak <= rejection.envelope(slope) <= 1.002 * peak


def test_classes_are_balanced():
    def imbalance(loss, weights, y, axis=-1):
        return y.sum(axis)

    assert not simulate(PAPER, 4, 100, imbalance, sampler="rejection", keep=True).estimates.any()


def agreement(problem):
    """The p-value that both samplers give one law. The tests' false-alarm rate is 1e-8."""
    runs = (
        simulate(problem, 2, 10**6, sampler=sampler, keep=True, rng=[SEED, i]).estimates
        for i, sampler in enumerate(["direct", "rejection"])
    )
    return stats.ks_2samp(*runs).pvalue


@pytest.mark.monte_carlo
@pytest.mark.parametrize("problem", [PAPER, Problem.paper(source=stats.norm(0, 2), slope=-0.4)])
def test_rejection_agrees_with_direct_draws(problem):
    assert agreement(problem) > 1e-8


@pytest.mark.monte_carlo
def test_an_envelope_under_the_peak_is_caught(monkeypatch):
    # The height in the authors' script, in standard units. The peak is 0.608.
    monkeypatch.setattr(rejection, "envelope", lambda slope: 0.553 * 0.75)
    assert agreement(PAPER) < 1e-8


@pytest.mark.parametrize(
    ("problem", "n", "message"),
    [
        (PAPER, 3, "even n"),
        (Problem.paper(source=stats.norm(0.1, 1)), 2, "zero means"),
        (Problem.paper(target=stats.norm(0.1, 1)), 2, "zero means"),
        (Problem.paper(source=stats.t(5)), 2, "Gaussian"),
    ],
)
def test_other_designs_are_refused(problem, n, message):
    with pytest.raises(ValueError, match=message):
        simulate(problem, n, 10, sampler="rejection")
