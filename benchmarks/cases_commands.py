"""`iwstats diagnose` on a file, beside the script that a user would write in its place.

Each side is a whole process. Both parse with pandas and call `diagnose`, so the command cannot be
the faster: its floor says that checking every row may make it take at most 1.5 times as long.
"""

import json
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from cases import Case

FOLDER = tempfile.TemporaryDirectory()
SCRIPT = """
import sys, pandas, iwstats
frame = pandas.read_csv(sys.argv[1])
print(iwstats.diagnose(frame["loss"], frame["weight"]).estimate)
"""


@cache
def saved(rows):
    """A table with quoted text, which costs the command more than numbers alone do."""
    rng = np.random.default_rng(0)
    columns = {
        "name": rng.choice(["Smith, J", "Zoë", 'the "other" one'], rows),
        "loss": rng.exponential(size=rows),
        "weight": rng.lognormal(size=rows),
    }
    path = Path(FOLDER.name, f"{rows}.csv")
    pd.DataFrame(columns).to_csv(path)
    return path


def python(*arguments):
    return json.loads(subprocess.check_output([sys.executable, *arguments]))


def command(path):
    return python("-m", "iwstats", "diagnose", path, "--json")["estimate"]


def sides(scale):
    path = saved(int(10**6 * scale))
    return {"ours": partial(command, path), "pandas script": partial(python, "-c", SCRIPT, path)}


CASES = [Case("`iwstats diagnose`, a million rows", sides, floor=1 / 1.5)]
