"""The studies of other estimators say what their numbers show."""

import pytest
from matplotlib.container import ErrorbarContainer
from matplotlib.figure import Figure

from iwstats import estimators
from iwstats.experiments.studies import estimator_family, self_normalizing
from iwstats.experiments.study import Settings, matching

from suite import SEED

pytestmark = pytest.mark.monte_carlo


def test_self_normalising_turns_the_effect_around(monkeypatch):
    """False alarms: under 1e-9. The plain estimator in its place is the planted fault."""
    findings = self_normalizing.compute(Settings(seed=SEED))
    (row,) = matching(findings.rows, estimator="self_normalized", n=8)
    assert row["skewness"] == pytest.approx(0.188493, abs=1e-5)
    assert "self-normalising turns the effect around" in findings.summary

    monkeypatch.setattr(estimators, "self_normalized", estimators.weighted)
    assert "does not turn" in self_normalizing.compute(Settings(seed=SEED)).summary


def test_noise_is_not_shown_as_a_bias():
    """False alarms: 1e-6, by the study's z-test. The self-normalised bias is the planted fault."""
    findings = estimator_family.compute(Settings(seed=SEED))
    biased = findings.summary.partition(". ")[0]
    assert "self_normalized" in biased
    assert "weighted" not in biased

    figure = Figure()
    estimator_family.draw(figure, findings)
    for axes in figure.axes:
        bars = [each for each in axes.containers if isinstance(each, ErrorbarContainer)]
        assert [each.has_yerr for each in bars] == [True] * len(estimator_family.FAMILY)
