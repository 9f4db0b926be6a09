import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from scipy import special, stats

from iwstats import Population, Problem, estimators, testing, theory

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
        ("check_equivalent", (estimators.weighted, Problem.paper(), 8), {"dtype": "float32"}),
    ],
)
def test_the_replay_line_gives_the_verdict_again(check, arguments, options):
    verdict = getattr(testing, check)(scaled, *arguments, **options)
    assert not verdict
    assert eval(verdict.replay) == verdict


class Doubled:
    def __call__(self, loss, weights):
        return scaled(loss, weights)


def test_a_replay_line_says_what_to_fill_in():
    histogram = stats.rv_histogram(([1, 2], [0, 1, 2]))
    population = Population([1, 2], [1, 3])
    verdict = testing.check_distribution(Doubled(), population, 2, reference=histogram.cdf)
    assert verdict.replay.startswith("testing.check_distribution(<your Doubled>, <Population of")
    assert "reference=<your rv_histogram>.cdf" in verdict.replay
    assert "fill in" in str(verdict)


def test_pytest_shows_the_whole_verdict_with_no_plugin(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "from iwstats.testing.verdict import Verdict\n"
        "def test_mine():\n"
        "    assert Verdict('fail', 'why ' * 99, 1.0, 2.0, 0.1, (1.9, 2.1), replay='again ' * 99)\n"
    )
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    run = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=tmp_path, env=environment, capture_output=True
    )
    verdict = testing.Verdict("fail", "why " * 99, 1.0, 2.0, 0.1, (1.9, 2.1), replay="again " * 99)
    assert all(line.strip() in run.stdout.decode() for line in str(verdict).splitlines())


def test_only_a_verdict_that_is_no_pass_is_logged(caplog):
    assert testing.Verdict("pass", "right")
    assert not testing.Verdict("inconclusive", "unclear")
    assert [message.splitlines()[0] for message in caplog.messages] == ["inconclusive: unclear"]
