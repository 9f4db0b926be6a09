"""How `iwstats reproduce` starts, shares out its work and stops."""

import os
import signal
import subprocess
import sys
from dataclasses import replace

import pytest
from click.testing import CliRunner

from iwstats.cli.main import iwstats
from iwstats.experiments import claims, contents, report
from iwstats.experiments.figures import figure3, figure5
from iwstats.experiments.study import Settings

pytestmark = pytest.mark.needs_jit


@pytest.fixture
def short(monkeypatch):
    """A report of one figure and one long study, with only the claims that are quick to test."""
    monkeypatch.setattr(contents, "STUDIES", [figure3.STUDY])
    monkeypatch.setattr(contents, "LONG_STUDIES", [figure5.STUDY])
    quick = [claim for claim in claims.CLAIMS if claim.id in ("unbiased", "other-losses")]
    monkeypatch.setattr(claims, "CLAIMS", quick)


def reproduce(folder, *options):
    command = ["reproduce", "--out", str(folder), "--sizes", "2,64", *options]
    CliRunner().invoke(iwstats, command, catch_exceptions=False)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.usefixtures("short")
def test_the_files_are_the_same_on_one_worker_and_on_two(tmp_path):
    alone = reproduce(tmp_path / "one", "--workers=1")
    assert set(alone) == {"figure3.png", "figure3.pdf", "index.html", "results.json"}
    assert reproduce(tmp_path / "two", "--workers=2") == alone


@pytest.mark.usefixtures("short")
def test_an_option_adds_the_long_studies(tmp_path):
    files = reproduce(tmp_path, "--all", "--workers=1")
    assert {"figure3.png", "figure5.png"} < set(files)
    assert b'<section id="figure5">' in files["index.html"]


def test_a_missing_extra_is_named_before_the_work(tmp_path):
    studies = [figure3.STUDY, replace(figure5.STUDY, needs=("numpy", "not_installed"))]
    with pytest.raises(ValueError, match=r"figure5 needs not_installed: .*\[weights\]"):
        report.reproduce(studies, Settings(), tmp_path / "report", pytest.fail)
    assert not (tmp_path / "report").exists()


def test_a_folder_that_cannot_be_made_is_refused_before_the_work(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ValueError, match=r"cannot write to .*: Not a directory"):
        report.reproduce(contents.STUDIES, Settings(), tmp_path / "file" / "report", pytest.fail)


# The first figure is computed while the second process is still loading.
ANNOUNCING = """
from iwstats.cli.main import main
from iwstats.experiments import contents
from iwstats.experiments.study import Study

def announce(settings):
    print(flush=True)
    while True:
        pass

contents.STUDIES.insert(1, Study("slow", "", "", announce, None))
main()
"""


@pytest.mark.skipif(os.name != "posix", reason="sends a signal to a process group")
@pytest.mark.parametrize("stop", ["Ctrl-C", "kill"])
def test_a_stopped_run_leaves_the_last_report_and_no_process(tmp_path, stop):
    (tmp_path / "figure1.png").write_text("earlier")
    with subprocess.Popen(
        [sys.executable, "-c", ANNOUNCING, "reproduce", "--out", tmp_path],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        # A test run in the background would pass on that it ignores Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        if stop == "Ctrl-C":
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.kill()
        # The pipes stay open until the second process has ended too.
        _, errors = process.communicate(timeout=120)
    if stop == "Ctrl-C":
        assert (process.returncode, errors.strip()) == (130, b"")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
