import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import iwstats

pytestmark = pytest.mark.needs_jit

ROOT = Path(iwstats.__file__).parent.parent
PROGRAM = """
import numpy as np
from iwstats._kernels.moment_terms import _write_terms, moment_terms
terms = moment_terms(np.zeros(1), np.log([0.25]), 0.0, 1.0, 0.0)
print(round(terms[0, 0], 3), len(_write_terms.stats.cache_hits))
"""


def finished(folder, program=PROGRAM, **variables):
    environment = {**os.environ, "PYTHONPATH": str(folder), "IWSTATS_QUIET": "", **variables}
    command = [sys.executable, "-B", "-c", program]
    return subprocess.run(
        command, cwd=folder, env=environment, text=True, capture_output=True, check=True
    )


def run(folder, **variables):
    """The result, the number of kernels that were loaded, and the number of notices."""
    done = finished(folder, **variables)
    return [*done.stdout.split(), done.stderr.count("iwstats is compiling")]


def test_the_cache_is_used_but_never_hides_a_change_to_a_callee(tmp_path):
    copy = shutil.copytree(Path(iwstats.__file__).parent, tmp_path / "iwstats")
    cache = str(tmp_path / "cache")
    assert run(tmp_path, NUMBA_CACHE_DIR=cache) == ["0.25", "0", 1]
    assert run(tmp_path, NUMBA_CACHE_DIR=cache) == ["0.25", "1", 0]
    callee = copy / "_kernels" / "elementary.py"
    callee.write_text(callee.read_text().replace("return _exp_small(r) *", "return 1.0  #"))
    assert run(tmp_path, NUMBA_CACHE_DIR=cache) == ["1.0", "0", 1]


@pytest.mark.parametrize(("pattern", "kept"), [("*.nbi", 0), ("*.nbc", 100)])
def test_a_damaged_cache_is_compiled_again(tmp_path, pattern, kept):
    cache = str(tmp_path / "cache")
    run(ROOT, NUMBA_CACHE_DIR=cache)
    (damaged,) = tmp_path.rglob(pattern)
    damaged.write_bytes(damaged.read_bytes()[:kept])
    assert run(ROOT, NUMBA_CACHE_DIR=cache) == ["0.25", "0", 1]
    assert run(ROOT, NUMBA_CACHE_DIR=cache) == ["0.25", "1", 0]


def test_kernels_run_on_a_read_only_install_with_no_home(tmp_path):
    skipped = shutil.ignore_patterns("__pycache__")
    copy = shutil.copytree(Path(iwstats.__file__).parent, tmp_path / "iwstats", ignore=skipped)
    # Permissions do not stop root, but nobody can make a folder where a file is.
    for blocked in (copy / "_kernels" / "__pycache__", tmp_path / "home"):
        blocked.touch()
    before, home = set(tmp_path.rglob("*")), str(tmp_path / "home")
    assert run(tmp_path, HOME=home, XDG_CACHE_HOME=home, NUMBA_CACHE_DIR="") == ["0.25", "0", 1]
    assert set(tmp_path.rglob("*")) == before


TWO_KERNELS = """
import numpy as np
from iwstats._kernels import alias, cells
alias.alias_table(np.ones(2))
cells.row_sums(np.ones(2), 2, np.empty(1))
"""


@pytest.mark.parametrize(
    ("program", "quiet", "notices"),
    [
        (TWO_KERNELS, "", 1),
        (TWO_KERNELS, "1", 0),
        # NumPy 2.0 itself cannot load all its modules without a standard error.
        ("import sys, numpy.f2py; sys.stderr = None" + TWO_KERNELS, "", 0),
        ("import numba, iwstats._kernels.jit; numba.njit(lambda: 0)()", "", 0),
    ],
    ids=["two kernels", "quiet", "no standard error", "a user's function"],
)
def test_the_notice_comes_at_most_once_and_never_on_standard_output(
    tmp_path, program, quiet, notices
):
    done = finished(ROOT, program, NUMBA_CACHE_DIR=str(tmp_path), IWSTATS_QUIET=quiet)
    assert (done.stdout, len(done.stderr.splitlines())) == ("", notices)


LATER_NUMBA = """
import sys
import numba
numba.version_info = numba.version_info._replace(short=(99, 0))
sys.modules["iwstats._kernels.compiling"] = None  # as if all that it rests on were gone
"""


def test_a_later_numba_needs_none_of_the_shortcuts(tmp_path):
    done = finished(ROOT, LATER_NUMBA + PROGRAM, NUMBA_CACHE_DIR=str(tmp_path))
    assert done.stdout.split() == ["0.25", "0"]


USERS_FUNCTION = """
import numba
import numpy as np

@numba.njit
def mine(x, y):
    double = lambda value: 2 * value
    return (double(x) * np.ones(3)).sum() ** (1 / 3) + abs(x) / y

print(mine(1.0, 3.0))
for line in mine.inspect_asm(mine.signatures[0]).splitlines():
    print(*(line.split()[:1] if line.startswith("\\t") else []))
"""


def test_a_user_s_function_compiles_to_the_same_instructions_after_ours(tmp_path):
    alone = finished(ROOT, USERS_FUNCTION).stdout.split()
    after = finished(ROOT, PROGRAM + USERS_FUNCTION, NUMBA_CACHE_DIR=str(tmp_path)).stdout.split()
    assert after == ["0.25", "0", *alone]
