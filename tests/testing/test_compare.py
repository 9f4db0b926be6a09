import functools
import math

import numpy as np
import pytest
from scipy import special, stats

from iwstats import Population, Problem, estimators, theory
from iwstats.estimators.table import OURS
from iwstats.testing import Baseline, compare

from suite import SEED

WEIGHTED = [name for name in OURS if name != "unweighted"]


@functools.cache
def recorded(name):
    return Baseline.record(OURS[name].function)


def plain(loss, weights, axis=-1):
    return np.mean(loss * weights, axis)


def normalized(loss, weights, axis=-1):
    return (loss * weights).sum(axis) / weights.sum(axis)


def in_logs(loss, weights):
    terms, signs = np.log(np.abs(loss)) + np.log(np.abs(weights)), np.sign(loss * weights)
    total, sign = special.logsumexp(terms, b=signs, return_sign=True)
    return sign * np.exp(total) / len(loss)


def softmax(loss, weights):
    return special.softmax(np.log(weights)) @ loss


def by_covariance(loss, weights):
    slope = (
        np.cov(loss * weights, weights)[0, 1] / np.var(weights, ddof=1) if np.ptp(weights) else 0
    )
    return plain(loss, weights) - slope * (weights.mean() - 1)


def capped(loss, weights):
    return plain(loss, np.minimum(weights, weights.sum() / math.sqrt(len(loss))))


def reordered(name):
    return lambda loss, weights: OURS[name].function(loss[::-1], weights[::-1])


def relogged(name):
    return lambda loss, weights: OURS[name].function(loss, np.exp(np.log(weights)))


@pytest.mark.parametrize(
    ("name", "refactored"),
    [
        (
            "weighted",
            lambda loss, weights: sum(
                a * b / len(loss) for a, b in zip(loss, weights, strict=True)
            ),
        ),
        ("weighted", lambda loss, weights: math.fsum(loss * weights) / len(loss)),
        ("weighted", in_logs),
        ("unweighted", lambda loss, weights: np.average(loss)),
        ("self_normalized", lambda loss, weights: np.average(loss, weights=weights)),
        ("self_normalized", softmax),
        ("self_normalized", normalized),
        ("weighted", lambda loss, w: loss.mean() + plain(loss, w - 1)),
        ("truncated", capped),
        ("control_variate", by_covariance),
        *((name, reordered(name)) for name in WEIGHTED),
        *((name, relogged(name)) for name in WEIGHTED),
    ],
)
def test_rounding_is_no_change(name, refactored):
    assert compare(recorded(name), refactored)


@pytest.mark.parametrize("cap", [10, 1e5, 1e6, 1e8, 1e10, 1e12])
@pytest.mark.parametrize("name", WEIGHTED)
def test_clipping_is_a_change(name, cap):
    def clipped(loss, weights):
        return OURS[name].function(loss, np.minimum(weights, cap))

    changes = compare(recorded(name), clipped).changes
    assert min(max(change.probe.weights) for change in changes) > cap


@pytest.mark.parametrize("cap", [1e5, 1e8, 1e30])
@pytest.mark.parametrize("name", OURS)
def test_clipping_the_losses_is_a_change(name, cap):
    def clipped(loss, weights):
        return OURS[name].function(np.minimum(loss, cap), weights)

    assert compare(recorded(name), clipped).outcome == "fail"


