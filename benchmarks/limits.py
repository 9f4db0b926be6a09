"""Wall time and peak memory of whole processes. Run it as a script, on Linux."""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np

_EVERY_KERNEL = """
import iwstats
from iwstats import estimators
from iwstats import testing
problem = iwstats.Problem.paper()
for name in "weighted unweighted self_normalized truncated control_variate pareto_smoothed".split():
    iwstats.simulate(problem, 32, 100_000, getattr(estimators, name))
iwstats.empirical_moments([1, 2, 4])
testing.check_unbiased(estimators.weighted, problem, 8)
"""


def measure(*arguments, **environment):
    start = time.perf_counter()
    command = [sys.executable, *arguments]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return f"{time.perf_counter() - start:.2f} s | {usage.ru_maxrss / 1024:.0f} MB"


def main():
    print("\n| process | time | peak memory |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        cold = measure("-c", _EVERY_KERNEL, NUMBA_CACHE_DIR="cache")
        print(f"| every estimator, the moments and a check, on an empty cache | {cold} |")
        print(f"| the same again | {measure('-c', _EVERY_KERNEL, NUMBA_CACHE_DIR='cache')} |")
        rows = np.random.default_rng(0).exponential(size=(10**6, 2))
        np.savetxt("million.csv", rows, "%.8g", ",", header="loss,weight", comments="")
        measure("-m", "iwstats", "reproduce")  # compiles what is left
        for command in (
            "--help",
            "theory",
            "simulate -n 10 --repetitions 1e8",
            "simulate -n 10 --repetitions 1e9",
            "simulate -n 1e8 --repetitions 1",
            "simulate -n 1e8 --repetitions 1 --estimator truncated",
            "check weighted",
            "audit self_normalized",
            "compare weighted weighted",
            "diagnose million.csv",
            "claims",
            "reproduce",
        ):
            print(f"| `iwstats {command}` | {measure('-m', 'iwstats', *command.split())} |")


if __name__ == "__main__":
    main()
