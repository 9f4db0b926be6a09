import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import iwstats

pytestmark = pytest.mark.needs_jit

PROGRAM = """
import numpy as np
from iwstats.kernels import losses
margins = np.zeros(1)
losses.apply_loss(losses.LOGISTIC, margins)
print(round(margins[0], 3), len(losses.apply_loss.stats.cache_hits))
"""


def run(folder, **variables):
    environment = {**os.environ, "PYTHONPATH": str(folder), **variables}
    command = [sys.executable, "-B", "-c", PROGRAM]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).split()


def test_the_cache_is_used_but_never_hides_a_change_to_a_callee(tmp_path):
    copy = shutil.copytree(Path(iwstats.__file__).parent, tmp_path / "iwstats")
    cache = str(tmp_path / "cache")
    assert run(tmp_path, NUMBA_CACHE_DIR=cache) == ["0.693", "0"]
    assert run(tmp_path, NUMBA_CACHE_DIR=cache) == ["0.693", "1"]
    callee = copy / "kernels" / "elementary.py"
    callee.write_text(callee.read_text().replace("u = 1.0 + x", "u = x = 1.0"))
    assert run(tmp_path, NUMBA_CACHE_DIR=cache) == ["1.0", "0"]


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    assert run(tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "file" / "cache")) == ["0.693", "0"]
