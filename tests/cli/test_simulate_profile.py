import pytest

from iwstats import Problem, estimators, profile

pytestmark = pytest.mark.needs_jit


def test_several_estimators_and_sizes_give_the_profile(command):
    line = "simulate -n 2 -n 4 --estimator weighted --estimator truncated --repetitions 99 --seed 3"
    found = profile([estimators.weighted, estimators.truncated], Problem.paper(), [2, 4], 99, rng=3)
    assert command(f"{line} --json").json["rows"] == found.to_dict()["rows"]
    assert repr(found) in command(line).out


def test_a_plot_of_an_estimator_that_takes_target_rows(command, write, tmp_path):
    write("est.py", "def f(loss, weights, x_target):\n    return len(x_target)")
    line = "simulate --estimator est.py:f --n-target 5 --repetitions 20 --json"
    assert command(line).json["mean"] == 5
    figures = command(f"{line} --plot out.png").json
    assert figures["rows"][0]["bias"] == pytest.approx(5 - figures["target_risk"])
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_the_estimator_that_fails_is_named(command, write):
    write("est.py", "def f(loss, weights):\n    raise KeyError")
    assert "est.py:f raised" in command("simulate --estimator weighted --estimator est.py:f").error
