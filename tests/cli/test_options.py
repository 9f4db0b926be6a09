import click
import pytest
from scipy import stats

from iwstats import Problem
from iwstats.cli.options import problem_options, whole_number


def parse(*arguments, optional=False):
    command = click.command("c")(problem_options(optional=optional)(lambda problem: problem))
    return command.main(list(arguments), standalone_mode=False)


def test_the_default_is_the_papers_problem_or_none():
    assert repr(parse()) == repr(Problem.paper())
    assert parse(optional=True) is None


@pytest.mark.parametrize(
    ("arguments", "changes"),
    [
        ("--source-mean -1 --source-std 2", {"source": stats.norm(-1, 2)}),
        ("--theta 0.5 --slope -2 --loss hinge", {"theta": 0.5, "slope": -2, "loss": "hinge"}),
        ("--loss zero-one", {"loss": "zero_one"}),
        ("--source scipy.stats.t(5,scale=2)", {"source": stats.t(5, scale=2)}),
        ("--source laplace", {"source": stats.laplace()}),
        (
            "--dimension 2 --theta [1,2]",
            {
                "source": stats.multivariate_normal([0, 0], 0.75**2),
                "target": stats.multivariate_normal([0, 0]),
                "theta": [1, 2],
            },
        ),
    ],
)
def test_options_describe_a_problem(arguments, changes):
    assert repr(parse(*arguments.split())) == repr(Problem.paper(**changes))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_domain_can_come_from_a_file(tmp_path, encoding):
    (tmp_path / "source").write_text("# à moi\r\nstats.t(5,\r\n 0, 2)\r\n", encoding)
    assert repr(parse("--source", f"@{tmp_path / 'source'}")) == repr(parse("--source", "t(5,0,2)"))


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"\n", "it is empty"), (b"\0\1", "not text"), (b"t(5,\n0 2)", "line 2")],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, content, message):
    (tmp_path / "source").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        parse("--source", f"@{tmp_path / 'source'}")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--source-std 0", "--source-std must be above 0"),
        ("--target-mean nan", "--target-mean must be a finite"),
        ("--theta [1,", "--theta must be a number"),
        ("--source poisson(3)", "no continuous distribution"),
        ("--source norm(len([]))", "--source must be a call"),
        ("--source norm(1j)", "1j must hold real numbers"),
        ("--target t(df='five')", "'five' must hold real numbers"),
        (f"--source norm({10**400})", "--source must be a call"),
        ("--source norm(None)", "source"),
        ("--source norm({1:2})", "--source must be a call"),
        ("--selection p", "--selection needs --population"),
        ("--source norm --source-std 1", "either"),
        ("--source norm --target norm --dimension 3", "--dimension"),
        ("--source uniform", "widen the source"),
    ],
)
def test_a_bad_problem_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        parse(*arguments.split())


def test_counts_read_as_people_type_them():
    assert list(map(whole_number, ["8", "10_000", "1e9"])) == [8, 10**4, 10**9]
    for text in ("1.5", "many", "inf"):
        with pytest.raises(ValueError, match="not a whole number"):
            whole_number(text)


def population(folder, content, arguments=""):
    (folder / "rows.csv").write_text(content)
    return parse("--population", str(folder / "rows.csv"), *arguments.split())


def test_a_population_comes_from_a_file(tmp_path):
    found = population(tmp_path, "id;Loss;selection;x1;x_b;y\n1;-0,5;3;1;a;0\n2;2;1;2;b;1\n")
    assert (list(found.loss), list(found.probabilities)) == ([-0.5, 2], [0.75, 0.25])
    assert (found.x.tolist(), list(found.y)) == ([[1, 1, 0], [2, 0, 1]], [0, 1])


def test_a_populations_columns_can_be_named(tmp_path):
    content = "error,p,age,sick\n1,0.5,30,True\n0,0.5,40,False\n"
    bare = population(tmp_path, content, "--loss error --selection p")
    assert (bare.x, bare.y) == (None, None)
    full = population(tmp_path, content, "--loss error --selection p --x age --y sick")
    assert (full.x.tolist(), list(full.y)) == ([[30], [40]], [1, 0])


@pytest.mark.parametrize(
    ("cell", "arguments", "message"),
    [
        ("0", "", "rows.csv: line 5, column 'selection': this row can never be selected"),
        ("-1", "", "line 5, .* never be selected"),
        ("1e-320", "", "line 5, .* never be selected"),
        ("inf", "", "line 5, .* must be finite"),
        ("1", "--x age", "no column is named 'age'"),
        ("1", "--theta 1", "--theta does not go with --population"),
    ],
)
def test_a_bad_population_is_refused(tmp_path, cell, arguments, message):
    with pytest.raises(ValueError, match=message):
        population(tmp_path, f"Title\nloss,selection\n1,1\n\n2,{cell}\n", arguments)


@pytest.mark.parametrize(("row", "name"), [("2,1,3,b", "y"), ("2,1,,1", "x")])
def test_an_unreadable_x_or_y_is_left_out_unless_it_is_named(tmp_path, capsys, row, name):
    content = f"loss,selection,x,y\n1,1,2,0\n{row}\n"
    found = population(tmp_path, content)
    assert (list(found.loss), found.x is None, found.y is None) == (
        [1, 2],
        name == "x",
        name == "y",
    )
    assert f"{name} was left out" in capsys.readouterr().err
    with pytest.raises(ValueError, match=f"line 3, column '{name}'"):
        population(tmp_path, content, f"--{name} {name}")
