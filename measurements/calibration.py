"""Measures how often the intervals of `diagnose` and the sets of `select_model` are right."""

import itertools
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import click
import numpy as np
from scipy import optimize, stats

from iwstats import estimators, theory
from iwstats.arrays import Floats
from iwstats.cli import options, output, running
from iwstats.definitions.losses import LOSSES
from iwstats.diagnostics import select_model
from iwstats.diagnostics.exactness import doubts
from iwstats.diagnostics.intervals import limits
from iwstats.problems.linear import PAPER_THETA, Problem
from iwstats.simulation import simulate
from iwstats.simulation.drawing import draw

Row = dict[str, Any]
Limits = tuple[Floats, Floats]

SIZES = (16, 64, 256, 1024)
_TAIL = 0.025
# BCa is slow, so it sees only the first data sets of a cell.
_BCA_RUNS = 300


def _gaussian(mean: float, std: float, theta: float = PAPER_THETA, slope: float = 1) -> Problem:
    return Problem.paper(source=stats.norm(mean, std), theta=theta, slope=slope)


def shifts() -> dict[str, list[Problem]]:
    """The interval's constants were chosen on "tuned" alone. "severe" is meant to break it."""
    space = stats.multivariate_normal([0.1] * 5, 0.9), stats.multivariate_normal([0] * 5)
    tuned = [(0, std) for std in (0.7, 0.75, 0.8, 0.85, 0.9, 1, 1.25)]
    return {
        "tuned": [
            *itertools.starmap(_gaussian, [*tuned, (0.5, 1), (-0.5, 0.85), (1, 1.25)]),
            *itertools.starmap(_gaussian, [(0, 0.75, 0.564), (0, 1, 0.564), (0.25, 0.9, 1)]),
            Problem(stats.laplace(0, 0.7), stats.laplace(0, 1)),
        ],
        "held out": [
            *itertools.starmap(_gaussian, [(0.3, 0.78), (0, 1.5), (-1, 1), (0.75, 1.1, 0.4)]),
            *itertools.starmap(_gaussian, [(0, 0.82, 0.2, 2), (0.2, 0.95, -0.3, 0.5)]),
            Problem(stats.laplace(0.2, 0.8), stats.laplace(0, 1)),
            Problem(stats.logistic(0.4, 0.55), stats.logistic(0, 0.6)),
            Problem(stats.t(5), stats.norm(0.5, 1)),
            Problem(*space, theta=0.15, slope=0.5),
        ],
        "severe": [
            *itertools.starmap(_gaussian, [(0, 0.5), (2, 1), (0, 0.6, 1.5), (0, 2, 1)]),
            Problem(stats.norm(2, 0.7), stats.norm(0, 1), slope=3),
        ],
    }


def t_limits(terms: Floats) -> Limits:
    margin = stats.t.isf(_TAIL, terms.shape[1] - 1) * stats.sem(terms, axis=1)
    return terms.mean(axis=1) - margin, terms.mean(axis=1) + margin


def bca_limits(terms: Floats, rng: np.random.Generator) -> Limits:
    # Constant terms have no BCa interval. SciPy warns and gives NaN, which counts as a miss.
    with warnings.catch_warnings(action="ignore"):
        found = [stats.bootstrap((each,), np.mean, n_resamples=999, rng=rng) for each in terms]
    low, high = np.transpose([each.confidence_interval for each in found])
    return low, high


def exact_limits(loss: Floats, weights: Floats, default: Limits) -> Limits:
    low, high = np.where(doubts(weights) == "", limits(loss, weights, _TAIL, exact=True), default)
    return low, high


def score(
    loss: Floats, weights: Floats, risk: float, width: float, rng: np.random.Generator, peers: bool
) -> Row:
    """Each method's coverage, and its median width in units of `width`."""
    methods = {"default": limits(loss, weights, _TAIL), "t": t_limits(loss * weights)}
    if peers:
        methods["exact"] = exact_limits(loss, weights, methods["default"])
        methods["BCa"] = bca_limits((loss * weights)[:_BCA_RUNS], rng)
    # No interval that ignores the weights' scale can be much narrower than this.
    row = {"self-normalised range": _range(estimators.self_normalized(loss, weights)) / width}
    for name, (low, high) in methods.items():
        row[f"{name} coverage"] = float(np.mean((low <= risk) & (risk <= high)))
        row[f"{name} width"] = float(np.median(np.nan_to_num(high - low, posinf=np.inf))) / width
    return row


def cell(problem: Problem, n: int, runs: int, rng: np.random.Generator, peers: bool = False) -> Row:
    data = draw(problem, n, runs, rng=rng)
    estimates = simulate(problem, n, 20_000, rng=rng, keep=True).estimates
    assert estimates is not None
    figures = score(
        data.loss, data.weights, theory.target_risk(problem), _range(estimates), rng, peers
    )
    return {"problem": repr(problem), "n": n, **figures}


def _range(estimates: Floats) -> float:
    return float(np.ptp(np.quantile(estimates, [_TAIL, 1 - _TAIL])))


