import os
import py_compile
import subprocess
import sys

import pytest

from iwstats import estimators
from iwstats.cli.loading import loaded

pytestmark = pytest.mark.usefixtures("command")
CONSTANT = "def f(*data):\n    return {}\n"


def results(*names):
    with loaded(*names) as functions:
        return [function() for function in functions * 2]


@pytest.mark.parametrize("name", ["truncated", "iwstats.estimators:truncated"])
def test_ours_load_as_themselves(name):
    with loaded(name) as (function,):
        assert function is estimators.truncated


@pytest.mark.parametrize("path", ["est.py", "C:/my-est.v2.py", "a b/json.py"])
def test_a_file_loads_whatever_its_name(write, path):
    write(path, "import json\nclass Box:\n    def f(): return json.loads('3')")
    assert results(f"{path}:Box.f") == [3, 3]


@pytest.mark.parametrize("name", ["pack.inner.est:f", "pack/inner/est.py:f"])
def test_a_module_in_a_package_reaches_its_relatives(write, name):
    write("pack/__init__.py", "")
    write("pack/inner/__init__.py", "")
    write("pack/one.py", "X = 1")
    write("pack/inner/est.py", "from ..one import X\nimport pack.one\nf = lambda: X + pack.one.X")
    path = list(sys.path)
    assert results(name) == [2, 2]
    assert (sys.path, "pack" in sys.modules) == (path, False)


@pytest.mark.parametrize(
    "source",
    [
        "from sibling import f",
        "def f():\n    import sibling\n    return sibling.f()",
        "import importlib\nf = lambda: importlib.import_module('sibling').f()",
        "from lib.inner import f",
        "import os, sys\nsys.path.append(os.path.dirname(__file__) + '/lib')\nfrom inner import f",
    ],
)
def test_folders_with_the_same_file_names_stay_apart(write, source):
    for folder, value in (("old", 1), ("new", 2)):
        write(f"{folder}/est.py", source)
        write(f"{folder}/lib/inner.py", CONSTANT.format(value))
        write(f"{folder}/sibling.py", CONSTANT.format(value))
    assert results("old/est.py:f", "new/est.py:f") == [1, 2, 1, 2]


def edit_unnoticed(path, old, new):
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("name", ["est:f", "est.py:f", "outer.py:f"])
def test_bytecode_does_not_hide_an_edit(write, name):
    write("outer.py", "from est import f")
    path = write("est.py", CONSTANT.format(1))
    py_compile.compile(path)
    edit_unnoticed(path, "1", "2")
    assert results(name) == [2, 2]


@pytest.mark.needs_jit
def test_numbas_cache_does_not_hide_an_edit(write):
    jitted = "import numba\n@numba.njit(cache=True)\ndef "
    write("est.py", f"from callee import g\n{jitted}f():\n    return g()")
    callee = write("callee.py", f"{jitted}g():\n    return 1")
    assert results("est:f") == [1, 1]
    edit_unnoticed(callee, "1", "2")
    assert results("est:f") == [2, 2]


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("est.py:f", "\nimport absent", "No module named 'absent' (est.py, line 2)"),
        ("est.py:f", "def f(:", "SyntaxError"),
        ("est:f", "raise SystemExit(0)", "cannot import est: SystemExit"),
        ("est.py:f", "import sys\nf = lambda *data: sys.exit(0)", "called exit(0)"),
        ("est.py:f", "f = 1", "est.py has no function f"),
        ("est.py", "", "file.py:function"),
        (r"C:\est.py", "", "file.py:function"),
        ("absent.py:f", "", "no file absent.py"),
        ("absent:f", "", "No module named 'absent'"),
    ],
)
def test_a_bad_estimator_is_one_line(command, write, name, source, message):
    write("est.py", source)
    assert message in command(f"baseline {name} --out b.json").error


@pytest.mark.needs_jit
def test_nothing_that_is_printed_reaches_the_json(write):
    write(
        "est.py",
        "import atexit, os, sys\n"
        "print('noise'), os.write(1, b'noise'), atexit.register(print, 'noise')\n"
        "def f(loss, weights):\n"
        "    return print('noise') or 0 * sys.__stdout__.write('noise')\n",
    )
    line = [sys.executable, "-m", "iwstats", "baseline", "est.py:f", "--out", "b.json", "--json"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    assert "noise" in done.stderr
    assert "noise" not in done.stdout
    assert '"out": "b.json"' in done.stdout
