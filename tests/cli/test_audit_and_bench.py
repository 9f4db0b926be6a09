import pytest

pytestmark = pytest.mark.needs_jit

SOURCE = """
import numba
import numpy as np

def average(loss, weights):
    print("called")
    return np.average(loss, weights=weights)

def shrunk(loss, weights):
    return loss @ weights / (weights.sum() + 1)

def pure(loss, weights):
    return sum(a * b for a, b in zip(loss, weights)) / len(loss)

@numba.njit
def jitted(loss, weights):
    total = 0.0
    for i in range(len(loss)):
        total += loss[i] * weights[i]
    return total / len(loss)

def single(loss, weights, axis=None):
    return (loss * weights).astype(np.float32).mean(axis)

def clipped(loss, weights, axis=-1):
    return (loss * weights.clip(max=1e5)).mean(axis)

def leaky(loss, weights, axis=-1):
    return (loss * weights).mean(axis) + (loss.ndim == 2 and len(loss) > 100)

def in_place(loss, weights):
    loss *= weights
    return loss.mean()

def shared_total(loss, weights, axis=-1):
    return (loss * weights).sum(axis) / weights.sum()

def one_number(loss, weights, axis=-1):
    return (loss * weights).mean()

def logged(loss, weights):
    return np.exp(np.log(loss * weights)).mean()

def absolute(loss, weights):
    return np.average(abs(loss), weights=weights)

def with_x(loss, weights, x):
    return loss @ weights / len(x)
"""


@pytest.fixture(autouse=True)
def source(write):
    write("est.py", SOURCE)


def test_audit_says_what_a_sound_estimator_is(command):
    done = command("audit est.py:average --expect scale-free,in_range --json")
    assert (done.status, done.json["matches"]) == (0, "self_normalized")
    assert done.json["required"][-2:] == ["scale_free", "in_range"]
    assert done.json["laws"]["unbiased"]["outcome"] == "fail"


def test_audit_fails_a_broken_law_until_it_is_allowed(command):
    done = command("audit est.py:shrunk")
    assert done.status == 1
    assert "--allow no_shift" in done.out.splitlines()[-1]
    assert command("audit est.py:shrunk --allow no_shift").status == 0
    assert command("audit weighted --expect in_range").status == 1


def test_audit_shows_the_input_on_which_an_estimator_misbehaves(command):
    done = command("audit est.py:in_place")
    assert done.status == 1
    assert "changed its input loss" in done.out
    assert command("audit est.py:in_place --json").json["loss"]


def test_a_failed_check_ends_with_what_the_estimator_is(command):
    done = command("check est.py:average -n 2 --source-std 1.3 --max-repetitions 2e4")
    last = " ".join(done.out.splitlines()[-3:])
    assert done.status == 1
    assert "equals self_normalized" in last
    assert "iwstats audit est.py:average" in last


def test_bench_times_each_side_and_shows_compilation_apart(command):
    done = command("bench est.py:pure est.py:jitted weighted --shape 50 --shape 4x8 --json")
    assert (done.status, done.json["outcome"]) == (0, "pass")
    timings = done.json["timings"]
    assert [(t["data_sets"], t["n"]) for t in timings] == [(1, 50)] * 3 + [(4, 8)] * 3
    for timing in timings[:3]:
        assert timing["speedup"] == pytest.approx(timings[0]["seconds"] / timing["seconds"])
    assert done.json["compilation"]["est.py:jitted"] > 0


def test_bench_takes_a_library_function_as_it_is(command):
    assert command("bench numpy:average self_normalized --shape 5 --shape 2x5").status == 0


def test_bench_holds_float32_to_its_own_precision(command):
    done = command("bench weighted est.py:single --shape 3x5")
    assert done.status == 0
    assert "float32" in done.out
    assert "3 × 5" in done.out


@pytest.mark.parametrize(
    ("name", "words"),
    [("clipped", "disagree"), ("leaky", "disagree"), ("in_place", "est.py:in_place changed")],
)
def test_bench_times_nothing_that_disagrees(command, name, words):
    done = command(f"bench weighted est.py:{name} --shape 200x4")
    assert done.status == 1
    assert words in done.out
    assert "loss=[" in done.out
    assert "compilation" not in done.out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("audit weighted --expect speed", "not 'speed'"),
        ("audit est.py:absent", "no function absent"),
        ("bench", "two or more estimators"),
        ("bench weighted weighted", "weighted is named twice"),
        ("bench weighted", "two or more estimators"),
        ("bench weighted est.py:pure --shape 0x4", "not a shape"),
        ("bench weighted est.py:pure --shape 1e6x1e6", "limited to"),
        ("bench weighted est.py:with_x", "asks for x"),
    ],
)
def test_bad_input_is_one_line(command, line, message):
    assert message in command(line).error


@pytest.mark.parametrize(
    ("pair", "words"),
    [("self_normalized est.py:shared_total", "disagree"), ("weighted est.py:one_number", "shape")],
)
def test_bench_checks_the_batched_call_that_it_times(command, pair, words):
    done = command(f"bench {pair} --shape 500x32 --json")
    assert done.status == 1
    assert words in done.json["reason"]
    assert [len(data_set) for data_set in done.json["loss"]] == [1, 1]


@pytest.mark.parametrize("pair", ["weighted est.py:logged", "est.py:logged weighted"])
def test_bench_says_where_only_one_side_gives_a_number(command, pair):
    (note,) = command(f"bench {pair} --shape 5 --json").json["notes"]
    assert "negative losses, weighted gives a number but est.py:logged returned nan" in note
    assert note in command(f"bench {pair} --shape 5").out


def test_float32_hands_over_float32_arrays(command, write):
    kernel = '@numba.njit("f4(f4[:], f4[:])")\ndef f(a, w):\n    return (a * w).mean()\n'
    write("typed.py", f"import numba\n{kernel}")
    assert command("bench weighted typed.py:f --dtype float32 --shape 3x5 --shape 9").status == 0
    assert command("audit typed.py:f --dtype float32 --json").json["matches"] == "weighted"


def test_audit_names_a_narrowed_domain(command):
    found = command("audit est.py:absolute --json").json
    assert (found["losses"], found["outside"]["loss"]) == ("non_negative", [-1])
    assert command("audit est.py:absolute --losses real").status == 1
