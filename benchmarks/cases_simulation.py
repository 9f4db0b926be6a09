"""Users' estimators, `draw`, `profile` and selection, beside NumPy loops written for them."""

from functools import partial

import numpy as np
from scipy import stats

import iwstats
from iwstats import Problem, estimators

import peers
from cases import Case

PAPER = Problem.paper()
GRID = np.array(sorted(range(-50, 51), key=abs)) / 25  # ties go to the λ nearest 0
_BLOCK = 2**15  # points that stay in the cache


def _blocks(n, repetitions):
    """The paper's data sets a block at a time: y · x, and the weights."""
    rng, rows = np.random.Generator(np.random.SFC64(0)), max(_BLOCK // n, 1)
    for start in range(0, repetitions, rows):
        x, noise = rng.standard_normal((2, min(rows, repetitions - start), n))
        x *= 0.75
        yield x * np.sign(x + noise), 0.75 * np.exp(x * x * (0.5 / 0.75**2 - 0.5))


def _plain(loss, weights, axis=-1):
    return np.vecdot(loss, weights) / loss.shape[-1]


def _normalized(loss, weights):
    return np.vecdot(loss, weights) / weights.sum(axis=-1)


def _scalar(loss, weights):
    return loss @ weights / len(loss)


def _each_row(loss, weights):
    return list(map(_scalar, loss, weights))


def _estimates(functions, n, repetitions):
    parts = []
    for signed, weights in _blocks(n, repetitions):
        loss = np.square(1 - PAPER.theta * signed)
        parts.append([function(loss, weights) for function in functions])
    return np.hstack(parts)


def users_estimator(function, batched, n, points, scale):
    repetitions = int(points * scale) // n
    return {
        "ours": lambda: iwstats.simulate(PAPER, n, repetitions, function).mean,
        "NumPy loop": lambda: _estimates([batched], n, repetitions).mean(),
    }


def drawing(scale):
    shape = int(2**20 * scale), 8

    def ours():
        sets = iwstats.draw(PAPER, shape[1], shape[0])
        return np.vdot(sets.loss, sets.weights)

    def loop():
        rng, rows = np.random.Generator(np.random.SFC64(0)), _BLOCK // shape[1]
        whole = np.empty((4, *shape))
        for start in range(0, shape[0], rows):
            x, y, loss, weights = whole[:, start : start + rows]
            rng.standard_normal(out=x)
            x *= 0.75
            np.sign(x + rng.standard_normal(x.shape), out=y)
            np.square(PAPER.theta * x - y, out=loss)
            np.exp(x * x * (0.5 / 0.75**2 - 0.5) + np.log(0.75), out=weights)
        return np.vdot(whole[2], whole[3])

    return {"ours": ours, "NumPy loop": loop}


def profiling(scale):
    sizes, repetitions = (4, 16, 64), int(400_000 * scale)

    def ours():
        both = estimators.weighted, estimators.self_normalized
        found = iwstats.profile(both, PAPER, sizes, repetitions)
        return [row["underestimation_rate"] for row in found.rows]

    def loop():
        """Direct sampling, with no error bars but the bias's."""
        rows = []
        for n in sizes:
            errors = _estimates([_plain, _normalized], n, repetitions) - PAPER.risk()
            paired = stats.sem(errors[1] - errors[0])
            rows.append(((errors < 0).mean(1), errors.std(1), stats.skew(errors, 1), paired))
        return np.transpose([row[0] for row in rows]).ravel()

    return {"ours": ours, "NumPy loop": loop}


def _squared_risks(signed, weights):
    """A parabola in θ, less its constant."""
    theta, weighted = PAPER.theta + GRID, weights * signed
    return np.outer(np.vecdot(weighted, signed), theta**2) - np.outer(weighted.sum(1), 2 * theta)


def _risks_one_by_one(loss, signed, weights):
    of_margin = peers.LOSSES[loss]
    return np.transpose(
        [np.vecdot(of_margin(theta * signed), weights) for theta in PAPER.theta + GRID]
    )


def selection(loss, risks, points, scale):
    n, problem = 32, PAPER.replace(loss=loss)
    repetitions = int(points * scale) // n

    def ours():
        return problem.theta + iwstats.simulate_selection(problem, n, repetitions).chosen.mean()

    def loop():
        places = np.hstack([risks(*block).argmin(1) for block in _blocks(n, repetitions)])
        return problem.theta + GRID[places].mean()

    return {"ours": ours, "NumPy loop": loop}


CASES = [
    *(
        Case(
            f"`simulate`, a batched NumPy estimator, n = {n:,}",
            partial(users_estimator, _plain, _plain, n, 2**25),
            2,
            0.05,
        )
        for n in (8, 1000)
    ),
    # Both sides are bound by the calls of the user's Python function.
    Case(
        "`simulate`, a scalar Python estimator, n = 8",
        partial(users_estimator, _scalar, _each_row, 8, 2**22),
        rtol=0.05,
    ),
    Case("`draw`, 2²³ points", drawing, 2, 0.1),
    Case("`profile`, two estimators and three sizes", profiling, 2, 0.1),
    Case(
        "`simulate_selection`, squared loss",
        partial(selection, "squared", _squared_risks, 2**25),
        2,
        0.05,
    ),
    *(
        Case(
            f"`simulate_selection`, {loss} loss",
            partial(selection, loss, partial(_risks_one_by_one, loss), points),
            2,
            0.05,
        )
        for loss, points in (("hinge", 2**23), ("zero_one", 2**23), ("logistic", 2**22))
    ),
]
