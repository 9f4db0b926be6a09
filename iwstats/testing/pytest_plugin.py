"""Shows the whole verdict when an assertion on it fails, where pytest would cut it short."""

import sys
import traceback
from collections.abc import Generator

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call() -> Generator[None, None, None]:
    try:
        return (yield)
    except AssertionError as error:
        # If the module was never imported there is no verdict, and no reason to import it.
        if module := sys.modules.get("iwstats.testing.verdict"):
            *_, (frame, _) = traceback.walk_tb(error.__traceback__)
            # The parts of a rewritten assertion are among its frame's locals.
            found = (v for v in frame.f_locals.values() if isinstance(v, module.Verdict) and not v)
            for text in dict.fromkeys(map(str, found)):
                error.add_note(f"\n{text}")
        raise
