"""Weights from the user's own scikit-learn classifier of source against target."""

from typing import Any

import numpy as np

from iwstats.arrays import Flags, Floats, Indices
from iwstats.weighting.cross_fitting import cross_fit
from iwstats.weighting.features import Features


def log_weights(classifier: Any, features: Features) -> Floats:
    """The cross-fitted log density ratio at every row."""
    from sklearn.base import clone

    is_target = features.is_target
    table = features.frame() if _reads_columns(classifier) else features.numbers()
    rows = getattr(table, "iloc", table)

    def log_odds(train: Indices, test: Indices) -> Floats:
        # The rows come sorted, which would mislead a classifier that cross-validates in blocks.
        train = np.random.default_rng(0).permutation(train)
        fitted = clone(classifier).fit(rows[train], is_target[train].astype(int))
        source, target = fitted.predict_proba(rows[test]).astype(np.float64).T
        # A tree or a vote can say "never". Take that to mean less than one row of those it saw.
        never = 0.5 / len(train)
        source, target = np.where(source > 0, source, never), np.where(target > 0, target, never)
        return np.asarray(np.log(target) - np.log(source) - _tilt(fitted, is_target[train]))

    return cross_fit(log_odds, is_target)


def _reads_columns(classifier: Any) -> bool:
    """Whether it picks columns by name or encodes categories itself, and so wants a data frame."""
    from sklearn.compose import ColumnTransformer
    from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder

    readers = (ColumnTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder)
    return any(isinstance(part, readers) for part in classifier.get_params().values())


def _tilt(fitted: Any, is_target: Flags) -> float:
    """What the classifier's `class_weight` has added to the log odds."""
    from sklearn.utils.class_weight import compute_class_weight

    while hasattr(fitted, "best_estimator_") or hasattr(fitted, "steps"):
        fitted = fitted[-1] if hasattr(fitted, "steps") else fitted.best_estimator_
    setting = getattr(fitted, "class_weight", None)
    setting = "balanced" if setting == "balanced_subsample" else setting
    source, target = compute_class_weight(setting, classes=np.arange(2), y=is_target.astype(int))
    return float(np.log(target / source))
