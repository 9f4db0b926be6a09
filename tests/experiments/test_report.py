"""One whole run of `iwstats reproduce` on a fresh seed, and what it must hold."""

import json
import re
import subprocess
import sys
from collections import Counter

import pytest

from iwstats import Problem, theory
from iwstats.experiments import measures
from iwstats.experiments.contents import STUDIES

from suite import SEED

pytestmark = pytest.mark.monte_carlo

# The claims make under 40 comparisons by Monte Carlo, each with a false-alarm rate of 1e-9.
STATUSES = {
    "unbiased": "holds",
    "variance-formula": "holds",
    "skewness-formula": "holds",
    "weights-exponential": "conditional",
    "variance-diverges": "holds",
    "close-domains-help": "conditional",
    "variance-damps-skew": "conditional",
    "majority-underestimate": "holds",
    "body-twice-tail": "holds",
    "skew-fades": "holds",
    "lambda-bias": "holds",
    "tail-selects-better": "holds",
    "reverse-negative": "conditional",
}
ANSWERS = {
    "other-losses": "in part",
    "dimension": "in part",
    "non-gaussian": "yes",
    "parameter-skew": "yes",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "notes.txt").write_text("mine")
    command = [sys.executable, "-m", "iwstats", "reproduce", "--json", f"--seed={SEED}"]
    done = subprocess.run([*command, "--out", folder], capture_output=True, check=True)
    assert not done.stderr
    assert json.loads(done.stdout) == json.loads((folder / "results.json").read_bytes())
    return folder


@pytest.fixture(scope="module")
def results(folder):
    return json.loads((folder / "results.json").read_bytes(), parse_constant=pytest.fail)


def test_it_writes_its_own_files_and_touches_no_other(folder):
    figures = {f"{study.name}.{kind}" for study in STUDIES for kind in ("png", "pdf")}
    assert {f"figure{i}.pdf" for i in range(1, 6)} < figures
    assert {p.name for p in folder.iterdir()} == figures | {
        "index.html",
        "results.json",
        "notes.txt",
    }
    assert (folder / "notes.txt").read_text() == "mine"
    assert {(folder / name).read_bytes()[:4] for name in figures} == {b"\x89PNG", b"%PDF"}


def test_the_page_stands_alone_and_opens_with_the_claims(folder):
    page = (folder / "index.html").read_text("utf-8")
    assert re.findall(r'(?:src|href)="(?!#)(.{15})', page) == ["data:image/png;"] * len(STUDIES)
    opening = page.partition("<img")[0]
    shown = re.findall(r'<small>([a-z-]+),.*?class="status \w+">(.*?)<', opening, re.S)
    assert dict(shown) == STATUSES | ANSWERS


def test_the_results_say_how_to_repeat_the_run(results):
    assert results["seed"] == SEED
    assert results["options"]["problem"] == repr(Problem.paper())
    assert {"python", "iwstats", "numba"} < set(results["versions"])


def test_each_claim_has_its_status(results):
    claims = [claim for claim in results["claims"] if claim["kind"] == "claim"]
    assert {claim["id"]: claim["status"] for claim in claims} == STATUSES
    assert results["counts"]["claims"] == Counter(STATUSES.values())


def test_the_docs_give_each_claim_its_status(pytestconfig):
    page = (pytestconfig.rootpath / "docs/methods/claims.md").read_text("utf-8")
    shown = re.findall(r"^\| `([a-z-]+)` \|.*?\| ([a-z ]+) \|", page, re.M)
    assert dict(shown) == STATUSES | ANSWERS


def test_the_simulated_shares_are_the_exact_ones(results):
    """False alarms: 6e-9 by Hoeffding's bound. A problem with no shift is the planted fault."""
    rows, margin = results["figures"]["figure5"]["rows"], measures.margin(10_000, 1e-9)
    assert all(abs(row["share in the body"] - row["exact share"]) < margin for row in rows)
    unshifted = theory.underestimation_probability(measures.shifted(1), 2)
    assert abs(rows[0]["share in the body"] - unshifted) > margin
