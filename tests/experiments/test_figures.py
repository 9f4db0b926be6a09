import json
import math
import subprocess
import sys

import pytest
from scipy import stats

from iwstats import Problem
from iwstats.experiments import report
from iwstats.experiments.figures import figure1, figure4
from iwstats.experiments.study import Settings

pytestmark = pytest.mark.needs_jit

FIGURES = [study for study in report.STUDIES if study.takes_problem]
AWKWARD = {
    "atoms": Problem(stats.norm(), stats.norm(), loss="zero_one"),
    "constant": Problem(stats.norm(), stats.norm(), theta=0),
    "rounded constant": Problem(stats.norm(), stats.norm(), theta=0, loss="logistic"),
    "space": Problem(stats.multivariate_normal([0, 1], 2), stats.multivariate_normal([0, 0])),
}


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("study", FIGURES, ids=lambda study: study.name)
def test_figures_take_other_problems(study, name):
    findings = study.compute(Settings(AWKWARD[name], (1, 4), 100))
    assert "nan" not in findings.summary
    assert study.files(findings)[f"{study.name}.png"].startswith(b"\x89PNG")


def test_the_class_conditionals_are_densities():
    findings = figure1.compute(Settings(Problem.paper(source=stats.norm(0.5, 0.75))))
    step = findings.arrays["x"][1] - findings.arrays["x"][0]
    assert [c.sum() * step for c in findings.arrays["curves"].values()] == pytest.approx(
        [1] * 4, 1e-3
    )
    assert findings.rows[1]["prior"] == pytest.approx(stats.norm.cdf(0.5 / 1.25), 1e-4)


def test_one_point_chooses_a_lambda_that_has_no_mean():
    rows = figure4.compute(Settings(sizes=(1, 2), repetitions=100)).rows
    assert [row["mean error"] is None for row in rows] == [True, True, False, False]


def test_a_figure_runs_alone_with_the_problem_s_options(tmp_path):
    script = [sys.executable, "-m", "iwstats.experiments.figures.figure5", "--out", tmp_path]
    options = ["--source-std", "1", "--loss", "zero_one", "--sizes", "4", "--json"]
    done = subprocess.run([*script, *options], capture_output=True, check=True)
    assert json.loads(done.stdout)["rows"][0]["exact share"] == pytest.approx(0.75**4)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["figure5.pdf", "figure5.png"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sizes": ()}, "number of --sizes must be at least 1"),
        ({"sizes": (0, 2)}, "--sizes must be at least 1"),
        ({"repetitions": 5}, "--repetitions must be at least 100"),
        ({"repetitions": 10**9}, "is limited to 20,000,000"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        Settings(**options)


def test_a_folder_that_cannot_be_made_is_refused_before_the_work(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ValueError, match=r"cannot write to .*: Not a directory"):
        report.reproduce(Settings(), tmp_path / "file" / "report", pytest.fail)


def test_an_interrupted_run_leaves_the_last_report_as_it_was(tmp_path):
    def interrupt(steps):
        raise KeyboardInterrupt

    (tmp_path / "figure1.png").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        report.reproduce(Settings(), tmp_path, interrupt)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("problem", "best"),
    [
        (Problem.paper(loss="logistic", slope=3), 5.08),
        (Problem.paper(theta=1e9), 1 / math.sqrt(math.pi) - 1e9),
        (Problem(stats.norm(0, 1e-9), stats.norm(0, 1e-9), 0, slope=1e9), 1e9 / math.sqrt(math.pi)),
    ],
)
def test_the_best_lambda_is_found_at_any_scale(problem, best):
    found = figure4.compute(Settings(problem, (2,), 100)).rows[0]["best lambda"]
    assert found == pytest.approx(best, rel=2e-3)


def test_an_infinite_risk_has_no_best_lambda():
    findings = figure4.compute(Settings(Problem(stats.cauchy(), stats.cauchy(0, 2))))
    assert findings.summary == "The target risk is infinite, so no λ is the best."
    assert figure4.STUDY.files(findings)["figure4.pdf"].startswith(b"%PDF")


def test_a_rare_class_has_its_own_prior():
    rows = figure1.compute(Settings(Problem.paper(source=stats.norm(12, 0.75)))).rows
    assert rows[0]["prior"] == pytest.approx(stats.norm.sf(12 / 1.25), rel=1e-2, abs=0)
    assert rows[0]["median"] == pytest.approx(7.63, abs=0.02)
