import math

import pytest

from iwstats import Problem, estimators, simulate


def test_theory_of_the_papers_problem(command):
    figures = command("theory -n 2 --json").json
    assert figures["target_risk"] == pytest.approx(1 - 3 / (4 * math.pi))
    assert figures["tail_index"] == pytest.approx(16 / 7)
    assert figures["variance"] == pytest.approx(0.14601 / 2, rel=1e-4)
    assert figures["skewness"] == figures["moments"]["weighted"]["skewness"] == "inf"
    assert figures["underestimation_probability"] == pytest.approx(0.6751, abs=1e-4)
    assert figures["required_sample_size"] > 2
    assert figures["unavailable"] == {}


def test_theory_says_what_it_cannot_give(command):
    done = command("theory --dimension 3 --loss hinge")
    assert done.status == 0
    assert ["self_normalized", *["unavailable"] * 3] in map(str.split, done.out.splitlines())
    assert "simulate" in done.out


def test_theory_shows_the_self_normalized_estimator(command):
    moments = command("theory -n 8 --json").json["moments"]["self_normalized"]
    assert list(moments.values()) == pytest.approx([0.7847144, 0.02780361, 0.188493])


def test_theory_takes_a_population(command, write):
    write("rows.csv", "loss,selection\n0,1\n1,1\n-4,2\n")
    figures = command("theory --population rows.csv -n 1 --json").json
    assert (figures["target_risk"], figures["underestimation_probability"]) == (-1, 0.5)


def test_theory_takes_other_families(command):
    figures = command("theory --source laplace(0,0.6) --target laplace --rtol 0.5 --json").json
    assert (figures["tail_index"], figures["skewness"]) == (pytest.approx(2.5), "inf")


def test_simulate_is_the_function_without_its_sample_moments(command):
    figures = command("simulate -n 4 --repetitions 1e2 --estimator truncated --seed 3 --json").json
    run = simulate(Problem.paper(), 4, 100, estimators.truncated, rng=3)
    assert (figures["mean"], figures["variance"]) == (run.mean, run.variance)
    assert (figures["skewness"], figures["standard_errors"]["variance"]) == ("inf", None)
    assert "sample" not in figures


def test_simulate_takes_a_users_estimator(command, write):
    write("est.py", "def f(loss, weights):\n    return 0.125")
    done = command("simulate --estimator est.py:f --repetitions 10 --dimension 2")
    assert done.status == 0
    assert ["mean", "0.125"] in [line.split()[:2] for line in done.out.splitlines()]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("theory -n 0", "n must be at least 1"),
        ("theory --confidence 95", "--confidence"),
        ("theory --rtol nan", "--rtol"),
        ("theory --source levy_stable(1.8,0)", "too slow"),
        ("theory --loss cubic", "loss must be one of"),
        ("simulate --repetitions 1e20", "limited to"),
        ("simulate --sampler rejection -n 3", "even n"),
        ("simulate --source-std -1", "--source-std"),
    ],
)
def test_bad_input_is_one_line(command, line, message):
    assert message in command(line).error
