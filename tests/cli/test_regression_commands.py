import pytest

from suite import SEED

SOURCE = """
import numpy as np

def plain(loss, weights, axis=-1):
    return np.mean(loss * weights, axis)

def scalar(loss, weights):
    return weights @ loss / len(loss)

def clipped(loss, weights, axis=-1):
    return plain(loss, np.minimum(weights, 1e5), axis)

def single(loss, weights, axis=-1):
    return plain(loss.astype(np.float32), weights.astype(np.float32), axis)

def picky(loss, weights):
    return plain(loss, weights) + 0 * loss[1]

def broken(loss, weights):
    return absent
"""


@pytest.fixture(autouse=True)
def source(write):
    return write("est.py", SOURCE)


def test_a_baseline_passes_a_refactoring_and_fails_clipping(command):
    assert command("baseline est.py:plain --out b.json").status == 0
    assert command("compare b.json est:scalar").status == 0
    assert command("compare weighted b.json").status == 0
    done = command("compare b.json est.py:clipped")
    assert done.status == 1
    assert "loss=[" in done.out
    done = command("compare b.json est.py:clipped --json")
    assert (done.status, done.json["outcome"], done.json["effect"]) == (1, "fail", None)
    for change in done.json["changes"]:
        assert max(map(float, change["weights"])) > 1e5
        assert change["old"]["fault"] or change["new"]["estimate"] < change["old"]["estimate"]


@pytest.mark.needs_jit
def test_two_estimators_show_the_effect(command):
    done = command("compare est.py:plain est.py:clipped -n 4 --json")
    assert (done.status, done.json["effect"]["n"]) == (1, 4)
    _, mean, variance = done.json["effect"]["shifts"]
    assert mean["new"] < mean["old"]
    assert variance["new"] < variance["old"]
    assert "variance" in command("compare est.py:plain est.py:clipped").out


def test_a_baseline_remembers_its_dtype(command):
    assert "--dtype float32" in command("compare weighted est.py:single").out
    assert command("compare weighted est.py:single --dtype float32").status == 0
    assert command("baseline est.py:single --out b.json --dtype float32").status == 0
    assert command("compare b.json est.py:plain").status == 0
    assert command("compare b.json est.py:clipped").status == 1


def test_baseline_reports_the_faults_that_it_records(command):
    assert "raised IndexError" in command("baseline est.py:picky --out b.json").out
    report = command("baseline est.py:picky --out b.json --json").json
    assert 0 < report["faults"]["raised IndexError"] < report["probes"]


def test_baseline_destroys_nothing(command, source, tmp_path):
    assert "left alone" in command("baseline est.py:plain --out est.py").error
    assert source.read_text() == SOURCE
    command("baseline est.py:plain --out b.json")
    good = (tmp_path / "b.json").read_bytes()
    assert "'absent' is not defined" in command("baseline est.py:broken --out b.json").error
    assert (tmp_path / "b.json").read_bytes() == good


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare absent.json weighted", "cannot read absent.json"),
        ("compare other.json weighted", "other.json is not a baseline"),
        ("compare other.json weighted --loss hinge", "leave out the problem options"),
        ("compare est.py weighted", "file.py:function"),
        ("baseline weighted --out absent/b.json", "cannot write"),
        ("check weighted --false-alarm 2", "false_alarm must be under 1"),
        ("check weighted -n 0", "n must be at least 1"),
    ],
)
def test_bad_input_is_one_line(command, write, line, message):
    write("other.json", "[]")
    assert message in command(line).error


# False-alarm rate 1e-8.
@pytest.mark.monte_carlo
def test_check_passes_a_right_estimator_with_a_missing_moment(command):
    done = command(
        f"check est.py:plain --source-std 0.75 -n 2 --false-alarm 1e-8 --seed {SEED} --json"
    )
    assert (done.status, done.json["outcome"], done.json["false_alarm"]) == (0, "pass", 1e-8)
    (skewness,) = (row for row in done.json["checks"] if row["check"] == "skewness")
    assert (skewness["outcome"], skewness["observed"]) == ("undefined", None)


# Miss rate 1e-8.
@pytest.mark.monte_carlo
def test_check_fails_a_biased_estimator_and_points_to_compare(command):
    done = command(f"check unweighted --source-std 0.75 -n 2 --miss 1e-8 --seed {SEED}")
    assert done.status == 1
    for text in ("FAIL", "testing.check_unbiased(estimators.unweighted", "iwstats compare"):
        assert text in done.out
