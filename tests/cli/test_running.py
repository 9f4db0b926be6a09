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
