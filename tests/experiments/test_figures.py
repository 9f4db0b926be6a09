import json
import math
import runpy
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

from iwstats import Problem, draw
from iwstats.experiments import choosing
from iwstats.experiments.contents import STUDIES
from iwstats.experiments.figures import figure1, figure3, figure4
from iwstats.experiments.study import PAPER, Settings

pytestmark = pytest.mark.needs_jit

FIGURES = [study for study in STUDIES if study.takes_problem]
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
    figure = Figure()
    study.draw(figure, findings)
    assert all(np.isfinite(axes.viewLim.get_points()).all() for axes in figure.axes)


@pytest.mark.parametrize("script", [figure3, figure4])
def test_every_size_is_drawn_on_the_same_scales(script):
    figure = Figure()
    script.draw(figure, script.compute(Settings(sizes=(2, 4, 16, 64), repetitions=200)))
    assert len({(axes.get_xlim(), axes.get_ylim()) for axes in figure.axes}) == 1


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


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
def test_a_figure_runs_alone_with_the_problem_s_options(tmp_path, monkeypatch, capsys):
    options = ["--source-std", "1", "--loss", "zero_one", "--sizes", "4", "--json"]
    monkeypatch.setattr(sys, "argv", ["figure5", "--out", str(tmp_path), *options])
    with pytest.raises(SystemExit, match="0"):
        runpy.run_module("iwstats.experiments.figures.figure5", run_name="__main__")
    (row,) = json.loads(capsys.readouterr().out)["rows"]
    assert row["exact share"] == pytest.approx(0.75**4)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["figure5.pdf", "figure5.png"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sizes": ()}, "number of --sizes must be at least 1"),
        ({"sizes": (0, 2)}, "--sizes must be at least 1"),
        ({"repetitions": 5}, "--repetitions must be at least 100"),
        ({"workers": 0}, "--workers must be at least 1"),
        ({"repetitions": 10**9}, "is limited to 20,000,000"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        Settings(**options)


def test_least_squares_chooses_what_a_direct_fit_does():
    found = choosing.choices(PAPER, 8, 5_000, rng=np.random.default_rng(1), workers=2)
    data = draw(PAPER, 8, 5_000, rng=1)
    fitted = (data.weights * data.x * data.y).sum(1) / (data.weights * data.x**2).sum(1)
    assert found.chosen + PAPER.theta == pytest.approx(fitted)
    assert found.best + PAPER.theta == pytest.approx(1 / math.sqrt(math.pi))
    assert (found.in_body == ((data.loss * data.weights).mean(1) < PAPER.risk())).all()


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
