"""The kinds of `method`, each brought to one form: tables in, source and target weights out."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from iwstats import validation
from iwstats.arrays import Floats
from iwstats.weighting import classifiers, logistic
from iwstats.weighting.cross_fitting import largest_supported, weights_in_any_order
from iwstats.weighting.features import Features, column_names


class Weights(NamedTuple):
    source: Floats
    target: Floats | None


# It takes x and x_target as the user gave them, and the same rows checked and stacked.
Weigher = Callable[[Any, Any, Features], Weights]


def as_weigher(method: Any) -> Weigher:
    """Tell which kind of method this is, or refuse it."""
    if method is None:
        return partial(_by_cross_fitting, logistic.log_weights)
    if isinstance(method, type):
        raise ValueError(f"method must be an instance, not a class: write {method.__name__}()")
    # skada 0.6 inverts the odds of its discriminator, so the classifier is used directly.
    method = getattr(method, "domain_classifier", method)
    if hasattr(method, "compute_weights"):
        return partial(_by_adapter, method)
    if any(hasattr(step, "get_estimator") for _, step in getattr(method, "steps", ())):
        raise ValueError(
            "method is a skada pipeline: give its adapter alone, such as GaussianReweightAdapter()"
        )
    if hasattr(method, "predict_proba"):
        return partial(_by_cross_fitting, partial(classifiers.log_weights, method))
    if callable(method):
        return partial(_by_function, method)
    raise ValueError(
        "method must be a function g(x, x_target), a scikit-learn classifier with predict_proba, "
        f"or one of skada's reweighting adapters, not {' '.join(repr(method).split())}"
    )


def _by_cross_fitting(
    log_weights: Callable[[Features], Floats], x: Any, x_target: Any, features: Features
) -> Weights:
    weights = weights_in_any_order(log_weights, features)
    source, target = weights[~features.is_target], weights[features.is_target]
    return Weights(source.clip(max=largest_supported(source, target)), target)


def _by_function(
    function: Callable[..., Any], x: Any, x_target: Any, features: Features
) -> Weights:
    if column_names(x) and column_names(x_target):
        names = column_names(x)
        is_mapping = isinstance(x_target, dict)
        x_target = (
            {name: x_target[name] for name in names} if is_mapping else _pick(x_target, names)
        )
    else:
        numbers = features.numbers()
        x, x_target = numbers[~features.is_target], numbers[features.is_target]
    return Weights(_checked(function(x, x_target), features), None)


def _pick(table: Any, names: list[Any]) -> Any:
    return table[names] if hasattr(table, "iloc") else table.select(names)


def _by_adapter(adapter: Any, x: Any, x_target: Any, features: Features) -> Weights:
    from sklearn.base import clone

    numbers, is_target = features.numbers(), features.is_target
    domains = np.where(is_target, -1, 1)  # skada's labels
    adapter = clone(adapter).fit(numbers, None, sample_domain=domains)
    source = _checked(adapter.compute_weights(numbers, sample_domain=domains)[~is_target], features)
    # These solve for the weights of the rows that they were given, and model no others.
    if hasattr(adapter, "source_weights_") or hasattr(adapter, "X_source_fit"):
        return Weights(source, None)
    # An adapter weighs only rows marked as source, and may rescale the weights of each call.
    with np.errstate(all="ignore"):
        every = adapter.compute_weights(numbers, sample_domain=np.ones_like(domains))
        target = every[is_target] * (source.sum() / every[~is_target].sum())
    return Weights(source, target if np.isfinite(target).all() else None)


def _checked(result: Any, features: Features) -> Floats:
    weights = validation.floats("the result of method", result).copy()
    rows = int((~features.is_target).sum())
    if weights.shape not in {(rows,), (rows, 1)}:
        raise ValueError(
            f"method must return one weight for each of the {rows:,} source rows, "
            f"not shape {weights.shape}"
        )
    weights = weights.ravel()
    is_valid = np.isfinite(weights) & (weights >= 0)
    if not is_valid.all():
        row = is_valid.argmin()
        raise ValueError(
            f"method gave the weight {weights[row]:g} at position {row}: "
            "weights must be finite and at least 0"
        )
    if not weights.any():
        raise ValueError("method gave every source row the weight 0")
    return weights
