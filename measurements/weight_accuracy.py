"""How near estimated weights come to the true ones: the table in docs/methods/weights.md."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from iwstats.arrays import Floats
from iwstats.experiments import public_tables
from iwstats.text_tables import table
from iwstats.weighting import estimate_weights

SIZES, RUNS = (100, 1000), 20
METHODS = {
    "default": None,
    "logistic on x and x²": make_pipeline(
        StandardScaler(),
        FunctionTransformer(lambda x: np.hstack([x, x**2])),
        LogisticRegression(solver="newton-cholesky"),
    ),
    "boosted trees": HistGradientBoostingClassifier(max_iter=30, max_depth=3),
}


class Drawn(NamedTuple):
    x: Floats
    x_target: Floats
    true_weights: Floats


Shift = Callable[[np.random.Generator, int], Drawn]


def simulated(source: Any, target: Any, shifted: int, features: int) -> Shift:
    """Independent features, of which the first few follow `source` in the source."""

    def draw(rng: np.random.Generator, n: int) -> Drawn:
        x, x_target = target.rvs((2, n, features), random_state=rng)
        moved = x[:, :shifted] = source.rvs((n, shifted), random_state=rng)
        return Drawn(x, x_target, (target.pdf(moved) / source.pdf(moved)).prod(axis=1))

    return draw


def real(public: public_tables.Table) -> Shift:
    rows = public.load()
    selection = rows.selection(1.5)

    def draw(rng: np.random.Generator, n: int) -> Drawn:
        kept = rng.choice(len(selection), n, p=selection / selection.sum())
        return Drawn(rows.x[kept], rng.choice(rows.x, n), selection.mean() / selection[kept])

    return draw


def shifts() -> dict[str, Shift]:
    normal = stats.norm()
    return {
        "no shift, 10 features": simulated(normal, normal, 1, 10),
        "spread 0.75": simulated(stats.norm(0, 0.75), normal, 1, 1),
        "mean 1, in 1 of 20": simulated(stats.norm(1), normal, 1, 20),
        "mean 0.3, in all of 10": simulated(stats.norm(0.3), normal, 10, 10),
        "log-normal, in 1 of 5": simulated(stats.lognorm(1.5, 0, 3), stats.lognorm(1.5), 1, 5),
        **{t.title: real(t) for t in public_tables.REGRESSIONS + public_tables.CLASSIFICATIONS},
    }


def errors(drawn: Drawn) -> list[float]:
    """The mean absolute error of the log weights, for weights of 1 and for each method."""
    found = [estimate_weights(drawn.x, drawn.x_target, each).source for each in METHODS.values()]
    return [float(abs(np.log(weights / drawn.true_weights)).mean()) for weights in [1, *found]]


def main() -> None:
    rng = np.random.default_rng(0)
    lines, largest_error = [["shift", "n", "weights of 1", *METHODS]], 0.0
    for name, shift in shifts().items():
        for n in SIZES:
            runs = np.array([errors(shift(rng, n)) for _ in range(RUNS)])
            lines.append([name, f"{n:,}", *(f"{mean:.2f}" for mean in runs.mean(axis=0))])
            largest_error = max(largest_error, stats.sem(runs).max())
    print(f"{table(lines, 'github')}\n\nNo standard error is above {largest_error:.3f}.")


if __name__ == "__main__":
    main()