@pytest.mark.parametrize(
    ("name", "altered"),
    [
        ("weighted", lambda loss, w: plain(loss, np.minimum(w, 1e99))),
        ("weighted", lambda loss, w: plain(loss, np.maximum(w, 1e-12))),
        ("weighted", lambda loss, w: plain(loss[w > 0], w[w > 0])),
        ("weighted", lambda loss, w: plain(np.where(loss == 0, 1e-9, loss), w)),
        ("weighted", lambda loss, w: plain(loss[:65_536], w[:65_536])),
        ("self_normalized", lambda loss, w: loss @ w / (w.sum() + 1e-16)),
        (
            "self_normalized",
            lambda loss, w: np.average(loss, weights=w) * (np.ptp(w) > 0 or len(w) < 3),
        ),
        ("pareto_smoothed", plain),
        ("self_normalized", lambda loss, w: normalized(loss, w) * (w.max() < 1e15)),
        ("self_normalized", lambda loss, w: normalized(loss, w) * (1 + (w.max() > 1e12) / 1e4)),
        ("self_normalized", lambda loss, w: normalized(loss, w) if w.any() else 0.0),
        ("weighted", lambda loss, w: plain(np.abs(loss), w)),
        ("weighted", lambda loss, w: plain(loss.clip(-100), w)),
        ("weighted", lambda loss, w: plain(loss, np.abs(w))),
        ("weighted", lambda loss, w: np.nanmean(loss * w)),
        ("weighted", lambda loss, w: plain(np.where(w == 0, 0, loss), w)),
        ("weighted", lambda loss, w: plain(loss, np.nan_to_num(w))),
    ],
)
def test_a_change_on_rare_input_is_seen(name, altered):
    assert compare(recorded(name), altered).outcome == "fail"


@pytest.mark.parametrize("n", [1, 2, 3, 25, 101, 300])
def test_a_change_at_one_size_is_reported_with_its_size(n):
    comparison = compare(recorded("weighted"), lambda a, b: plain(a, b) * (1 + (len(a) == n) / 50))
    assert {change.probe.n for change in comparison.changes} == {n}
    assert comparison.changes[0].relative == pytest.approx(0.02)
    assert f"n = {n}" in str(comparison)


def test_rtol_allows_low_precision():
    def rounded(loss, weights):
        return float(f"{plain(loss, weights):.7g}")

    assert not compare(recorded("weighted"), rounded)
    assert compare(recorded("weighted"), rounded, rtol=1e-6)


def test_changing_the_input_is_a_change_that_keeps_its_estimate():
    def in_place(loss, weights):
        loss *= weights
        return loss.mean()

    change = compare(recorded("weighted"), in_place).changes[0]
    assert change.new == (pytest.approx(change.old.estimate), "changed its input loss")
    comparison = compare(in_place, in_place)
    assert comparison
    assert "search among random data sets stopped" in str(comparison)


def test_mixing_the_rows_of_a_batch_is_a_change():
    def mixed(loss, weights, axis=-1):
        return plain(loss, weights / weights.mean(), axis)

    faults = {change.new.fault for change in compare(recorded("self_normalized"), mixed).changes}
    assert faults == {"behaved otherwise in a batch"}


@pytest.mark.needs_jit
def test_two_estimators_that_agree_are_also_searched():
    comparison = compare(estimators.weighted, plain)
    assert (comparison.outcome, comparison.effect) == ("pass", None)
    assert comparison.repetitions > 13_000


@pytest.mark.monte_carlo
def test_the_search_finds_what_no_probe_shows():
    # The fault touches every data set of this size, so it cannot be missed.
    def altered(loss, weights, axis=-1):
        return plain(loss, weights, axis) * (1 + (loss.shape[axis] == 13))

    (change,) = compare(plain, altered, n=13, rng=SEED).changes
    assert (change.probe.name, change.probe.n) == ("found by search", 13)


@pytest.mark.monte_carlo
def test_the_effect_is_the_shift_of_the_sampling_distribution():
    effect = compare(plain, lambda a, b, axis=-1: 1.1 * plain(a, b), rng=SEED).effect
    exact = theory.moments(Problem.paper(), 8)
    rate, mean, variance = effect.shifts
    assert rate.new < rate.old
    assert variance.new / variance.old == pytest.approx(1.21)
    # Bounded terms and 6 standard errors: a false alarm has probability 2e-9.
    assert abs(variance.new - variance.old - 0.21 * exact.variance) < 6 * variance.standard_error
    assert abs(mean.new - mean.old - 0.1 * exact.mean) < 6 * mean.standard_error
    # The planted faults: no shift in the variance, and one of 11% in the mean.
    assert variance.new - variance.old > 6 * variance.standard_error
    assert abs(mean.new - mean.old - 0.11 * exact.mean) > 6 * mean.standard_error


