"""A status follows its evidence. test_report.py holds each claim to its status."""

import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from iwstats import Problem, estimators, theory
from iwstats.cli.main import iwstats
from iwstats.experiments import claims, measures
from iwstats.experiments.claims import CLAIMS, Evidence
from iwstats.experiments.claims.claim import Case, status
from iwstats.experiments.studies import dimension
from iwstats.experiments.study import Settings

from suite import SEED

BY_ID = {claim.id: claim for claim in CLAIMS}


def ruled(name):
    return BY_ID[name].rule(Evidence(Settings(seed=SEED))).status


@pytest.mark.parametrize(
    ("cases", "expected"),
    [
        ([(True, True), (True, False)], "holds"),
        ([(True, True), (False, False)], "conditional"),
        ([(True, False), (False, False)], "conditional"),
        ([(False, True), (True, False)], "refuted"),
        ([(False, False)], "refuted"),
    ],
)
def test_the_rule(cases, expected):
    assert status([Case("", {}, true, example) for true, example in cases]) == expected


@pytest.mark.parametrize("name", ["majority-underestimate", "body-twice-tail", "skew-fades"])
def test_other_shares_refute_the_claims_on_shares(name, monkeypatch):
    monkeypatch.setattr(theory, "underestimation_probability", lambda problem, n: 0.45)
    assert ruled(name) == "refuted"


@pytest.mark.parametrize("name", ["variance-diverges", "close-domains-help", "variance-damps-skew"])
def test_other_moments_refute_the_claims_on_moments(name, monkeypatch):
    monkeypatch.setattr(theory, "moments", lambda *_, **__: theory.Moments(1.0, 1.0, 1.0))
    assert ruled(name) == "refuted"


@pytest.mark.monte_carlo
@pytest.mark.parametrize("name", ["unbiased", "variance-formula"])
def test_a_scaled_estimator_refutes_the_formulas(name, monkeypatch):
    """False alarms: 3e-9, the rate at which three checks miss."""
    monkeypatch.setattr(estimators, "weighted", lambda loss, w, axis: 1.1 * (loss * w).mean(axis))
    assert ruled(name) == "refuted"


@pytest.mark.monte_carlo
@pytest.mark.parametrize("name", ["lambda-bias", "tail-selects-better"])
def test_parts_drawn_at_random_refute_the_claims_on_lambda(name, monkeypatch):
    """False alarms: at most 6e-9."""

    def choices(problem, n, repetitions, rng):
        return rng.normal(size=repetitions), rng.random(repetitions) < 0.5, 0.0

    monkeypatch.setattr(measures, "choices", choices)
    assert ruled(name) == "refuted"


@pytest.mark.parametrize("shift", dimension.SHIFTS)
def test_the_shifts_in_many_dimensions_are_what_their_names_say(shift):
    line, space = (dimension.problem_of(shift, d) for d in (1, 9))
    assert theory.target_risk(space) == pytest.approx(theory.target_risk(Problem.paper()))
    growth = theory.renyi_divergence(space, 2) / theory.renyi_divergence(line, 2)
    assert growth == pytest.approx(9 if shift == "every coordinate shifted" else 1)


def test_the_command_prints_the_claim_its_status_and_its_numbers(monkeypatch):
    monkeypatch.setattr(claims, "CLAIMS", [replace(BY_ID["body-twice-tail"], id="twice")])
    text = CliRunner().invoke(iwstats, ["claims"]).stdout
    assert text.startswith("twice: holds\n    At the smallest size")
    assert "0.6751" in text
    (ruling,) = json.loads(CliRunner().invoke(iwstats, ["claims", "--json"]).stdout)["claims"]
    assert (ruling["id"], ruling["status"]) == ("twice", "holds")
