import math

import numba
import numpy as np
import pytest
from scipy import stats

from iwstats import Population, Problem, draw, estimators, simulate, theory

from suite import SEED

PAPER = Problem.paper()
WIDE = Problem.paper(source=stats.norm(0, 1.25))
ALL = ("mean", "variance", "skewness", "underestimation_rate")


def plain(loss, weights):
    return (loss * weights).mean()


@pytest.mark.parametrize("repetitions", [300, pytest.param(200_001, marks=pytest.mark.needs_jit)])
def test_the_summary_is_that_of_the_kept_estimates(repetitions):
    run = simulate(WIDE, 3, repetitions, keep=True)
    x = run.estimates
    assert len(np.unique(x)) == repetitions
    expected = (x.mean(), x.var(), stats.skew(x), (x < theory.target_risk(WIDE)).mean())
    assert [getattr(run, name) for name in ALL] == pytest.approx(expected, rel=1e-10)
    assert run.standard_errors.mean == pytest.approx(stats.sem(x))
    assert run == simulate(WIDE, 3, repetitions)


@pytest.mark.needs_jit
@pytest.mark.parametrize("sampler", ["direct", "tail_boosted"])
@pytest.mark.parametrize(("n", "repetitions"), [(1, 100), (7, 12_000), (100_001, 3)])
def test_every_kind_of_estimator_sees_the_same_data(n, repetitions, sampler):
    def run(estimator):
        return simulate(PAPER, n, repetitions, estimator, keep=True, sampler=sampler)

    ours = run(estimators.weighted)
    for other in map(run, [plain, lambda loss, weights, axis: (loss * weights).mean(axis)]):
        np.testing.assert_allclose(other.estimates, ours.estimates, rtol=1e-12)
        np.testing.assert_array_equal(other.log_ratios, ours.log_ratios)


@pytest.mark.needs_jit
def test_a_long_self_normalized_estimate_is_pooled_by_weight():
    average = numba.njit(lambda loss, weights: (loss * weights).sum() / weights.sum())
    runs = [
        simulate(PAPER, 100_001, 2, e, keep=True) for e in (estimators.self_normalized, average)
    ]
    np.testing.assert_allclose(runs[0].estimates, runs[1].estimates, rtol=1e-12)


@pytest.mark.monte_carlo
@pytest.mark.parametrize(("problem", "sampler"), [(WIDE, "direct"), (WIDE, "tail_boosted")])
def test_standard_errors_are_calibrated(problem, sampler):
    runs = [simulate(problem, 2, 20_000, sampler=sampler, rng=[SEED, i]) for i in range(200)]
    exact = theory.moments(problem, 2)
    truth = (
        exact.mean,
        exact.variance,
        exact.skewness,
        theory.underestimation_probability(problem, 2),
    )
    # The terms are bounded, so the scores are normal and each test's false-alarm rate is 1e-8.
    low, high = stats.chi2.ppf([5e-9, 1 - 5e-9], len(runs))
    for name, value in zip(ALL, truth, strict=True):
        scores = np.array(
            [(getattr(r, name) - value) / getattr(r.standard_errors, name) for r in runs]
        )
        assert low < (scores**2).sum() < high, name
        assert ((2 * scores) ** 2).sum() > high, name


@pytest.mark.parametrize(
    ("std", "values", "bars"),
    [
        (0.7, ["finite", "inf", "nan"], [False, False, False]),
        (0.75, ["finite", "finite", "inf"], [True, False, False]),
        (0.85, ["finite"] * 3, [True, False, False]),
        (0.9, ["finite"] * 3, [True, True, False]),
        (0.95, ["finite"] * 3, [True, True, True]),
    ],
)
def test_only_what_exists_is_reported(std, values, bars):
    run = simulate(Problem.paper(source=stats.norm(0, std)), 4, 50)
    reported = [getattr(run, name) for name in ALL[:3]]
    assert ["finite" if math.isfinite(v) else str(v) for v in reported] == values
    assert [error is not None for error in run.standard_errors[:3]] == bars
    assert len(run.notes) == bars.count(False)
    assert repr(run).count("±") == 1 + sum(bars)
    assert np.isfinite(run.sample).all()


def test_boosting_gives_the_papers_variance_an_error_bar_but_not_its_skewness():
    run = simulate(PAPER, 4, 50, sampler="tail_boosted")
    assert run.standard_errors.variance > 0
    assert (run.skewness, run.standard_errors.skewness) == (math.inf, None)


