"""Validating the arguments that every kind of run shares."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from iwstats import validation
from iwstats._engine.calling import Estimator
from iwstats._engine.sampler import MAX_N

MAX_POINTS = 10**13  # in one run, which is hours of work
MAX_N_TARGET = 10**6


def run_size(n: Any, repetitions: Any) -> tuple[int, int]:
    """Validate the arguments `n` and `repetitions`."""
    n = validation.count("n", n, most=MAX_N)
    repetitions = validation.count("repetitions", repetitions)
    validation.count("n × repetitions", n * repetitions, most=MAX_POINTS)
    return n, repetitions


def target_size(n_target: Any) -> int:
    """Validate the argument `n_target`."""
    return validation.count("n_target", n_target, most=MAX_N_TARGET)


def named_estimators(estimators: Any) -> dict[str, Estimator]:
    """Validate the argument `estimators`: a dict of functions, a list of them, or just one."""
    if isinstance(estimators, Mapping):
        pairs = [(str(name), Estimator(function)) for name, function in estimators.items()]
    else:
        is_list = np.iterable(estimators) and not isinstance(estimators, str)
        listed = map(Estimator, estimators if is_list else [estimators])
        pairs = [(estimator.record.name, estimator) for estimator in listed]
    if not pairs:
        raise ValueError("estimators is empty: give at least one function f(loss, weights)")
    ((name, count),) = Counter(name for name, _ in pairs).most_common(1)
    if count > 1:
        raise ValueError(f"estimators has {count} called {name}: give a dict with a name for each")
    for name, estimator in pairs:
        estimator.label = f"estimator {name}"
    return dict(pairs)
