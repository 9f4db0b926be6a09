"""Estimated weights and the search over parameters, beside scikit-learn used directly."""

import warnings
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegressionCV, Ridge
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import scale

import iwstats

from cases import Case

ALPHAS = np.logspace(-2, 3, 6)


def domains(rows, features):
    rng = np.random.default_rng(0)
    x, x_target = rng.normal(size=(2, max(int(rows), 100 * features), features))
    x[:, 0] = 0.3 + 0.9 * x[:, 0]
    return x, x_target, 5 + x[:, 0] + rng.normal(size=len(x))


def by_hand(x, x_target):
    """A cross-fitted logistic model on the features and their squares, with a tuned penalty."""
    terms = scale(np.vstack([x, x_target]))
    terms = np.hstack([terms, terms**2])
    is_target = np.arange(len(terms)) >= len(x)
    model = LogisticRegressionCV(Cs=5, cv=3, scoring="neg_log_loss")
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        log_odds = cross_val_predict(model, terms, is_target, method="decision_function")
    return np.exp(log_odds[: len(x)]) * len(x) / len(x_target)


def weighing(rows, features, size):
    x, x_target, y = domains(rows * size, features)
    return {
        "ours": lambda: np.average(y, weights=iwstats.estimate_weights(x, x_target)),
        "scikit-learn": lambda: np.average(y, weights=by_hand(x, x_target)),
    }


def searching(size):
    x, x_target, y = domains(1000 * size, 10)

    def ours():
        chosen = iwstats.select_parameters(Ridge(), {"alpha": ALPHAS}, x, y, x_target, cv=KFold())
        return min(candidate.estimate for candidate in chosen.candidates)

    def peer():
        losses = [(y - cross_val_predict(Ridge(alpha), x, y)) ** 2 for alpha in ALPHAS]
        return np.average(losses, axis=1, weights=by_hand(x, x_target)).min()

    return {"ours": ours, "scikit-learn": peer}


CASES = [
    Case("`estimate_weights`, 1,000 rows of 5", partial(weighing, 1000, 5), 2, 0.05),
    Case("`estimate_weights`, 100,000 rows of 20", partial(weighing, 100_000, 20), None, 0.05),
    # Both sides train the same 30 models, which bounds the ratio.
    Case("`select_parameters`, 6 ridge models", searching, None, 0.1),
]
