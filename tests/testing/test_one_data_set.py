"""Estimators that are right on batches, and wrong as their users call them."""

import pytest

from iwstats import Problem, estimators, testing

pytestmark = pytest.mark.monte_carlo


def one_short(loss, weights, axis=-1):
    return (loss * weights).sum(axis) / (loss.shape[axis] - (loss.ndim == 1))


def batches_only(loss, weights, axis=-1):
    return (loss * weights).sum(axis) / loss.shape[1]


def clips_alone(loss, weights, axis=-1):
    return (loss * (weights.clip(max=1e4) if loss.ndim == 1 else weights)).mean(axis)


def other_default(loss, weights, axis=None):
    return (loss * weights).sum() if axis is None else (loss * weights).mean(axis)


each_fault = pytest.mark.parametrize("wrong", [one_short, batches_only, clips_alone, other_default])


@each_fault
def test_equivalence_fails_and_says_how_it_called(wrong, budget):
    verdict = testing.check_equivalent(wrong, estimators.weighted, Problem.paper(), 8, **budget())
    assert verdict.outcome == "fail"
    assert "when called with one data set" in verdict.reason


@each_fault
def test_both_forms_of_compare_fail(wrong, request):
    stored = request.config.rootpath / "tests" / "baselines" / "weighted.json"
    assert testing.compare(stored, wrong).outcome == "fail"
    assert testing.compare(estimators.weighted, wrong, n=4096).outcome == "fail"


@pytest.mark.parametrize("check", [testing.check_unbiased, testing.check_distribution])
def test_a_statistical_check_fails_on_two_answers(check, budget):
    verdict = check(one_short, Problem.paper(), 8, **budget(check))
    assert verdict.outcome == "fail"
    assert "when called with one data set" in verdict.reason
