import json
import math
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

from iwstats import Population, Problem, estimators, profile, simulate, simulate_selection, theory

from suite import SEED

pytestmark = pytest.mark.needs_jit

PAPER = Problem.paper()
WIDE = Problem.paper(source=stats.norm(0, 1.25))
GAINS = Population(-(np.linspace(0, 2, 50) ** 2), np.linspace(0.3, 1, 50))
BOTH = {"weighted": estimators.weighted, "self_normalized": estimators.self_normalized}


def exact_figures(problem, n, name):
    moments = theory.moments(problem, n, estimator=name)
    bias, std = moments.mean - problem.risk(), math.sqrt(moments.variance)
    return {"bias": bias, "std": std, "rmse": math.hypot(bias, std), "skewness": moments.skewness}


@pytest.mark.monte_carlo
@pytest.mark.parametrize(("problem", "sampler"), [(GAINS, "direct"), (WIDE, "tail_boosted")])
def test_figures_and_differences_are_the_theorys_within_calibrated_errors(problem, sampler):
    """The terms are bounded, so the scores are normal and each test's false-alarm rate is 1e-9."""
    runs = [profile(BOTH, problem, 3, 10_000, sampler=sampler, rng=[SEED, i]) for i in range(200)]
    plain, normalized = (exact_figures(problem, 3, name) for name in BOTH)
    plain["underestimation_rate"] = theory.underestimation_probability(problem, 3)
    differences = {f"{name}_difference": normalized[name] - plain[name] for name in normalized}
    low, high = stats.chi2.ppf([5e-10, 1 - 5e-10], len(runs))
    for place, truths in enumerate([plain, normalized | differences]):
        for name, truth in truths.items():
            rows = [run.rows[place] for run in runs]
            scores = np.array([(row[name] - truth) / row[f"{name}_error"] for row in rows])
            assert low < (scores**2).sum() < high, name
            assert ((2 * scores) ** 2).sum() > high, name


def test_estimators_share_their_data_sets_even_if_one_overwrites_them():
    def careless(loss, weights, axis=-1):
        weights *= loss
        return weights.mean(axis) + 0.125

    row = profile([careless, estimators.weighted], WIDE, 4, 1000).rows[1]
    assert (row["estimator"], row["bias_difference"]) == ("weighted", pytest.approx(-0.125))
    assert row["bias_difference_error"] < 1e-5 * row["bias_error"]


def test_it_boosts_only_where_a_moment_needs_it():
    def sampler(functions, problem):
        return profile(functions, problem, 8, 10_000).rows[0]["sampler"]

    assert sampler(BOTH, WIDE) == sampler(estimators.self_normalized, PAPER) == "direct"
    assert sampler(BOTH, PAPER) == "tail_boosted"


def test_what_does_not_exist_has_no_value_no_error_and_no_difference():
    found = profile(BOTH, Problem.paper(source=stats.norm(0, 0.6)), [4], 1000)
    plain, normalized = found.rows
    assert plain["std"] == plain["rmse"] == math.inf
    assert math.isnan(plain["skewness"])
    for name in ("std", "rmse", "skewness"):
        assert plain[f"{name}_error"] is normalized[f"{name}_difference"] is None
        assert normalized[f"{name}_error"] > 0
    assert normalized["bias_difference_error"] > 0
    assert "weighted, n = 4: The variance is infinite" in repr(found)
    assert json.loads(found.to_json(), parse_constant=pytest.fail)["rows"][0]["std"] == "inf"


def test_a_size_has_the_same_bits_whatever_else_is_asked_for():
    alone = profile(BOTH, PAPER, 8, 200_000, workers=1)
    with ThreadPoolExecutor(3) as pool:
        together = profile(BOTH, PAPER, [8, 2, 8], 200_000, executor=pool)
    assert [row["n"] for row in together.rows] == [2, 8, 2, 8]
    assert together.rows[1::2] == alone.rows


def test_a_constant_has_no_spread_and_no_skewness():
    (row,) = profile(lambda loss, weights, x_target: len(x_target), WIDE, 2, 50, n_target=3).rows
    assert (row["bias"], row["std"]) == pytest.approx((3 - WIDE.risk(), 0))
    assert math.isnan(row["skewness"])


def test_the_frame_has_a_row_of_numbers_for_each_estimator_and_size():
    steps = []
    frame = profile(BOTH, PAPER, [2, 4], 100, progress=steps.append).to_frame()
    assert frame[["estimator", "n"]].to_numpy().tolist() == [[e, n] for e in BOTH for n in (2, 4)]
    assert frame["skewness_error"].isna().tolist() == [True, True, False, False]
    assert frame["skewness_difference"].dtype == float
    assert sum(steps) == 200


def test_the_figure_shows_names_as_they_are_and_says_what_it_leaves_out(tmp_path):
    named = {"_a $x^$ <b>\a": estimators.weighted, "other": estimators.self_normalized}
    figure = profile(named, PAPER, [2, 8], 100).plot(tmp_path / "profile.svg")
    assert np.isnan(figure.axes[3].lines[0].get_ydata().astype(float)).all()
    texts = list(ElementTree.parse(tmp_path / "profile.svg").getroot().itertext())
    assert r"_a $x^$ <b>\x07" in texts
    assert any(text.startswith("No finite value") for text in texts)


def leaky(loss, weights, axis=-1):
    return (loss * weights / weights.mean()).mean(axis)


def test_every_kind_of_run_refuses_an_estimator_that_leaks():
    for run in (simulate, simulate_selection):
        with pytest.raises(ValueError, match="leak into each other"):
            run(PAPER, 8, 1000, leaky)
    with pytest.raises(ValueError, match=r"estimator mine lets .* leak into each other"):
        profile({**BOTH, "mine": leaky}, PAPER, 8, 1000)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"estimators": {}}, "estimators is empty"),
        ({"estimators": "weighted"}, "estimator must be a function"),
        ({"estimators": [lambda *_: 0, lambda *_: 1]}, "has 2 called <lambda>"),
        ({"estimators": {"odd": lambda *_: 1 / 0}}, "estimator odd raised ZeroDivisionError"),
        ({"sizes": []}, "sizes is empty"),
        ({"sizes": [4, 0]}, "n must be at least 1"),
        ({"repetitions": 1}, "repetitions must be at least 2"),
        ({"sampler": "mcmc"}, "sampler must be one of"),
        ({"problem": Problem(stats.cauchy(), stats.cauchy())}, "risk that is infinite"),
        ({"problem": GAINS, "estimators": lambda loss, weights, x: 0}, "has no x"),
    ],
)
def test_bad_input_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        profile(**{"estimators": BOTH, "problem": PAPER, "sizes": 2, "repetitions": 10, **changes})


def test_a_rare_loss_is_boosted_for_an_estimator_that_has_every_moment():
    problem = Problem.paper(loss="zero_one", slope=1e6)
    (row,) = profile(estimators.self_normalized, problem, 8, 1000).rows
    assert (row["sampler"], row["std"] > 0) == ("tail_boosted", True)


def test_float32_is_excused_only_the_weights_that_no_moment_rests_on():
    def narrow(loss, weights, axis=-1):
        return (loss.astype(np.float32) * weights.astype(np.float32)).mean(axis)

    _, row = profile([estimators.weighted, narrow], PAPER, 8, 1_000_000).rows
    assert abs(row["std_difference"]) < row["std_error"] / 100
    with pytest.raises(ValueError, match="returned inf"):
        profile(narrow, Problem.paper(source=stats.norm(0, 0.715)), 8, 10_000)
