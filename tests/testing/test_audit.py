import functools
import re
import warnings
from pathlib import Path

import hypothesis
import numpy as np
import pytest
from scipy import integrate, stats

from iwstats import estimators, testing
from iwstats.testing import audit, check_law

import zoo

pytestmark = pytest.mark.needs_jit

REQUIRED = ("batch", "order", "no_shift", "corrects")
REPORTED = (
    *("unbiased", "consistent", "scale_free", "zero_weight", "repetition"),
    *("loss_shift", "loss_scale", "in_range"),
)
SPECIMENS = zoo.SOUND | zoo.UNSOUND


@functools.cache
def report_on(name):
    return audit(SPECIMENS[name].function)


@pytest.mark.monte_carlo
@pytest.mark.parametrize("name", SPECIMENS)
def test_the_audit_tells_the_truth(name, budget):
    specimen = SPECIMENS[name]
    report = audit(specimen.function, **budget(name))
    broken = [law for law in REQUIRED if report.laws[law].outcome == "fail"]
    assert broken == specimen.fails.split(), report
    assert report.outcome == ("fail" if broken else "pass"), report
    assert specimen.says in report.description
    if specimen.obeys is not None:
        assert [law for law in REPORTED if report.laws[law]] == specimen.obeys.split(), report


def _scaled_at(rows):
    return lambda loss, weights: zoo.normalized(loss, weights) * (1 + 1e-4 * (len(loss) == rows))


def _off_in_long_batches(loss, weights, axis=-1):
    return zoo.plain(loss, weights) + 1e-4 * (loss.ndim == 2 and len(loss) > 1024)


# Each is the self-normalised estimator, or the plain one, with one small fault.
PLANTED = {
    "batch": _off_in_long_batches,
    "order": lambda loss, weights: zoo.normalized(loss, weights) + 1e-4 * loss[0],
    "no_shift": _scaled_at(100_003),
    "corrects": zoo.reweighted(zoo.normalized, lambda w: w**0.15),
    "unbiased": zoo.reweighted(zoo.plain, lambda w: w.clip(max=1e8)),
    "consistent": zoo.reweighted(zoo.normalized, lambda w: w.clip(max=1e3)),
    "scale_free": lambda loss, weights: loss @ weights / max(weights.sum(), 1),
    "zero_weight": zoo.reweighted(zoo.normalized, lambda w: w + 1e-4),
    "repetition": zoo.reweighted(zoo.normalized, lambda w: w.clip(max=1e3)),
    "loss_shift": lambda loss, weights: zoo.normalized(loss.clip(max=1e5), weights),
    "loss_scale": lambda loss, weights: zoo.normalized(loss, weights) + 1e-4,
    "in_range": _scaled_at(1031),
}


@pytest.mark.monte_carlo
@pytest.mark.parametrize("law", REQUIRED + REPORTED)
def test_each_law_fails_on_a_planted_fault_and_holds_without_it(law, budget):
    assert check_law(PLANTED[law], law, **budget(law)).outcome == "fail"
    assert check_law(zoo.plain if law == "unbiased" else zoo.normalized, law, **budget(law, 0))


@pytest.mark.monte_carlo
def test_sampling_finds_a_bias_that_only_larger_data_sets_have(budget):
    def late(loss, weights):
        return zoo.plain(loss, weights) * (0.98 if len(loss) > 20 else 1)

    verdict = check_law(late, "unbiased", **budget("late"))
    assert verdict.outcome == "fail"
    assert verdict.interval[0] < 0.98 * verdict.expected < verdict.interval[1]


@pytest.mark.monte_carlo
def test_an_estimator_of_one_minibatch_is_not_called_consistent(budget):
    def first_rows(loss, weights):
        return zoo.plain(loss[:256], weights[:256])

    assert "hardly fallen" in check_law(first_rows, "consistent", **budget("first")).reason


@pytest.mark.monte_carlo
def test_the_limit_is_the_one_that_quadrature_gives(budget):
    def integrand(x):
        source, target = stats.norm.pdf(x, 0, 1.3), stats.norm.pdf(x)
        mean_loss = 1 + x * x / 4 - x * (2 * stats.norm.cdf(x) - 1)
        return source**0.25 * target**0.75 * mean_loss

    verdict = check_law(zoo.SOUND["tempered"].function, "consistent", **budget("limit"))
    assert verdict.interval[0] < integrate.quad(integrand, -12, 12)[0] < verdict.interval[1]
    assert "tends to 0.6" in verdict.reason


