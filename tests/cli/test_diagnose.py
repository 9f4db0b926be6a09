import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import iwstats
from iwstats.reading.reader import MAX_BYTES, MAX_LINES

LOSS, WEIGHTS = np.arange(40) * 7 % 10 / 10, 0.3 + np.arange(40) / 30


def csv(**columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--confidence 0.8 --bounds -inf 1", {"confidence": 0.8, "bounds": (-np.inf, 1)}),
        ("--exact-weights", {"exact_weights": True}),
        ("--log-weight weight", {"log": True}),
    ],
)
def test_the_command_gives_what_the_function_gives(command, write, flags, options):
    write("a.csv", csv(loss=LOSS, weight=WEIGHTS))
    expected = iwstats.diagnose(LOSS, WEIGHTS, **options)
    report = command(f"diagnose a.csv --json {flags}").json
    assert (report["estimate"], *report["interval"]) == (expected.estimate, *expected.interval)
    assert command(f"diagnose a.csv {flags}") == (0, f"{expected}\n", "")


@pytest.mark.needs_jit
def test_standard_input_is_read_and_notes_stay_out_of_the_result():
    content = ("Run 3\n" + csv(loss=LOSS, weight=WEIGHTS)).encode("utf-16")
    line = [sys.executable, "-m", "iwstats", "diagnose", "-"]
    done = subprocess.run(line, input=content, capture_output=True, check=True)
    assert done.stdout.decode().splitlines() == repr(iwstats.diagnose(LOSS, WEIGHTS)).splitlines()
    assert b"header is line 2" in done.stderr


def test_several_columns_compare_models(command, write):
    write("a.csv", csv(a=LOSS + 1, b=LOSS, c=LOSS + 0.01 + (-1) ** np.arange(40), w=WEIGHTS))
    line = "diagnose a.csv --loss a --loss b --loss c --weight w"
    report = command(f"{line} --json").json
    assert report["best"] == min(report["candidates"], key=lambda c: c["estimate"])["name"]
    assert sorted(report["plausible"]) == ["b", "c"]
    assert report["candidates"][1]["interval"] == list(iwstats.diagnose(LOSS, WEIGHTS).interval)
    assert command(line).out.splitlines()[3].split()[::4] == ["a", "worse"]


def test_missing_limits_are_strict_json_and_arrows_in_the_plot(command, write):
    write("a.csv", "loss,weight\n0,1\n")
    report = command("diagnose a.csv --json --plot a.svg").json
    assert (report["interval"], report["pareto_k"]) == ([0, "inf"], "nan")
    assert "no limit" in Path("a.svg").read_text("utf-8")


def test_column_names_stay_text_in_the_plot(command, write):
    names = ["loss_$\\frac$", "loss_$a$"]
    write("a.csv", csv(**dict.fromkeys(names, LOSS), weight=WEIGHTS))
    assert command("diagnose a.csv --plot a.svg").status == 0
    picture = Path("a.svg").read_text("utf-8")
    assert all(f">{name}</text>" in picture for name in names)
    assert "mathdefault" not in picture


@pytest.mark.parametrize(("name", "magic"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")])
def test_the_plot_has_the_format_of_its_name(command, write, name, magic):
    write("a.csv", csv(loss=LOSS, weight=WEIGHTS))
    command(f"diagnose a.csv --plot {name}")
    assert Path(name).read_bytes().startswith(magic)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("bad.csv", "line 3, column 'weight'"),
        ("zero.csv", "all zero"),
        ("huge.csv --plot a.png", "cannot plot"),
        ("none.csv", "No such file"),
        (".", "directory"),
        ("a.csv --loss error", "no column is named 'error'"),
        ("a.csv --confidence 95", "confidence"),
        ("a.csv --bounds 1 0", "lower one first"),
        ("a.csv --plot a.csv", "--plot must end in"),
        ("a.csv --plot none/a.png", "cannot write"),
    ],
)
def test_bad_input_gets_one_line(command, write, arguments, words):
    write("a.csv", csv(loss=LOSS, weight=WEIGHTS))
    write("bad.csv", "loss,weight\n1,1\n1,-1\n")
    write("huge.csv", "loss,weight\n1e308,1\n-1e308,1\n")
    write("zero.csv", "loss,weight\n1,0\n")
    assert words in command(f"diagnose {arguments}").error


def test_the_help_states_the_real_limits(command):
    text = " ".join(command("diagnose --help").out.split())
    assert f"{MAX_BYTES // 10**6} MB and {MAX_LINES:,} lines" in text
