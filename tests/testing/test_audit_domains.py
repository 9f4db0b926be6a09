"""The audit passes a metric on the losses that it can produce, and excuses nothing else."""

import numpy as np
import pytest
from sklearn import metrics

from iwstats.testing import audit, check_law

import zoo

pytestmark = pytest.mark.needs_jit


def against(metric, truth=0.0, predict=lambda loss: loss, **options):
    def wrapper(loss, weights):
        return metric(np.full_like(loss, truth), predict(loss), sample_weight=weights, **options)

    return wrapper


def of_losses(change):
    return lambda loss, weights, axis=-1: zoo.normalized(change(loss), weights, axis)


@pytest.mark.monte_carlo
@pytest.mark.parametrize(
    ("function", "losses"),
    [
        (against(metrics.mean_absolute_error), "non_negative"),
        (against(metrics.log_loss, 1.0, lambda loss: np.exp(-loss), labels=[0, 1]), "moderate"),
        (against(metrics.brier_score_loss, 0.0, np.sqrt, pos_label=1), "unit"),
        (against(metrics.zero_one_loss), "zero_one"),
        (of_losses(lambda loss: loss > 0.5), "zero_one"),
    ],
)
def test_a_metric_passes_on_its_own_losses(function, losses, budget):
    report = audit(function, **budget(function))
    assert (report.outcome, report.matches, report.losses) == ("pass", "self_normalized", losses)
    assert [law for law, found in report.laws.items() if found.outcome == "fail"] == ["unbiased"]
    assert report.outside.observed != report.outside.expected == report.outside.loss[0]
    assert str(report).startswith("On losses")
    assert f"losses={losses!r}" in report.laws["loss_shift"].replay.replace('"', "'")


@pytest.mark.parametrize("sign", [abs, np.positive])
@pytest.mark.parametrize("cap", [1, 5, 20, 36, 100, 1e4])
def test_a_silent_clip_is_no_domain(cap, sign):
    verdict = check_law(of_losses(lambda loss: sign(loss).clip(max=cap)), "no_shift")
    assert verdict.outcome == "fail"
    assert verdict.loss.max() > cap


@pytest.mark.monte_carlo
def test_a_narrow_domain_excuses_no_other_fault(budget):
    def unweighted(loss, weights):
        return np.mean(loss > 0.5)

    report = audit(unweighted, **budget("unweighted"))
    assert (report.losses, report.laws["corrects"].outcome) == ("zero_one", "fail")


def test_no_domain_is_inferred_for_an_estimator_that_is_wrong_on_0_and_1():
    report = audit(of_losses(lambda loss: abs(loss).clip(max=0.9)))
    assert (report.outcome, report.losses) == ("fail", "real")


def test_expecting_loss_shift_catches_a_dropped_sign():
    assert audit(of_losses(abs), expect=["loss_shift"]).laws["loss_shift"].outcome == "fail"
    assert check_law(of_losses(abs), "loss_shift", losses="non_negative")