def test_an_estimate_equal_to_the_risk_is_no_underestimate():
    run = simulate(Problem.paper(source=stats.norm(), loss="zero_one"), 4, 200, keep=True)
    assert (run.estimates == 0.25).any()
    assert run.underestimation_rate == (run.estimates == 0).mean()


def test_one_data_set_has_no_standard_errors():
    assert set(simulate(WIDE, 4, 1).standard_errors) == {None}


def test_rng_takes_what_numpy_takes():
    seeds = [5, np.random.default_rng(5), np.random.SeedSequence(5), 6, None]
    means = [simulate(PAPER, 2, 10, rng=rng).mean for rng in seeds]
    assert means[0] == means[1] == means[2]
    assert len(set(means)) == 3


def test_progress_adds_up():
    steps = []
    simulate(PAPER, 1, 100, plain, progress=steps.append)
    assert len(steps) > 1
    assert sum(steps) == 100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 0}, "n must be at least 1"),
        ({"n": 2.5}, "n must be a whole number"),
        ({"n": 10**9}, "n is limited to 100,000,000"),
        ({"repetitions": math.nan}, "repetitions must be a whole number"),
        ({"repetitions": 10**14}, "n × repetitions is limited"),
        ({"repetitions": 10**9, "keep": True}, "repetitions with keep is limited"),
        ({"workers": 0}, "workers must be at least 1"),
        ({"executor": 2}, "executor must be"),
        ({"n_target": 0}, "n_target must be at least 1"),
        ({"problem": "paper"}, "problem must be"),
        ({"rng": -1}, "rng must be"),
        ({"sampler": "mcmc"}, "sampler must be one of"),
        ({"estimator": "weighted"}, "estimator must be a function"),
        ({"estimator": lambda loss, weights: math.nan}, "estimator returned nan on loss="),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        simulate(**{"problem": PAPER, "n": 2, "repetitions": 10, **options})


@pytest.mark.needs_jit
@pytest.mark.parametrize("n", [1, 3, 13, 20_000])
@pytest.mark.parametrize("name", ["weighted", "unweighted", "self_normalized"])
@pytest.mark.parametrize("sampler", ["direct", "tail_boosted"])
def test_whole_blocks_in_one_kernel_have_the_bits_of_the_stages(sampler, name, n):
    ours = getattr(estimators, name)
    problem, repetitions = Problem.paper(loss="hinge"), 700_000 // n
    fused, staged = (
        simulate(problem, n, repetitions, estimator, keep=True, sampler=sampler)
        for estimator in (ours, lambda loss, weights, axis: ours(loss, weights, axis))
    )
    assert np.array_equal(fused.estimates, staged.estimates)
    assert np.array_equal(fused.log_ratios, staged.log_ratios)
    assert fused.sample == staged.sample


@pytest.mark.needs_jit
@pytest.mark.parametrize(("mean", "bars"), [(0.2, 3), (2, 1), (6, 0)])
def test_a_moment_that_the_run_cannot_reach_has_no_error_bar(mean, bars):
    problem = Problem.paper(source=stats.norm(mean, 1))
    run = simulate(problem, 8, 100_000)
    assert [error is not None for error in run.standard_errors[:3]] == [k < bars for k in range(3)]
    assert sum("too rare for this run" in note for note in run.notes) == 3 - bars
    assert None not in simulate(problem, 8, 1000, sampler="tail_boosted").standard_errors


@pytest.mark.needs_jit
def test_weights_that_are_all_zero_are_named_as_the_cause():
    problem = Problem(stats.uniform(-2, 4), stats.uniform(0, 1))
    with pytest.raises(ValueError, match="since all of the weights are 0"):
        simulate(problem, 2, 1000, estimators.self_normalized)


@pytest.mark.needs_jit
def test_an_estimator_sees_the_rows_of_draw_and_target_rows_of_its_own():
    def shapes(loss, weights, x, y, x_target):
        assert (x.shape, y.shape, x_target.shape) == ((4, 1), (4,), (7, 1))
        return x[:, 0] @ y + weights @ loss

    data = draw(PAPER, 4, 50, rng=3)
    run = simulate(PAPER, 4, 50, shapes, n_target=7, keep=True, rng=3)
    expected = (data.x * data.y + data.weights * data.loss).sum(axis=1)
    np.testing.assert_allclose(run.estimates, expected)


@pytest.mark.needs_jit
def test_an_estimate_equal_to_a_negative_risk_is_no_underestimate():
    population = Population([-0.3, -0.1], [1, 1])
    run = simulate(population, 2, 400, keep=True)
    assert run.target_risk == pytest.approx(-0.2)
    assert 0 < run.underestimation_rate == (run.estimates < -0.25).mean()