def test_a_clip_too_high_to_sample_is_not_consistent():
    verdict = check_law(zoo.reweighted(zoo.plain, lambda w: w.clip(max=1e7)), "consistent")
    assert verdict.outcome == "fail"
    assert "clipped at 10000000" in verdict.reason


def test_a_law_that_no_data_set_could_test_is_not_said_to_hold():
    def refuses_whole_weights(loss, weights):
        assert (weights % 1).any()
        return zoo.normalized(loss, weights)

    assert check_law(refuses_whole_weights, "repetition").outcome == "inconclusive"


@pytest.mark.monte_carlo
def test_a_noisy_unbiased_estimator_fails_no_more_often_than_stated(budget):
    def halves(loss, weights, axis=-1):
        """Each half's mean loss is the other's baseline."""
        first, second = (part.mean(axis, keepdims=True) for part in np.array_split(loss, 2, axis))
        baselines = np.where(np.arange(loss.shape[-1]) < (loss.shape[-1] + 1) // 2, second, first)
        return np.mean(baselines + weights * (loss - baselines), axis)

    seed, runs = budget("halves")["rng"], 20
    verdicts = [check_law(halves, "unbiased", false_alarm=0.1, rng=seed + i) for i in range(runs)]
    assert sum(v.outcome == "fail" for v in verdicts) <= stats.binom.isf(1e-8, runs, 0.1)


def test_a_sum_is_not_said_to_have_a_limit():
    assert "tends to" not in report_on("sum").laws["consistent"].reason


@pytest.mark.parametrize(
    ("name", "matches"),
    [
        ("np.average", "self_normalized"),
        ("plain float32", "weighted"),
        ("regression", "control_variate"),
        ("clipped", None),
        ("leak", None),
        ("clipped loss", None),
    ],
)
def test_it_matches_one_of_ours_only_if_it_always_equals_it(name, matches):
    assert report_on(name).matches == matches


def test_a_counterexample_is_small_and_true():
    verdict = check_law(lambda a, w: zoo.plain(abs(a), w), "no_shift", losses="real")
    assert (verdict.loss.size, verdict.weights.tolist()) == (1, [1.0])
    assert verdict.observed == abs(verdict.loss[0]) == -verdict.expected


def test_a_failure_gives_its_size_the_designs_and_the_waiver():
    text = str(report_on("shrinkage"))
    for words in (
        "off by 50%",
        "ordinary rows it is off by 0.388%",
        "shrinkage",
        "--allow no_shift",
    ):
        assert words in " ".join(text.split())


def test_allow_waives_a_law_and_expect_requires_one():
    assert audit(zoo.UNSOUND["shrinkage"].function, allow=["no_shift"])
    assert audit(zoo.average, expect=["scale_free", "in_range"])
    report = audit(zoo.plain, expect="scale_free")
    assert (report.outcome, report.reason) == ("fail", "it breaks scale_free")
    assert "--allow" not in str(report)


def _normalizes_in_place(loss, weights):
    weights /= weights.sum()
    return loss @ weights


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (_normalizes_in_place, "changed its input weights"),
        (lambda loss, weights: 1 / 0, "raised ZeroDivisionError"),
        (lambda loss, weights: loss.reshape(-1, 2 if len(loss) > 40 else 1).mean(), "raised"),
        (lambda loss, weights: zoo.plain(loss * loss / loss, weights), "returned nan"),
        (lambda loss, weights: loss * weights, "returned shape"),
        (lambda loss, weights: None, "returned None"),
    ],
)
def test_misbehaving_on_ordinary_data_fails_whatever_is_allowed(function, words):
    for verdict in (audit(function, allow=REQUIRED), check_law(function, "in_range")):
        assert verdict.outcome == "fail"
        assert words in verdict.reason
        assert verdict.loss is not None
        assert verdict.loss.size <= 41
        assert all(float(f"{each:.1g}") == each for each in verdict.weights)


