"""The cells of the calibration: each draws its samples, and scores every method on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from iwstats import Population, diagnose, draw, estimators, select_model, simulate
from iwstats.arrays import Floats
from iwstats.definitions.losses import LOSSES
from iwstats.definitions.problem import ShiftProblem
from iwstats.diagnostics.intervals import Bounds, Limits
from iwstats.simulation.drawing import DataSets
from iwstats.weighting import EstimatedWeights, estimate_weights

import calibration_methods as methods

Row = dict[str, Any]

TARGET_ROWS = 1000
# BCa and empirical likelihood are slow, so they see only the first data sets of a cell.
SLOW_RUNS = 100
_RANGE_RUNS = 4000


@dataclass(frozen=True)
class Run:
    """How many data sets a cell draws, from what seed, and whether the slow peers take part."""

    runs: int
    seed: int
    peers: bool = False


def score(found: Mapping[str, Limits], risk: float, unit: float) -> Row:
    """Each method's coverage, its median width in multiples of `unit`, and how often it is open."""
    row = {}
    for name, (low, high) in found.items():
        widths = np.nan_to_num(high - low, posinf=np.inf)
        row[name] = {
            "coverage": float(np.mean((low <= risk) & (risk <= high))),
            "width": float(np.median(widths)) / unit,
            "open": float(np.mean(np.isinf(widths))),
        }
    return row


def true_range(problem: ShiftProblem, n: int, estimator: Any, seed: int) -> float:
    """The length of the estimator's central 95% range, with true weights."""
    estimates = simulate(problem, n, _RANGE_RUNS, estimator, rng=seed, keep=True).estimates
    return float(np.ptp(np.quantile(estimates, [methods.TAIL, 1 - methods.TAIL])))


def same_rows(problems: Sequence[Any], n: int, run: Run) -> tuple[DataSets, list[Floats]]:
    """Samples of problems that differ only in their losses, and each one's losses on them."""
    if isinstance(problems[0], Population):
        # A population's rows depend on its selection alone.
        drawn = [draw(each, n, run.runs, rng=run.seed) for each in problems]
        assert all(np.array_equal(each.weights, drawn[0].weights) for each in drawn)
        return drawn[0], [each.loss for each in drawn]
    data = draw(problems[0], n, run.runs, rng=run.seed)
    x = data.x.reshape(run.runs, n, -1)
    return data, [
        LOSSES[each.loss].of_margin(data.y * (x * each.theta).sum(axis=-1)) for each in problems
    ]


def with_target_rows(
    problems: Mapping[str, ShiftProblem], target: ShiftProblem, n: int, run: Run
) -> list[Row]:
    """A row for each loss. They share the samples, and so the fitted weights."""
    data, losses = same_rows(list(problems.values()), n, run)
    fitted = _fitted(data, target, TARGET_ROWS, run)
    weights = np.array([each.source for each in fitted])
    target_weights = np.array([each.target for each in fitted])

    rows = []
    for (name, problem), loss in zip(problems.items(), losses, strict=True):
        bounds = (0, 1) if name == "zero_one" else None
        found = {
            "iwstats": methods.ours(loss, weights, bounds, target_weights),
            "no target rows": methods.ours(loss, weights, bounds),
            **_peers(loss, weights, bounds, run),
        }
        unit = true_range(problem, n, estimators.self_normalized, run.seed + 2)
        rows.append({"loss": name, "n": n, "methods": score(found, problem.risk(), unit)})
    return rows


def alone(problem: ShiftProblem, n: int, run: Run) -> Row:
    """True weights, and nothing else: no target rows and no bounds."""
    data = draw(problem, n, run.runs, rng=run.seed)
    found = {"iwstats": methods.ours(data.loss, data.weights)}
    if run.peers:
        found["exact weights"] = methods.ours(data.loss, data.weights, exact=True)
    found |= _peers(data.loss, data.weights, None, run)
    unit = true_range(problem, n, estimators.weighted, run.seed + 2)
    return {"n": n, "methods": score(found, problem.risk(), unit)}


