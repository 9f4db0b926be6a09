"""`with_estimated_weights`: any estimator, run on weights estimated from each data set."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from iwstats import estimators
from iwstats.definitions.estimator import parameters
from iwstats.estimators.closed_form import weighted
from iwstats.weighting import estimate_weights
from iwstats.weighting.methods import as_weigher


def with_estimated_weights(
    method: Any = None, estimator: Callable[..., Any] = weighted
) -> Callable[..., float]:
    """An estimator that ignores the true weights and estimates its own.

    It asks for `x` and `x_target`, so `simulate`, `profile`, `audit` and the statistical checks
    supply them, and their results then include the error of the weights.

    Parameters
    ----------
    method
        As in `iwstats.estimate_weights`. None is the default logistic model.
    estimator
        What to do with the losses and the estimated weights. It may ask for `x`, `y` or
        `x_target` itself.

    Returns
    -------
    callable
        ``f(loss, weights, x, x_target)``, for one data set at a time. It can be pickled if
        `method` and `estimator` can.

    Examples
    --------
    >>> def positive(x, x_target):
    ...     return 2.0 * (x[:, 0] > 0)
    >>> mine = with_estimated_weights(positive)
    >>> mine
    estimators.with_estimated_weights(positive)
    >>> mine([5, 3], [1, 1], x=[[-1], [1]], x_target=[[1], [2]])
    3.0
    """
    as_weigher(method)  # refuses a wrong method now, and not in the middle of a run
    if not callable(estimator):
        raise ValueError(f"estimator must be a function f(loss, weights), not {estimator!r}")
    wants_labels = "y" in parameters(estimator)
    return (_WithLabels if wants_labels else _WithoutLabels)(method, estimator)


class _WithEstimatedWeights:
    """An object and not a closure, so that it can be pickled and has a repr that rebuilds it."""

    def __init__(self, method: Any, estimator: Callable[..., Any]) -> None:
        self.method, self.estimator = method, estimator
        self._wanted = set(parameters(estimator))

    def _estimate(self, loss: ArrayLike, **data: Any) -> Any:
        weights = estimate_weights(data["x"], data["x_target"], self.method).source
        return self.estimator(loss, weights, **{k: v for k, v in data.items() if k in self._wanted})

    def __repr__(self) -> str:
        given = [self.method] if self.estimator is weighted else [self.method, self.estimator]
        return f"estimators.with_estimated_weights({', '.join(map(_source, given))})"


# An estimator's parameters say what it is given, and a population may have no labels.
class _WithoutLabels(_WithEstimatedWeights):
    def __call__(self, loss: ArrayLike, weights: ArrayLike, x: Any, x_target: Any) -> Any:
        return self._estimate(loss, x=x, x_target=x_target)


class _WithLabels(_WithEstimatedWeights):
    def __call__(self, loss: ArrayLike, weights: ArrayLike, x: Any, y: Any, x_target: Any) -> Any:
        return self._estimate(loss, x=x, y=y, x_target=x_target)


def _source(value: Any) -> str:
    """The value as Python on one line, without the address of any function."""
    if isinstance(value, partial):
        options = (f"{name}={_source(option)}" for name, option in value.keywords.items())
        return f"partial({', '.join([*map(_source, (value.func, *value.args)), *options])})"
    if not hasattr(value, "__name__"):
        return " ".join(repr(value).split())
    is_ours = getattr(estimators, value.__name__, None) is value
    return f"estimators.{value.__name__}" if is_ours else str(value.__name__)
