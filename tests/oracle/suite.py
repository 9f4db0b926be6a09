"""The pytest plugin of this suite: Hypothesis profiles, the false-alarm budget and the JIT switch.

Of the 1e-4 that a run may spend, 2e-5 in each process goes to the checks that draw on `budget`.
docs/methods/checks.md accounts for the rest.
"""

import os
import secrets

import pytest
from hypothesis import HealthCheck, Phase, settings

DEEP = os.environ.get("HYPOTHESIS_PROFILE") == "deep"
# Set here, so that processes which pytest starts share it.
SEED = int(os.environ.setdefault("IWSTATS_SEED", str(secrets.randbits(63))))
CHECKS = 20_000 if DEEP else 2_000
RATE = 2e-5 / CHECKS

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
        max_examples=examples * (15 if DEEP else 1),
        phases=[Phase.explicit, Phase.reuse, Phase.generate],
        report_multiple_bugs=False,
    )
    return lambda test: pytest.mark.monte_carlo(unshrunk(test))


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