def guaranteed(problem: ShiftProblem, n: int, run: Run) -> Row:
    """Exact weights and a loss from 0 to 1. Widths are in multiples of Gaffke's."""
    data = draw(problem, n, run.runs, rng=run.seed)
    gaffke = methods.gaffke(data.loss, data.weights, np.random.default_rng(run.seed))
    found = {
        "iwstats": methods.ours(data.loss, data.weights, (0, 1), exact=True),
        "Gaffke": gaffke,
        **_peers(data.loss, data.weights, (0, 1), run),
    }
    unit = float(np.median(gaffke.high - gaffke.low))
    return {"n": n, "methods": score(found, problem.risk(), unit)}


def clustered(losses: Sequence[Floats], selection: Floats, count: int, run: Run) -> Row:
    """Samples of `count` whole clusters. Widths are in multiples of that on one row a cluster."""
    means = np.array([loss.mean() for loss in losses])
    sizes = np.array([len(loss) for loss in losses])
    population = Population(means, selection, x=np.arange(len(losses)))
    data = draw(population, count, run.runs, rng=run.seed)

    intervals: dict[str, list[Any]] = {"iwstats": [], "no groups": [], "one row a cluster": []}
    for chosen, weights in zip(data.x.astype(int), data.weights, strict=True):
        groups = np.repeat(np.arange(count), sizes[chosen])
        loss = np.concatenate([losses[each] for each in chosen])
        intervals["iwstats"].append(diagnose(loss, weights[groups], groups=groups).interval)
        intervals["no groups"].append(diagnose(loss, weights[groups]).interval)
        pooled = diagnose(means[chosen], weights * sizes[chosen])
        intervals["one row a cluster"].append(pooled.interval)
    found = {name: Limits(*np.transpose(each)) for name, each in intervals.items()}
    unit = float(np.median(np.ptp(intervals["one row a cluster"], axis=1)))
    return {"n": count, "methods": score(found, np.average(means, weights=sizes), unit)}


def selection(
    models: Sequence[ShiftProblem], n: int, run: Run, target: ShiftProblem | None = None
) -> Row:
    """How often the truly best model is kept (the unluckier, if two tie), and how many are.

    The weights are the true ones, or else are fitted to n rows of `target`.
    """
    risks = np.array([model.risk() for model in models])
    truly_best = np.flatnonzero(np.isclose(risks, risks.min(), rtol=1e-7, atol=0))
    data, losses = same_rows(models, n, run)
    weights = data.weights if target is None else _fitted(data, target, n, run)
    samples = list(zip(np.stack(losses, axis=1), weights, strict=True))
    kept = {
        "iwstats": [select_model(loss, w, axis=1).plausible for loss, w in samples],
        "t": [methods.kept_by_t_test(loss, np.asarray(w)) for loss, w in samples],
    }
    sizes = {name: float(np.mean([len(each) for each in sets])) for name, sets in kept.items()}
    figures = {
        name: {
            "coverage": min(np.mean([best in each for each in sets]) for best in truly_best),
            "width": sizes[name] / sizes["t"],
            "kept": sizes[name],
        }
        for name, sets in kept.items()
    }
    return {"n": n, "methods": figures}


def _fitted(data: DataSets, target: ShiftProblem, rows: int, run: Run) -> list[EstimatedWeights]:
    x_target = draw(target, rows, run.runs, rng=run.seed + 1).x
    return [estimate_weights(*each) for each in zip(data.x, x_target, strict=True)]


def _peers(loss: Floats, weights: Floats, bounds: Bounds | None, run: Run) -> dict[str, Limits]:
    found = {"t": methods.student(loss, weights)}
    if run.peers:
        first = loss[:SLOW_RUNS], weights[:SLOW_RUNS]
        found["BCa"] = methods.bca(*first, np.random.default_rng(run.seed))
        found["empirical likelihood"] = methods.empirical_likelihood(*first, bounds)
    return found
