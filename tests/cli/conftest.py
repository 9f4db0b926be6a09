import json
from typing import NamedTuple

import pytest

from iwstats.cli.main import main


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def error(self):
        """The one line of a refusal."""
        assert (self.status, self.out, self.err.count("\n")) == (2, "", 1)
        return self.err


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    """Runs `iwstats` in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr("sys.argv", ["iwstats", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return Finished(stop.value.code, *capfd.readouterr())

    return run


@pytest.fixture
def write(tmp_path):
    def write_file(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write_file
