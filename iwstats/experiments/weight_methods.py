"""The eight ways to estimate weights that the paper names, each with its grid of settings.

Seven come from skada, densratio and scikit-learn. Only minimax is written here.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize

from iwstats.arrays import Floats
from iwstats.weighting import estimate_weights

# The cost of missing a target mean by 1, against a loss scaled to at most 1.
_MISMATCH_COST = 1e4


class DataSet(NamedTuple):
    """What a method may look at. Only minimax looks at the losses."""

    loss: Floats
    x: Floats
    x_target: Floats


@dataclass(frozen=True)
class Method:
    """`weigh(data, **setting)` gives the source rows' weights. `grid` lists the settings to try."""

    name: str
    weigh: Callable[..., Floats]
    grid: dict[str, Sequence[float]]

    def settings(self) -> list[dict[str, float]]:
        values = itertools.product(*self.grid.values())
        return [dict(zip(self.grid, each, strict=True)) for each in values]


def _by_skada(data: DataSet, adapter: str, **options: Any) -> Floats:
    from sklearn import config_context

    # Importing skada switches on scikit-learn's metadata routing. This switches it back.
    with config_context():
        import skada

    return estimate_weights(data.x, data.x_target, getattr(skada, adapter)(**options)).source


def gaussian_ratio(data: DataSet) -> Floats:
    return _by_skada(data, "GaussianReweightAdapter", reg=None)


def kernel_densities(data: DataSet, width: float) -> Floats:
    from sklearn.neighbors import KernelDensity

    return _by_skada(
        data, "DensityReweightAdapter", weight_estimator=KernelDensity(bandwidth=width)
    )


def kernel_mean_matching(data: DataSet, width: float, slack: float) -> Floats:
    """The mean weight may be off 1 by `slack`."""
    return _by_skada(data, "KMMReweightAdapter", gamma=0.5 / width**2, eps=slack)


def logistic(data: DataSet, C: float) -> Floats:
    """One fit on x and x², not cross-fitted, as the method is usually described."""
    from sklearn.linear_model import LogisticRegression

    n, n_target = len(data.x), len(data.x_target)
    terms = _with_squares(np.concatenate([data.x, data.x_target]))
    model = LogisticRegression(C=C, solver="newton-cholesky")
    model.fit(terms, np.arange(len(terms)) >= n)
    return np.asarray(np.exp(model.decision_function(terms[:n])) * n / n_target)


def kliep(data: DataSet, width: float) -> Floats:
    """From densratio, because skada 0.6 takes steps too small to leave its starting point."""
    from densratio import KLIEP

    with np.errstate(all="ignore"):  # narrow kernels give some trial steps a likelihood of 0
        fit = KLIEP(data.x_target, data.x, width, kernel_num=len(data.x_target), verbose=False)
    return np.asarray(fit.compute_density_ratio(data.x))


def least_squares(data: DataSet, width: float, penalty: float) -> Floats:
    from densratio import uLSIF

    centres = len(data.x_target)
    fit = uLSIF(data.x_target, data.x, width, penalty, kernel_num=centres, verbose=False)
    return np.asarray(fit.compute_density_ratio(data.x))


def nearest_neighbours(data: DataSet, added: float) -> Floats:
    """The count of target rows nearest to each source row, plus `added`, scaled to mean 1.

    From scikit-learn, because skada 0.6 counts the last n rows in place of the target rows.
    """
    from sklearn.metrics import pairwise_distances_argmin

    nearest = pairwise_distances_argmin(data.x_target, data.x)
    counts = np.bincount(nearest, minlength=len(data.x)) + added
    return np.asarray(counts / counts.mean())


def minimax(data: DataSet, largest: float) -> Floats:
    """The weights of mean 1, up to `largest`, that make the weighted loss as large as it can be.

    The weighted means of x and x² must equal the target's or, if they cannot, come as near as
    they can. The unknowns are the weights, then each mean's excess, then each mean's shortfall.
    """
    terms = _with_squares(data.x)
    n, means = terms.shape
    loss = data.loss / (abs(data.loss).max() or 1.0)
    costs = np.concatenate([-loss / n, np.full(2 * means, _MISMATCH_COST)])
    matching = np.hstack([terms.T / n, -np.eye(means), np.eye(means)])
    mean_weight = np.concatenate([np.full(n, 1 / n), np.zeros(2 * means)])
    solution = optimize.linprog(
        costs,
        A_eq=np.vstack([matching, mean_weight]),
        b_eq=np.append(_with_squares(data.x_target).mean(axis=0), 1.0),
        bounds=[(0, largest)] * n + [(0, None)] * (2 * means),
    )
    return np.asarray(solution.x[:n].clip(0))


def default(data: DataSet) -> Floats:
    return estimate_weights(data.x, data.x_target).source


def _with_squares(x: Floats) -> Floats:
    return np.hstack([x, x**2])


_WIDTHS = (0.03, 0.1, 0.3, 0.6, 1.2, 3.0)
METHODS = (
    Method("Gaussian ratio", gaussian_ratio, {}),
    Method("kernel densities", kernel_densities, {"width": _WIDTHS}),
    Method("kernel mean matching", kernel_mean_matching, {"width": _WIDTHS, "slack": (0, 0.1)}),
    Method("logistic", logistic, {"C": (0.01, 0.03, 0.1, 0.3, 1, 10)}),
    Method("KLIEP", kliep, {"width": _WIDTHS}),
    Method("uLSIF", least_squares, {"width": _WIDTHS, "penalty": (0.01, 0.1, 0.3, 1)}),
    Method("nearest neighbours", nearest_neighbours, {"added": (0, 0.25, 1, 4, 16, 64)}),
    Method("minimax", minimax, {"largest": (1.05, 1.1, 1.25, 1.5, 2, 4)}),
)
DEFAULT = Method("iwstats' default", default, {})
