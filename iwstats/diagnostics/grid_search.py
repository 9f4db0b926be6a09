"""`select_parameters`: importance-weighted cross-validation of a scikit-learn estimator."""

import numbers
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from iwstats import validation
from iwstats.arrays import Floats, Indices
from iwstats.diagnostics.model_choice import select_model
from iwstats.diagnostics.result import ModelSelection
from iwstats.weighting import estimate_weights

# A model that is sure and wrong gets a large log loss, not an infinite one, as in scikit-learn.
_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class _Loss:
    """A loss for each row, from its label and the output of one of the estimator's methods.

    Beside probabilities, a label is a row of flags with one for each class that the model saw.
    """

    method: str
    of: Callable[[Any, Any], Any]


_LOSSES = {
    "zero_one": _Loss("predict", lambda y, guess: y != guess),
    "log": _Loss(
        "predict_proba", lambda y, p: -np.log((y * p).sum(axis=1).clip(_LEAST_PROBABILITY))
    ),
    "brier": _Loss("predict_proba", lambda y, p: (1 + (p * (p - 2 * y)).sum(axis=1)) / 2),
    "squared": _Loss("predict", lambda y, guess: np.subtract(y, guess, dtype=float) ** 2),
    "absolute": _Loss("predict", lambda y, guess: abs(np.subtract(y, guess, dtype=float))),
}


