"""One false-alarm rate for a whole suite."""

import hashlib
import threading
from typing import Any, TypedDict

from iwstats import validation
from iwstats._engine.streams import as_generator
from iwstats.testing.settings import as_rate
from iwstats.testing.spelling import spell

_SEED_BYTES = 7  # so that a seed fits a signed 64-bit integer


class Share(TypedDict):
    """The keyword arguments of one check."""

    false_alarm: float
    miss: float
    rng: int


class Budget:
    """Splits one false-alarm rate evenly over the checks of a suite, and seeds each of them.

    Calling it with a test's example gives the keyword arguments for one check. The seed comes
    from the budget's own seed and the whole example, so Hypothesis can replay a failure.

    Parameters
    ----------
    false_alarm
        A right estimator fails any of the checks with at most this probability.
    checks
        How many checks share the rate. One call more raises, since it would no longer hold.
    miss
        Each check's own rate of passing an estimator that is off by its tolerance.
    rng
        Whatever ``numpy.random.default_rng`` takes; by default fresh for each run.

    Examples
    --------
    >>> from iwstats import Problem, estimators, testing
    >>> budget = Budget(false_alarm=1e-4, checks=10_000)
    >>> problem = Problem.paper()
    >>> testing.check_unbiased(estimators.weighted, problem, 8, **budget(problem, 8)).outcome
    'pass'
    >>> budget
    Budget(false_alarm=0.0001, checks=10000): 1 spent
    """

    def __init__(
        self, false_alarm: float = 1e-4, checks: int = 1000, *, miss: float = 1e-6, rng: Any = None
    ) -> None:
        self.false_alarm = as_rate("false_alarm", false_alarm)
        self.checks = validation.count("checks", checks)
        self.miss = as_rate("miss", miss)
        self.spent = 0
        self._salt = as_generator(rng).bytes(16)
        self._lock = threading.Lock()

    def __call__(self, *example: Any) -> Share:
        with self._lock:
            if self.spent == self.checks:
                raise ValueError(f"the budget's {self.checks} checks are spent: raise checks")
            self.spent += 1
        text = repr([spell(part) for part in example])
        digest = hashlib.sha256(self._salt + text.encode()).digest()
        seed = int.from_bytes(digest[:_SEED_BYTES])
        return {"false_alarm": self.false_alarm / self.checks, "miss": self.miss, "rng": seed}

    def __repr__(self) -> str:
        return f"Budget(false_alarm={self.false_alarm}, checks={self.checks}): {self.spent} spent"
