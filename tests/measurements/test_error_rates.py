from dataclasses import replace

import pytest
from scipy import stats

from iwstats.testing import intervals

import error_rates
from suite import SEED

pytestmark = pytest.mark.monte_carlo

SEEDS, RATE = range(SEED, SEED + 30), 0.05
# A count above this has probability under 1e-8 at the stated rate.
LIMIT = stats.binom.isf(1e-8, len(SEEDS), RATE)


def test_both_rates_hold_in_hard_problems():
    # Each kind of problem once, and each check at least once.
    for setting in list(error_rates.settings())[::3]:
        counts = error_rates.measure(setting, SEEDS, RATE)
        assert counts["false alarms"] <= LIMIT, counts
        assert counts["misses"] <= LIMIT, counts


def test_both_counts_pass_the_limit_when_right_and_wrong_are_swapped():
    setting = next(error_rates.settings())
    swapped = replace(setting, right=setting.wrong[0], wrong=(setting.right, setting.right))
    counts = error_rates.measure(swapped, SEEDS, RATE)
    # Either stays under it only if 18 of 30 checks err, which has probability under 1e-15.
    assert min(counts["false alarms"], counts["misses"]) > LIMIT


def test_intervals_that_are_far_too_narrow_are_caught(monkeypatch):
    honest = intervals.bernstein
    monkeypatch.setattr(intervals, "bernstein", lambda *arguments: honest(*arguments) / 10_000)
    # Any estimate inside the tolerance then passes, which is half of them. A count of
    # 200 such tosses stays under the limit with probability under 1e-20.
    setting, seeds = next(error_rates.settings()), range(SEED, SEED + 200)
    misses = error_rates.measure(setting, seeds, RATE)["misses"]
    assert misses > stats.binom.isf(1e-8, len(seeds), RATE)
