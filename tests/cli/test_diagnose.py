import io
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import iwstats
from iwstats.reading.content import MAX_BYTES, MAX_LINES
from iwstats.weighting import estimate_weights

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
    assert command(f"diagnose a.csv {flags}") == (0, f"{expected.text(range(2, 42))}\n", "")


def test_standard_input_is_read_and_notes_stay_out_of_the_result(command, write, monkeypatch):
    content = csv(loss=LOSS, weight=WEIGHTS)
    piped = io.BytesIO(f"Run 3\n{content}".encode("utf-16"))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(piped))
    done = command("diagnose - --json")
    assert done.json["estimate"] == iwstats.diagnose(LOSS, WEIGHTS).estimate
    assert "header is line 2" in done.err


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
        ("a.csv --plot a.csv", "must end in .png"),
        ("a.csv --plot none/a.png", "cannot write"),
        ("a.csv --feature loss", "give --target"),
        ("a.csv --target a.csv", "another file"),
        ("a.csv --target other.csv", "other.csv: no column is named"),
        ("a.csv --group ward", "no column is named 'ward'"),
    ],
)
def test_bad_input_gets_one_line(command, write, arguments, words):
    write("a.csv", csv(loss=LOSS, weight=WEIGHTS))
    write("bad.csv", "loss,weight\n1,1\n1,-1\n")
    write("huge.csv", "loss,weight\n1e308,1\n-1e308,1\n")
    write("other.csv", "age,site\n1,a\n")
    write("zero.csv", "loss,weight\n1,0\n")
    assert words in command(f"diagnose {arguments}").error


def test_the_help_states_the_real_limits(command):
    text = " ".join(command("diagnose --help").out.split())
    assert f"{MAX_BYTES // 10**6} MB and {MAX_LINES:,} lines" in text


def test_a_control_character_in_a_name_gives_valid_svg(command, write):
    write("a.csv", csv(**{"loss_\x01": LOSS, "loss_\x1b[0m": LOSS}, weight=WEIGHTS))
    assert command("diagnose a.csv --plot a.svg").status == 0
    assert r"loss_\x01" in "".join(ElementTree.parse("a.svg").getroot().itertext())


def test_groups_reach_the_interval(command, write):
    patients = [f"p{row // 2}" for row in range(40)]
    write("a.csv", csv(patient=patients, loss=LOSS, weight=WEIGHTS))
    expected = iwstats.diagnose(LOSS, WEIGHTS, groups=patients)
    report = command("diagnose a.csv --group Patient --json").json
    assert (report["groups"], report["interval"]) == (20, pytest.approx(expected.interval))


def test_the_rows_that_carry_the_estimate_are_named_by_their_lines(command, write):
    write("a.csv", 'Title\nloss,weight,note\n1,1,"a\nb"\n\n9,1,c\n5,1,d\n')
    assert command("diagnose a.csv --json").json["top_lines"] == [6, 7, 3]
    assert "6, 7, 3" in command("diagnose a.csv").out


@pytest.fixture
def shifted(write):
    """Writes a labelled and an unlabelled file with more columns, and gives their features."""
    rng = np.random.default_rng(0)
    x = {"age": rng.normal(size=40), "site": rng.choice(["north", "south"], 40)}
    x_target = {"age": rng.normal(0.3, size=40), "site": rng.choice(["north", "south"], 40)}

    def write_both(**both):
        write("a.csv", csv(**both, **x, **({} if "loss" in both else {"loss": LOSS})))
        write(
            "b.csv", "Unlabelled rows\n" + csv(**both, SITE=x_target["site"], age=x_target["age"])
        )
        return pd.DataFrame(x), pd.DataFrame(x_target)

    return write_both


def test_target_rows_give_what_estimate_weights_gives(command, shifted):
    expected = iwstats.diagnose(LOSS, estimate_weights(*shifted()))
    report = command("diagnose a.csv --target b.csv --json").json
    assert report["interval"] == pytest.approx(expected.interval)
    assert report["unreached_share"] == pytest.approx(expected.unreached_share)
    assert "Features used: age, site (categories)." in command("diagnose a.csv --target b.csv").out


@pytest.mark.parametrize(
    ("name", "values", "flags"),
    [
        ("loss", LOSS, ""),
        ("error", LOSS, "--loss error"),
        ("old_loss", LOSS, ""),
        ("ward", np.arange(40) // 2, "--group ward"),
        ("", range(40), ""),
        ("Unnamed: 0", range(40), ""),
        ("rownames", range(40), ""),
        ("PatientID", np.arange(40) // 2, ""),
        ("file", [f"{row}.png" for row in range(40)], ""),
        ("day", ["2024-01-01", "2024-01-02"] * 20, ""),
        ("height", LOSS, "--ignore height"),
    ],
)
def test_what_is_no_feature_is_left_out_and_named(command, shifted, name, values, flags):
    shifted(**{name: values})
    report = command(f"diagnose a.csv --target b.csv --json {flags}").json
    assert report["features"] == ["age", "site"]
    assert name in report["left_out"]


@pytest.mark.parametrize(
    ("name", "values", "words"),
    [
        ("case_key", np.arange(40) * 7 % 41, "may be a row number"),
        ("weight", WEIGHTS, "give --weight"),
    ],
)
def test_a_doubtful_column_is_a_feature_only_if_named(command, shifted, name, values, words):
    shifted(**{name: values})
    assert words in command("diagnose a.csv --target b.csv").error
    report = command(f"diagnose a.csv --target b.csv --json --feature age --feature {name}").json
    assert sorted(report["features"]) == ["age", name]


def test_a_typing_error_does_not_turn_numbers_into_categories(command, shifted):
    shifted(rooms=[1, 2, 3] * 13 + ["4+"])
    line = "diagnose a.csv --target b.csv"
    assert "a.csv: line 41, column 'rooms': '4+' is not a number" in command(line).error
    assert command(f"{line} --categorical rooms --json").json["categorical"] == ["rooms", "site"]


def test_a_weight_column_of_both_files_gives_the_target_weights(command, write):
    write("a.csv", csv(loss=LOSS, w=WEIGHTS))
    write("b.csv", csv(w=1.05 * WEIGHTS))
    expected = iwstats.diagnose(LOSS, WEIGHTS, target_weights=1.05 * WEIGHTS)
    report = command("diagnose a.csv --target b.csv --weight w --json").json
    assert report["interval"] == list(expected.interval)
    assert report["unreached_share"] == expected.unreached_share


def test_closed_standard_input_gets_one_line(command, monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    assert "standard input is closed" in command("diagnose -").error


def test_a_date_that_is_named_counts_as_a_number(command, shifted):
    line = "diagnose a.csv --target b.csv --json --feature age --feature day"
    shifted(day=[f"1970-01-0{1 + row % 5}" for row in range(40)])
    as_dates = command(line).json
    shifted(day=[row % 5 for row in range(40)])
    assert as_dates == command(line).json


def test_categories_match_by_their_letters_or_are_named(command, write):
    write("a.csv", csv(loss=LOSS, city=["Zu\u0308rich", "Paris"] * 20))
    write("b.csv", csv(city=["Z\u00fcrich", "Paris", "PARIS"] * 20))
    assert command("diagnose a.csv --target b.csv").err.endswith("no labelled row has 'PARIS'.\n")


def test_estimated_weights_are_never_taken_as_exact(command, shifted):
    shifted()
    assert "not exact" in command("diagnose a.csv --target b.csv --exact-weights").error