class Parameters(Mapping[str, Any]):
    """One point of a grid. It reads as a dict, and can serve as a candidate's name."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = {k: v.item() if isinstance(v, np.generic) else v for k, v in values.items()}

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    # By their text, since a value may be an array, or an estimator, which has no equality.
    def __eq__(self, other: object) -> bool:
        if isinstance(other, Parameters):
            return repr(self) == repr(other)
        return self._values == other

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        return repr(self._values)

    def __str__(self) -> str:
        parts = (f"{k}={v:.6g}" if isinstance(v, float) else f"{k}={v}" for k, v in self.items())
        return " ".join(", ".join(parts).split()) or "as given"


def select_parameters(
    estimator: Any,
    grid: Any,
    x: Any,
    y: Any,
    x_target: Any = None,
    *,
    loss: str | Callable[[Any, Any], Any] | None = None,
    cv: Any = 5,
    groups: Any = None,
    weights: Any = None,
    confidence: float = 0.95,
    rng: Any = 0,
    workers: int = 1,
) -> ModelSelection:
    """Find the parameters of least target risk, and those that the data cannot tell from them.

    Every point of the grid is trained, without weights, on the same folds. Each source row gets
    its loss from the fold that left it out. These losses are pooled and handed to `select_model`,
    with weights from `estimate_weights`.

    Parameters
    ----------
    estimator, grid
        A scikit-learn estimator or pipeline and its parameter grid, as for `GridSearchCV`.
    x, y
        The labelled source rows.
    x_target
        The unlabelled target rows, with the same columns as `x`.
    loss
        "zero_one" (a classifier's default), "log", "brier", "squared" (a regressor's default),
        "absolute", or a function ``loss(y, prediction)`` that returns a loss for each row.
    cv
        The number of folds, which are shuffled, and stratified for a classifier. Or a
        scikit-learn splitter, or pairs of train and test rows, that test each row once.
    groups
        A label for each row's cluster. A cluster stays within one fold and counts as one unit.
    weights
        In place of `x_target`: the source rows' weights, or a result of `estimate_weights`. Use
        it for another method, or if `x` holds what weights cannot use, such as missing values.
    confidence
        How often the plausible candidates should include the truly best one.
    rng
        The seed of the shuffle.
    workers
        How many folds to train at once.

    Returns
    -------
    ModelSelection
        Its candidates are named by their parameters, so ``estimator.set_params(**chosen.best)``
        applies the winner. The estimator itself is left as it was.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> rng = np.random.default_rng(0)
    >>> x, x_target = rng.normal(size=(200, 2)), rng.normal(0.5, size=(200, 2))
    >>> y = x[:, 0] + rng.normal(size=200)
    >>> select_parameters(Ridge(), {"alpha": [1, 10_000]}, x, y, x_target).best
    {'alpha': 1}
    """
    from sklearn.base import clone, is_classifier
    from sklearn.model_selection import ParameterGrid

    if not hasattr(estimator, "get_params") or isinstance(estimator, type):
        raise ValueError(f"estimator must be a scikit-learn estimator, not {estimator!r}")
    if (x_target is None) == (weights is None):
        raise ValueError("give either x_target, the unlabelled target rows, or weights")
    workers = validation.count("workers", workers)
    candidates = dict.fromkeys(map(Parameters, ParameterGrid(grid)))
    models = {name: clone(clone(estimator).set_params(**name)) for name in candidates}
    if not models:
        raise ValueError("grid is empty: give at least one candidate")
    classifies = is_classifier(next(iter(models.values())))
    rule = _rule(loss, classifies)
    _check_rows(x=x, y=y, groups=groups, weights=weights)
    validation.aligned(x=x, y=y, groups=groups, weights=weights)
    labels = _labels(y)
    if loss in ("squared", "absolute"):
        validation.floats(f"y, under {loss} loss,", labels)
    folds = _folds(cv, labels, groups, classifies, rng)
    weights = estimate_weights(x, x_target) if weights is None else weights
    # A run on made-up losses refuses bad weights or groups before the long training.
    select_model({0: np.zeros(len(labels))}, weights, groups=groups, confidence=confidence)
    for name, model in models.items():
        if not hasattr(model, rule.method):
            raise ValueError(f"the loss {loss!r} needs {rule.method}, which {name} does not have")
    losses = {
        name: _held_out_losses(model, rule, x, labels, folds, workers)
        for name, model in models.items()
    }
    return select_model(losses, weights, groups=groups, confidence=confidence)


def _rule(loss: Any, classifies: bool) -> _Loss:
    if callable(loss):
        return _Loss("predict", loss)
    if loss is None:
        return _LOSSES["zero_one" if classifies else "squared"]
    if loss == "zero_one" and not classifies:
        raise ValueError("the loss 'zero_one' needs a classifier")
    return _LOSSES[validation.choice("loss", loss, _LOSSES)]


def _check_rows(**arguments: Any) -> None:
    given = {name: value for name, value in arguments.items() if value is not None}
    rows = {name: v.shape[0] if hasattr(v, "shape") else len(v) for name, v in given.items()}
    for name, count in rows.items():
        if count != rows["x"]:
            raise ValueError(f"{name} has {count:,} rows, but x has {rows['x']:,}")


def _labels(y: Any) -> Any:
    labels = np.asarray(y)
    if labels.ndim == 2 and labels.shape[1] == 1:  # a data frame of one column
        return labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"y must have one label for each row, not shape {labels.shape}")
    return labels


def _folds(
    cv: Any, labels: Any, groups: Any, classifies: bool, rng: Any
) -> list[tuple[Indices, Indices]]:
    from sklearn import model_selection as splitters

    if isinstance(cv, numbers.Number):
        if groups is None:
            splitter = splitters.StratifiedKFold if classifies else splitters.KFold
        else:
            splitter = splitters.StratifiedGroupKFold if classifies else splitters.GroupKFold
        seed = int(np.random.default_rng(rng).integers(2**32))
        cv = splitter(validation.count("cv", cv, least=2), shuffle=True, random_state=seed)
    folds = list(splitters.check_cv(cv).split(np.zeros(len(labels)), labels, groups))
    tested = np.sort(np.concatenate([test for _, test in folds]))
    if not np.array_equal(tested, np.arange(len(labels))):
        raise ValueError("cv must test each row exactly once, as KFold and GroupKFold do")
    return folds


def _held_out_losses(
    model: Any, rule: _Loss, x: Any, labels: Any, folds: list[tuple[Indices, Indices]], workers: int
) -> Floats:
    from sklearn.model_selection import cross_validate
    from sklearn.utils import _safe_indexing  # public, in spite of its name

    # Not cross_val_predict, which renames the classes, so that a `class_weight` no longer fits.
    options = {"scoring": lambda *_: 0.0, "return_estimator": True, "error_score": "raise"}
    # Once skada has switched metadata routing on, older scikit-learn fails without `params`.
    results = cross_validate(model, x, labels, cv=folds, n_jobs=workers, params={}, **options)
    trained = results["estimator"]
    losses = np.empty(len(labels))
    for fitted, (_, test) in zip(trained, folds, strict=True):
        losses[test] = _losses(fitted, rule, _safe_indexing(x, test), labels[test])
    return losses


def _losses(fitted: Any, rule: _Loss, x: Any, labels: Any) -> Floats:
    output = np.asarray(getattr(fitted, rule.method)(x))
    if rule.method == "predict_proba":
        labels = labels[:, None] == fitted.classes_
    else:
        output = output.reshape(labels.shape)  # some regressors return a column
    losses = validation.floats("the result of loss", rule.of(labels, output))
    if losses.shape != (len(labels),):
        raise ValueError(
            "loss must return one value for each row, and not their mean: "
            f"for {len(labels):,} rows it returned shape {losses.shape}"
        )
    return losses