@pytest.mark.needs_jit
def test_the_effect_leaves_out_a_variance_that_may_not_exist():
    heavy = Problem.paper(source=stats.norm(0, 0.6))
    effect = compare(plain, estimators.truncated, problem=heavy, n=64).effect
    assert [shift.statistic for shift in effect.shifts] == ["underestimation_rate", "mean"]


@pytest.mark.needs_jit
def test_a_crash_is_a_change_with_no_effect_to_measure():
    comparison = compare(plain, lambda loss, weights: 1 / 0)
    assert (comparison.outcome, comparison.effect) == ("fail", None)
    assert "division by zero" in comparison.notes[0]


def test_two_baselines_compare_if_they_hold_the_same_data_sets():
    old = recorded("weighted")
    assert compare(old, recorded("truncated")).outcome == "fail"
    with pytest.raises(ValueError, match="different data sets"):
        compare(old, Baseline("part", old.probes[:3], old.behaviours[:3]))


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="new must be an estimator"):
        compare(plain, 3)
    with pytest.raises(ValueError, match="rtol must be at least 1e-11"):
        compare(plain, plain, rtol=0)
    with pytest.raises(ValueError, match="neither old nor new"):
        compare(lambda loss: 0, lambda loss: 1)


def test_the_noise_of_a_recorded_estimator_is_no_change(tmp_path):
    Baseline.record(by_covariance).save(tmp_path / "b.json")
    changes = compare(tmp_path / "b.json", estimators.control_variate).changes
    assert not [change for change in changes if change.probe.is_valid]


def test_a_robust_estimator_that_changes_beside_a_huge_loss_is_seen():
    old = Baseline.record(lambda loss, weights: np.median(loss))
    assert not compare(old, lambda loss, weights: np.median(loss) * (1 + (loss.max() > 1e30)))


def test_raising_where_it_returned_nan_is_a_change():
    (first, *_) = compare(
        Baseline.record(normalized), lambda a, w: np.average(a, weights=w)
    ).changes
    assert (first.probe.name, first.new.fault) == ("all weights zero", "raised ZeroDivisionError")


def test_a_slight_change_to_either_way_of_calling_is_seen():
    for ndim in (1, 2):

        def altered(loss, weights, axis=-1, ndim=ndim):
            return plain(loss, weights, axis) * (1 + 1e-7 * (loss.ndim == ndim))

        assert compare(recorded("weighted"), altered).outcome == "fail"


def by_label(loss, weights, x, y, x_target):
    return plain(loss, weights) + (x_target.mean() - x.mean()) * y.mean()


@pytest.mark.monte_carlo
@pytest.mark.parametrize(
    "problem", [Problem.paper(), Population([-1, 1, 2, -2], [1, 2, 3, 4], range(4), [1, -1, 1, 1])]
)
def test_estimators_that_see_the_data_are_searched(problem):
    def reordered(loss, weights, y, x_target, x):
        assert len(x_target) == 7
        return by_label(loss[::-1], weights[::-1], x[::-1], y[::-1], x_target[::-1])

    def altered(loss, weights, x, y, x_target):
        return by_label(loss, weights, x, y, x_target[1:])

    options = {"problem": problem, "n_target": 7, "rng": SEED}
    same = compare(by_label, reordered, **options)
    assert (same.outcome, same.probes) == ("pass", 0)
    # The fault touches most data sets, so it cannot be missed.
    (change,) = compare(by_label, altered, **options).changes
    found = change.probe.arrays(), change.probe.extras
    assert change.new.estimate == pytest.approx(altered(*found[0], **found[1]))


@pytest.mark.needs_jit
def test_estimators_that_see_the_data_and_both_crash_are_inconclusive():
    def broken(loss, weights, x):
        return x[:, 5]

    assert compare(broken, broken).outcome == "inconclusive"
