"""`estimate_weights`: from two tables of features to the weights of their rows."""

from typing import Any

from iwstats.weighting.features import stack
from iwstats.weighting.methods import as_weigher
from iwstats.weighting.result import EstimatedWeights


def estimate_weights(x: Any, x_target: Any, method: Any = None) -> EstimatedWeights:
    """Estimate the importance weights p_target(x) / p_source(x) from rows of both domains.

    The default is a regularised logistic model of source against target. It sees changes in the
    features' means, spreads and shapes and in the shares of categories. Each row's weight comes
    from a fit that left the row out. Nothing is random, and the order of the rows does not matter.

    Parameters
    ----------
    x, x_target
        The features of the source rows and of the target rows: pandas, Polars or Arrow tables,
        mappings of columns, or arrays of rows by features. Columns are paired by name where both
        have names, and else by position. Text and pandas categories are categorical.
    method
        None for the default. Otherwise a scikit-learn classifier with `predict_proba`, which is
        cross-fitted likewise; one of skada's reweighting adapters; or a function
        ``g(x, x_target)`` that returns the source rows' weights.

    Returns
    -------
    EstimatedWeights
        Pass it whole to `diagnose` or `select_model`, which use the target rows' weights too.

    Raises
    ------
    ValueError
        If the tables have different columns, or a value is missing or infinite.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> x, x_target = rng.normal(0.5, 1, size=(2000, 1)), rng.normal(0, 1, size=(2000, 1))
    >>> weights = estimate_weights(x, x_target)
    >>> print(f"{x.mean():.1f}, {abs(np.average(x[:, 0], weights=weights)):.1f}")
    0.5, 0.0
    """
    weigh = as_weigher(method)
    features = stack(x, x_target)
    weights = weigh(x, x_target, features)
    index = x.index if hasattr(x, "iloc") else None
    return EstimatedWeights(weights.source, weights.target, index, features)
