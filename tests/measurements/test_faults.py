import json

import pytest
from click.testing import CliRunner

from iwstats import Problem, estimators, testing

import faults_table
from faults import CATALOGUE, CONTROLS
from suite import SEED

BY_NAME = {fault.name: fault for fault in CATALOGUE}
SETTINGS = {fault.check: fault for fault in CATALOGUE}


def test_the_catalogue_has_distinct_faults_for_every_check():
    assert len(BY_NAME) == len(CATALOGUE) >= 15
    assert len({fault.check for fault in CATALOGUE}) == 5


# The budget holds each check's miss rate and false-alarm rate at 1e-8.
@pytest.mark.monte_carlo
@pytest.mark.parametrize("name", BY_NAME)
def test_each_fault_is_caught_by_its_check(name, budget):
    fault = BY_NAME[name]
    assert fault.judge(fault.estimator, **budget(name)).outcome == "fail"


@pytest.mark.monte_carlo
@pytest.mark.parametrize("fault", SETTINGS.values(), ids=lambda fault: fault.check.__name__)
def test_the_same_checks_pass_without_the_fault(fault, budget):
    assert fault.judge(estimators.weighted, **budget("no fault", fault.name))


@pytest.mark.parametrize("name", BY_NAME)
def test_each_fault_is_a_change_from_the_baseline(name, request):
    path = request.config.rootpath / "tests" / "baselines" / "weighted.json"
    assert testing.compare(path, BY_NAME[name].estimator).outcome == "fail"


@pytest.mark.monte_carlo
def test_the_script_prints_a_row_for_each_fault(monkeypatch):
    # This fault puts the mean over a hundred standard errors off: no test misses by chance.
    monkeypatch.setattr(faults_table, "CATALOGUE", [BY_NAME["takes log weights for weights"]])
    output = (
        CliRunner().invoke(faults_table.main, ["--runs", "2", f"--seed={SEED}", "--json"]).output
    )
    (row,) = json.loads(output)["faults"]
    assert (row["check"], row["caught"], row["z_mean"]) == ("check_unbiased", 2, 2)
    text = faults_table.markdown([faults_table.Row(**row)])
    assert "| takes log weights for weights | `check_unbiased` |" in text.splitlines()[2]


@pytest.mark.monte_carlo
@pytest.mark.parametrize("control", CONTROLS, ids=lambda control: control.name)
def test_each_right_form_passes_every_check(control, budget):
    options = {"dtype": control.dtype, **budget(control.name)}
    battery = testing.check_battery(control.estimator, Problem.paper(), [4], **options)
    assert battery.reason == "4 pass, 1 undefined"
    assert testing.compare(estimators.weighted, control.estimator, dtype=control.dtype)


def test_the_docs_list_the_catalogue(request):
    page = (request.config.rootpath / "docs" / "methods" / "faults.md").read_text(encoding="utf-8")
    assert [each.name for each in (*CATALOGUE, *CONTROLS) if each.name not in page] == []
