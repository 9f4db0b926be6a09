import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from scipy import special, stats

from iwstats import Problem, estimators, testing, theory

pytestmark = pytest.mark.needs_jit

PLANE = Problem(stats.multivariate_normal([0, 0], 0.8), stats.multivariate_normal([0.2, 0]))
EXACT = theory.sampling_distribution(Problem.paper(), 3)


def scaled(loss, weights, axis=-1, by=2):
    return by * (loss * weights).mean(axis)


@pytest.mark.parametrize(
    ("check", "arguments", "options"),
    [
        ("check_unbiased", (Problem.paper(), 8), {"rng": None}),
        ("check_variance", (PLANE, 2), {"expected": 0.3, "rng": np.random.default_rng()}),
        ("check_skewness", (Problem.paper(loss="hinge"), 2), {"atol": 0, "max_repetitions": 9000}),
        ("check_distribution", (Problem.paper(), 2), {"reference": estimators.truncated}),
        ("check_distribution", (Problem.paper(), 2), {"reference": stats.norm(1, 2)}),
        ("check_distribution", (Problem.paper(), 2), {"reference": stats.binom(3, p=0.5).cdf}),
        ("check_distribution", (Problem.paper(), 2), {"reference": stats.norm.cdf}),
        ("check_distribution", (Problem.paper(), 2), {"reference": special.ndtr}),
        ("check_distribution", (Problem.paper(), 2), {"reference": EXACT}),
        ("check_distribution", (Problem.paper(), 2), {"reference": EXACT.cdf}),
        ("check_distribution", (PLANE, 2), {}),
        ("check_equivalent", (partial(scaled, by=np.float64(3)), Problem.paper(), 8), {}),
        ("check_equivalent", (estimators.weighted, Problem.paper(), 8), {}),
    ],
)
def test_the_replay_line_gives_the_verdict_again(check, arguments, options):
    verdict = getattr(testing, check)(scaled, *arguments, **options)
    assert not verdict
    assert eval(verdict.replay) == verdict


def test_pytest_shows_the_whole_verdict(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "from iwstats import Problem, estimators, testing\n"
        "def test_mine():\n"
        "    assert testing.check_unbiased(estimators.unweighted, Problem.paper(), 8)\n"
    )
    run = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True)
    verdict = testing.check_unbiased(estimators.unweighted, Problem.paper(), 8)
    lines = str(verdict).splitlines()
    assert [line.split()[0] for line in lines] == [
        "fail:",
        "expected",
        "observed",
        "interval",
        "data",
        "replay",
    ]
    assert all(line in run.stdout.decode() for line in lines)
