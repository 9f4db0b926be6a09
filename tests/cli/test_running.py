import io
import os

import click
import pytest

from iwstats.cli.running import progress, run


@pytest.mark.parametrize(
    ("result", "status", "message"),
    [
        (None, 0, ""),
        (1, 1, ""),
        (ValueError("two\nlines"), 2, "error: two lines\n"),
        (FileNotFoundError(2, "No such file", "a.csv"), 2, "error: a.csv: No such file\n"),
        (click.UsageError("no"), 2, "error: no\n"),
        (EOFError("no input"), 2, "error: a file or stream ended too early: no input\n"),
        (KeyboardInterrupt(), 130, "\n"),
    ],
)
def test_exit_statuses(result, status, message, monkeypatch, capsys):
    @click.command()
    def command():
        if isinstance(result, BaseException):
            raise result
        return result

    monkeypatch.setattr("sys.argv", ["command"])
    with pytest.raises(SystemExit) as stop:
        run(command)
    assert (stop.value.code, capsys.readouterr().err) == (status, message)


def test_progress_is_silent_off_a_terminal(capsys):
    with progress(2, "steps") as advance:
        advance(2)
    assert capsys.readouterr() == ("", "")


def run_printing(text, stdout, monkeypatch):
    monkeypatch.setattr("sys.argv", ["command"])
    monkeypatch.setattr("sys.stdout", stdout)
    with pytest.raises(SystemExit) as stop:
        run(click.command("command")(lambda: click.echo(text)))
    return stop.value.code


def test_a_letter_that_the_output_lacks_is_spelled(monkeypatch):
    stdout = io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\n")
    assert run_printing("coût λ", stdout, monkeypatch) == 0
    assert stdout.buffer.getvalue().decode("cp1252") == "coût \\u03bb\n"


def test_a_reader_that_leaves_ends_the_command_quietly(monkeypatch, capsys):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as stdout:
        assert run_printing("result", stdout, monkeypatch) == 141
    assert capsys.readouterr().err == ""