def randhie(by: str, strength: float, runs: int, rng: np.random.Generator, peers: bool) -> Row:
    """300 patients, kept with log odds that fall by `strength` a standard deviation of `by`."""
    try:
        from statsmodels.datasets import randhie
    except ImportError:
        raise ValueError("the randhie study needs statsmodels: pip install statsmodels") from None
    data = randhie.load_pandas().data
    visits = data.pop("mdvis").to_numpy()
    features = data.assign(constant=1).to_numpy()
    predicted = features @ np.linalg.lstsq(features, visits)[0]
    loss = (visits - predicted) ** 2
    drivers = {"prediction": predicted, "diseases": data["disea"], "outcome": np.log1p(visits)}
    chance = stats.logistic.sf(strength * stats.zscore(np.asarray(drivers[by])))
    rows = rng.choice(len(loss), (runs, 300), p=chance / chance.sum())
    losses, weights = loss[rows], chance.mean() / chance[rows]
    width = _range(estimators.weighted(losses, weights))
    passed = float(np.mean(estimators.pareto_k(weights) < 0.7))
    figures = score(losses, weights, loss.mean(), width, rng, peers)
    return {"selected by": by, "strength": strength, "k under 0.7": passed, **figures}


def ladder(problem: Problem) -> list[Problem]:
    """Five classifiers. 0-1 loss ignores the size of theta, so it gets the two signs."""
    thetas = (-1, 1) if problem.loss == "zero_one" else (0.3, 0.6, 0.9, 1.3, 1.8)
    return [problem.replace(theta=theta) for theta in thetas]


def tie(problem: Problem) -> list[Problem]:
    """A timid classifier and a bold one of the same risk: the hardest case for `select_model`."""
    risk = theory.target_risk(problem)
    bold = optimize.brentq(lambda t: theory.target_risk(problem.replace(theta=t)) - risk, 0.4, 50)
    return [problem, problem.replace(theta=bold)]


def selection(models: list[Problem], n: int, runs: int, rng: np.random.Generator) -> Row:
    """How often the truly best model wins, and is plausible. Of tied ones, the unluckier counts."""
    risks = np.array([theory.target_risk(model) for model in models])
    # One seed gives every candidate the same rows.
    seed = rng.integers(2**63)
    data = [draw(model, n, runs, rng=seed) for model in models]
    losses = np.stack([each.loss for each in data], axis=1)
    chosen = [select_model(*each, axis=1) for each in zip(losses, data[0].weights, strict=True)]
    truths = np.flatnonzero(np.isclose(risks, risks.min()))
    return {
        "problem": repr(models[0]),
        "n": n,
        "wins": min(sum(each.best == truth for each in chosen) for truth in truths) / runs,
        "plausible": min(sum(truth in each.plausible for each in chosen) for truth in truths)
        / runs,
        "share kept": sum(len(each.plausible) for each in chosen) / len(models) / runs,
    }


def _cells(problems: list[Problem]) -> Iterator[tuple[Problem, int]]:
    return itertools.product((p.replace(loss=loss) for p in problems for loss in LOSSES), SIZES)


def summary(rows: list[Row]) -> list[Row]:
    """For each column, its least, median and largest value over the cells."""
    names = [name for name in rows[0] if name not in ("problem", "n")]
    values = np.sort([[row[name] for row in rows] for name in names])
    return [
        {f"{len(rows)} cells": name, "least": v[0], "median": v[len(v) // 2], "largest": v[-1]}
        for name, v in zip(names, values, strict=True)
    ]


@click.command()
@click.argument(
    "study", type=click.Choice(["tuned", "held-out", "severe", "randhie", "ladder", "tie"])
)
@click.option("--runs", type=click.IntRange(2), default=2000, show_default=True)
@click.option("--peers", is_flag=True, help=f"Add exact weights, and BCa on {_BCA_RUNS} runs.")
@options.seed_option
@options.json_option
def command(study: str, runs: int, peers: bool, seed: int, as_json: bool) -> None:
    """Measure coverage and width. --json gives every cell."""
    rng = np.random.default_rng(seed)
    measure: Callable[..., Row]
    cases: list[tuple[Any, ...]]
    if study == "randhie":
        biases = itertools.product(("prediction", "diseases", "outcome"), (0.5, 1.5))
        measure, cases = randhie, [(*bias, runs, rng, peers) for bias in biases]
    elif study in ("ladder", "tie"):
        grid = _cells([_gaussian(*source) for source in ((0, 0.75), (0, 1.25), (0.75, 1))])
        if study == "ladder":
            sets = [(ladder(problem), n) for problem, n in grid]
        else:
            sets = [(tie(problem), n) for problem, n in grid if problem.loss != "zero_one"]
        measure, cases = selection, [(*each, runs, rng) for each in sets]
    else:
        problems = shifts()[study.replace("-", " ")]
        measure, cases = cell, [(*each, runs, rng, peers) for each in _cells(problems)]
    rows = []
    with running.progress(len(cases), "cells") as advance:
        for case in cases:
            rows.append(measure(*case))
            advance(1)
    shown = rows if study == "randhie" else summary(rows)
    cells = [[f"{v:.3f}" if isinstance(v, float) else v for v in row.values()] for row in shown]
    click.echo(output.to_json(rows) if as_json else output.table([list(shown[0]), *cells]))


if __name__ == "__main__":
    running.run(command)
