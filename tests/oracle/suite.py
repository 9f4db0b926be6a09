"""The pytest plugin of this suite: Hypothesis profiles, the false-alarm budget and the JIT switch.

Of the 1e-4 that a run may spend, 2e-5 in each process goes to the checks that draw on `budget`.
docs/methods/checks.md accounts for the rest.
"""

import os
import secrets

import hypothesis
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from scipy import stats

DEEP = os.environ.get("HYPOTHESIS_PROFILE") == "deep"
# Set here, so that processes which pytest starts share it.
SEED = int(os.environ.setdefault("IWSTATS_SEED", str(secrets.randbits(63))))
# Whether a test compiles a kernel depends on the cache, so no test may see that notice.
os.environ["IWSTATS_QUIET"] = "1"
CHECKS = 20_000 if DEEP else 2_000
RATE = 2e-5 / CHECKS
DEPTH = 15 if DEEP else 1

# A new profile would inherit derandomize under CI, and compilation would trip a deadline.
settings.register_profile(
    "suite",
    max_examples=600 if DEEP else 40,
    deadline=None,
    derandomize=False,
    print_blob=True,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("suite")


def monte_carlo(examples):
    """Marks a property that runs checks. Shrinking it would spend the budget many times over.

    The other phases stay on, so that an `@example` runs and a saved failure is tried again.
    """
    unshrunk = settings(
        max_examples=examples * DEPTH,
        phases=[Phase.explicit, Phase.reuse, Phase.generate],
        report_multiple_bugs=False,
    )
    return lambda test: pytest.mark.monte_carlo(unshrunk(test))


def independent(strategy, examples):
    """Independent draws, whose outcomes can be counted. One run of Hypothesis draws near copies."""
    for draw in range(examples * DEPTH):
        yield _second_example(strategy, seed=SEED + draw)


def _second_example(strategy, seed):
    """The first one is always the simplest."""
    drawn = []

    @hypothesis.seed(seed)
    @settings(max_examples=2, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(strategy)
    def keep(example):
        drawn.append(example)

    keep()
    return drawn[-1]


def assert_seldom(unsettled, share=0.02):
    """Of independent examples, no more were inconclusive than this true share explains."""
    most = stats.binom.isf(RATE, len(unsettled), share)
    assert sum(unsettled) <= most < len(unsettled), f"{sum(unsettled)} of {len(unsettled)}"


@pytest.fixture(scope="session")
def budget():
    from iwstats.testing import Budget

    # A negative control raises a false alarm when its check misses, so both rates are the same.
    return Budget(false_alarm=RATE * CHECKS, checks=CHECKS, miss=RATE, rng=SEED)


def pytest_report_header():
    return f"IWSTATS_SEED={SEED}"


def pytest_collection_modifyitems(items):
    if os.environ.get("NUMBA_DISABLE_JIT") != "1":
        return
    for item in items:
        if item.get_closest_marker("needs_jit") or item.get_closest_marker("monte_carlo"):
            item.add_marker(pytest.mark.skip(reason="needs the JIT"))
        # Python warns where machine integers wrap, which the generator means them to do.
        item.add_marker(pytest.mark.filterwarnings("ignore::RuntimeWarning:iwstats._kernels"))