def test_refusing_awkward_data_is_noted_and_no_failure():
    report = audit(SPECIMENS["log space"].function, losses="real", allow=["no_shift"])
    assert any("negative losses" in note for note in report.notes)

    def needs_rows(loss, weights):
        if len(loss) < 25:
            raise ValueError("too few rows")
        return zoo.plain(loss, weights)

    report = audit(needs_rows)
    assert (report.outcome, report.matches) == ("pass", "weighted")
    assert "too few rows" in report.notes[0]


def test_a_random_estimator_breaks_batch_and_is_blamed_for_nothing_else():
    random = np.random.default_rng(0)

    def bootstrap(loss, weights):
        rows = random.integers(len(loss), size=len(loss))
        return zoo.plain(loss[rows], weights[rows])

    report = audit(bootstrap, allow=["batch"])
    assert (report.laws["batch"].outcome, report.laws["order"].outcome) == ("fail", "inconclusive")
    assert report.outcome == "inconclusive"


def test_the_precision_is_found_unless_it_is_given():
    single = zoo.SOUND["plain float32"].function
    assert (audit(single).dtype, report_on("np.average").dtype) == ("float32", "float64")
    assert audit(single, dtype="float64").dtype == "float64"

    def slightly_off(loss, weights):
        return zoo.plain(loss, weights) * (1 + 2e-5)

    assert check_law(slightly_off, "no_shift", dtype=np.float32)
    assert check_law(slightly_off, "no_shift").outcome == "fail"
    assert check_law(lambda a, w: round(zoo.plain(a, w), 2), "no_shift").outcome == "fail"


def test_laws_that_need_free_weights_do_not_apply_to_an_estimator_of_x():
    laws = report_on("doubly robust").laws
    tested = [law for law in laws if laws[law].outcome != "undefined"]
    assert tested == ["batch", "order", "corrects", "unbiased", "consistent"]
    assert "not applicable" in str(report_on("doubly robust"))
    with pytest.raises(ValueError, match="cannot expect in_range"):
        audit(zoo.doubly_robust, expect=["in_range"])


def test_n_target_sets_the_size_of_the_target_sample():
    sizes = set()

    def looks(loss, weights, x_target):
        sizes.add(x_target.shape)
        return zoo.plain(loss, weights)

    assert check_law(looks, "order", n_target=7)
    assert sizes == {(7, 1)}


def test_an_estimator_that_pairs_source_and_target_rows_breaks_order():
    def paired(loss, weights, x_target):
        return zoo.plain(loss, weights) + 1e-3 * x_target[0, 0]

    assert "x_target reversed" in check_law(paired, "order").reason


def test_a_warning_is_not_an_exception():
    def chatty(loss, weights):
        warnings.warn("mind the gap", RuntimeWarning, stacklevel=1)
        return zoo.plain(loss, weights)

    assert check_law(chatty, "order")


def test_a_replay_line_gives_the_verdict_again():
    names = {"testing": testing, "estimators": estimators}
    report = audit(estimators.unweighted, expect=["in_range"], rng=None)
    assert eval(report.replay, names).reason == report.reason
    assert eval(report.laws["zero_weight"].replay, names) == report.laws["zero_weight"]


def test_the_guides_settings_let_a_failing_example_fail():
    guide = (Path(__file__).parents[2] / "docs/guides/test-an-estimator.md").read_text("utf-8")
    (line,) = re.findall(r"^@(settings\(.*\))$", guide, re.MULTILINE)

    @eval(line, vars(hypothesis))
    @hypothesis.given(n=hypothesis.strategies.integers(1, 8))
    @hypothesis.example(n=9)
    def is_small(n):
        assert n < 9

    with pytest.raises(AssertionError):
        is_small()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"expect": ["scalefree"]}, "one of batch, order.* not 'scalefree'"),
        ({"allow": [3]}, "a law to allow"),
        ({"expect": ["order"], "allow": ["order"]}, "both expected and allowed"),
        ({"losses": "positive"}, "losses must be one of real"),
        ({"dtype": "int8"}, "dtype"),
        ({"false_alarm": 0}, "false_alarm"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        audit(zoo.plain, **options)


def test_an_unknown_law_and_a_non_function_are_refused():
    with pytest.raises(ValueError, match="law must be one of"):
        check_law(zoo.plain, "speed")
    with pytest.raises(ValueError, match="must be a function"):
        audit("weighted")
