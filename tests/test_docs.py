"""Runs every example in the README and the docs."""

import doctest
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import iwstats
from iwstats.cli.main import iwstats as commands
from iwstats.cli.main import main

pytestmark = pytest.mark.needs_jit

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
BLOCK = re.compile(r'^```(pycon|console|python title="\S+")\n(.*?)^```', re.DOTALL | re.MULTILINE)


def run_command(command, monkeypatch):
    """The exit status. A plain `iwstats` command runs in this process, which saves its start-up."""
    unquoted = re.sub(r"'[^']*'", "", command)
    if command.startswith("iwstats ") and not set(unquoted) & set("|<>&;$*"):
        monkeypatch.setattr("sys.argv", shlex.split(command.replace("\\\n", ""), comments=True))
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.call(command, shell=True, env={**os.environ, "PATH": path})


def run_console(block, monkeypatch, capfd):
    """Each command prints what the page shows under it, or succeeds if the page shows nothing."""
    for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
        capfd.readouterr()
        status = run_command(command, monkeypatch)
        printed = "".join(capfd.readouterr())
        if shown.strip():
            assert doctest.OutputChecker().check_output(shown, printed, FLAGS), printed
        else:
            assert status == 0, printed


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda page: page.name
)
def test_the_examples_run_as_shown(page, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    names = {}
    for kind, block in BLOCK.findall(page.read_text("utf-8")):
        if kind == "console":
            run_console(block, monkeypatch, capfd)
        elif kind == "pycon":
            test = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), 0)
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
            names = test.globs
        else:
            Path(kind.split('"')[1]).write_text(block, "utf-8")


@each_page
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@each_page
def test_the_title_of_a_code_block_is_quoted(page):
    """MkDocs would show the block as running text, and give no warning."""
    assert re.findall(r'^```.* title=[^"].*', page.read_text("utf-8"), re.MULTILINE) == []


@each_page
def test_the_rows_of_a_table_have_equally_many_cells(page):
    """MkDocs would drop the cells that are over, and give no warning."""
    for table in re.findall(r"(?:^\|.*\n)+", page.read_text("utf-8"), re.MULTILINE):
        rows = re.sub(r"`[^`\n]*`|\\\|", "", table).splitlines()
        assert len({row.count("|") for row in rows}) == 1, table


@pytest.mark.parametrize("package", [iwstats, iwstats.testing], ids=lambda each: each.__name__)
def test_the_api_reference_has_every_public_name(package):
    page = (ROOT / "docs/reference/api.md").read_text("utf-8")
    names = [f"{package.__name__}.{name}" for name in package.__all__]
    assert [name for name in names if not re.search(rf"::: {name}\b", page)] == []


def test_the_command_line_reference_has_every_option():
    page = (ROOT / "docs/reference/command-line.md").read_text("utf-8")
    options = [each for command in commands.commands.values() for each in command.params]
    flags = [option.opts[0] for option in options if option.param_type_name == "option"]
    assert [flag for flag in flags if not re.search(f"`{flag}[` ]", page)] == []
