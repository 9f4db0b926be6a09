"""A status and its sentences follow the evidence. test_report.py holds each claim to its status."""

import json
import math

import pytest
from click.testing import CliRunner

from iwstats import Problem, estimators, theory
from iwstats.cli.main import iwstats
from iwstats.experiments import choosing, claims
from iwstats.experiments.claims import CLAIMS, Evidence
from iwstats.experiments.claims.claim import Case, status
from iwstats.experiments.studies import dimension
from iwstats.experiments.study import Settings

from suite import SEED

BY_ID = {claim.id: claim for claim in CLAIMS}


def ruled(name):
    return BY_ID[name].rule(Evidence(Settings(seed=SEED)))


def cases(text):
    """T is true, F false and - does not count. A capital marks the paper's own example."""
    return [Case("", {}, {"t": True, "f": False}.get(c.lower()), c.isupper()) for c in text]


@pytest.mark.parametrize(
    ("text", "in_general", "somewhere"),
    [
        ("Tt", "holds", "holds"),
        ("T-", "holds", "holds"),
        ("Tf", "conditional", "holds"),
        ("tf", "conditional", "holds"),
        ("TF", "conditional", "holds"),
        ("Ft", "refuted", "holds"),
        ("f-", "refuted", "refuted"),
        ("--", "undecided", "undecided"),
    ],
)
def test_the_rule(text, in_general, somewhere):
    assert status(cases(text)) == in_general
    assert status(cases(text), somewhere=True) == somewhere


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("majority-underestimate", "not the majority at n = 2, 4, 8, 16, 32 or 64."),
        ("body-twice-tail", "holds 0.82 times as many"),
        ("skew-fades", "at none of the 5 steps in n. It is 45.0% at n = 2"),
        ("other-losses", "do not carry over with zero_one, hinge"),
        ("non-gaussian", "not the majority at every size for Laplace"),
    ],
)
def test_other_shares_refute_the_claims_on_shares(name, words, monkeypatch):
    monkeypatch.setattr(theory, "underestimation_probability", lambda problem, n: 0.45)
    ruling = ruled(name)
    assert ruling.status == "refuted"
    assert words in ruling.condition


def test_a_claim_that_is_true_in_part_says_in_which(monkeypatch):
    monkeypatch.setattr(theory, "underestimation_probability", lambda _, n: 0.6 if n < 32 else 0.4)
    ruling = ruled("majority-underestimate")
    assert ruling.status == "conditional"
    assert "underestimate at n = 2, 4, 8 and 16, but not at n = 32 or 64." in ruling.condition


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("variance-diverges", "is not infinite at a source spread of 0.25, 0.5, 0.7 or 0.75."),
        ("close-domains-help", "does not have a lower variance"),
        (
            "variance-damps-skew",
            "not come with a smaller skew for source spreads from 0.83 to 2.",
        ),
        ("reverse-negative", "is negative for none of the 18 wider sources"),
    ],
)
def test_other_moments_refute_the_claims_on_moments(name, words, monkeypatch):
    monkeypatch.setattr(theory, "moments", lambda *_, **__: theory.Moments(1.0, 1.0, 1.0))
    ruling = ruled(name)
    assert ruling.status == "refuted"
    assert words in ruling.condition


@pytest.mark.monte_carlo
@pytest.mark.parametrize("name", ["unbiased", "variance-formula", "skewness-formula"])
def test_a_wrong_estimator_refutes_each_formula(name, monkeypatch):
    """False alarms: 9e-9, the rate at which nine checks miss."""

    def mirrored(loss, weights, axis):
        return 2 - 1.1 * (loss * weights).mean(axis)

    monkeypatch.setattr(estimators, "weighted", mirrored)
    ruling = ruled(name)
    assert ruling.status == "refuted"
    assert ruling.condition.startswith("The formula does not match simulation")


@pytest.mark.monte_carlo
@pytest.mark.parametrize("name", ["variance-formula", "skewness-formula"])
def test_a_moment_that_does_not_exist_counts_against_no_formula(name):
    """False alarms: 5e-9."""
    ruling = ruled(name)
    uncounted = [row for row in ruling.evidence if row["true"] is None]
    assert ruling.status == "holds"
    assert uncounted
    assert all(row["simulated"] is None and row["setting"] in ruling.condition for row in uncounted)


@pytest.mark.monte_carlo
@pytest.mark.parametrize("name", ["lambda-bias", "tail-selects-better", "parameter-skew"])
def test_choices_made_at_random_refute_the_claims_on_them(name, monkeypatch):
    """False alarms: at most 2e-8."""

    def choices(problem, n, repetitions, rng, workers):
        return choosing.Choices(rng.normal(size=repetitions), rng.random(repetitions) < 0.5, 0.0)

    monkeypatch.setattr(choosing, "choices", choices)
    ruling = ruled(name)
    assert ruling.status == "refuted"
    assert " not " in ruling.condition


def test_the_weights_are_exponential_only_where_they_are_known_to_be():
    """A gamma(2) target over an exponential source has w = x. The others have heavier tails."""
    strict = [row for row in ruled("weights-exponential").evidence if row["reading"] == "strict"]
    (true,) = [row for row in strict if row["true"]]
    assert "gamma" in true["setting"]
    assert true["share under the mean"] == pytest.approx(1 - math.exp(-1), abs=1e-4)


@pytest.mark.parametrize("shift", dimension.SHIFTS)
def test_the_shifts_in_many_dimensions_are_what_their_names_say(shift):
    line, space = (dimension.problem_of(shift, d) for d in (1, 9))
    assert theory.target_risk(space) == pytest.approx(theory.target_risk(Problem.paper()))
    growth = theory.renyi_divergence(space, 2) / theory.renyi_divergence(line, 2)
    assert growth == pytest.approx(9 if shift == dimension.EVERY else 1)


def test_the_command_counts_claims_and_open_questions_apart(monkeypatch):
    monkeypatch.setattr(claims, "CLAIMS", [BY_ID["body-twice-tail"], BY_ID["other-losses"]])
    text = CliRunner().invoke(iwstats, ["claims"]).stdout
    assert text.startswith("body-twice-tail: holds\n")
    assert "0.6751" in text
    assert "other-losses: in part\n" in text

    printed = json.loads(CliRunner().invoke(iwstats, ["claims", "--json"]).stdout)
    assert printed["counts"] == {"claims": {"holds": 1}, "open questions": {"conditional": 1}}
    assert {"id", "status", "claim", "condition", "evidence"} < set(printed["claims"][0])
