"""The simulated shifts of the calibration. The constants were chosen on the tuned halves alone."""

from scipy import optimize, stats

from iwstats import Problem, theory
from iwstats.problems.linear import PAPER_THETA

LOSSES = ("squared", "zero_one", "hinge", "logistic")


def gaussian(mean: float, std: float, theta: float = PAPER_THETA, slope: float = 1) -> Problem:
    """A Gaussian source for the target N(0, 1)."""
    return Problem.paper(source=stats.norm(mean, std), theta=theta, slope=slope)


def mild(half: str) -> dict[str, Problem]:
    if half == "tuned":
        spreads = 0.7, 0.75, 0.8, 0.85, 0.9, 1, 1.25
        return {f"N(0, {std}²)": gaussian(0, std) for std in spreads} | {
            "N(0.5, 1)": gaussian(0.5, 1),
            "N(-0.5, 0.85²)": gaussian(-0.5, 0.85),
            "N(1, 1.25²)": gaussian(1, 1.25),
            "N(0, 0.75²), θ 0.564": gaussian(0, 0.75, theta=0.564),
            "N(0, 1), θ 0.564": gaussian(0, 1, theta=0.564),
            "N(0.25, 0.9²), θ 1": gaussian(0.25, 0.9, theta=1),
            "Laplace(0, 0.7)": Problem(stats.laplace(0, 0.7), stats.laplace(0, 1)),
        }
    five = stats.multivariate_normal([0.1] * 5, 0.9), stats.multivariate_normal([0] * 5)
    return {
        "N(0.3, 0.78²)": gaussian(0.3, 0.78),
        "N(0, 1.5²)": gaussian(0, 1.5),
        "N(-1, 1)": gaussian(-1, 1),
        "N(0.75, 1.1²), θ 0.4": gaussian(0.75, 1.1, theta=0.4),
        "N(0, 0.82²), θ 0.2, slope 2": gaussian(0, 0.82, theta=0.2, slope=2),
        "N(0.2, 0.95²), θ -0.3, slope 0.5": gaussian(0.2, 0.95, theta=-0.3, slope=0.5),
        "Laplace(0.2, 0.8)": Problem(stats.laplace(0.2, 0.8), stats.laplace(0, 1)),
        "logistic(0.4, 0.55)": Problem(stats.logistic(0.4, 0.55), stats.logistic(0, 0.6)),
        "Student t(5)": Problem(stats.t(5), stats.norm(0.5, 1)),
        "five dimensions": Problem(*five, theta=0.15, slope=0.5),
    }


def severe(half: str) -> dict[str, Problem]:
    if half == "tuned":
        return {
            "N(0, 0.5²)": gaussian(0, 0.5),
            "N(2, 1)": gaussian(2, 1),
            "N(0, 0.6²), θ 1.5": gaussian(0, 0.6, theta=1.5),
            "N(0, 2²), θ 1": gaussian(0, 2, theta=1),
            "N(2, 0.7²), slope 3": gaussian(2, 0.7, slope=3),
            "N(0, 0.3²)": gaussian(0, 0.3),
            "Laplace(0, 0.4)": Problem(stats.laplace(0, 0.4), stats.laplace(0, 1)),
        }
    three = stats.multivariate_normal([0.8] * 3, 0.7), stats.multivariate_normal([0] * 3)
    return {
        "N(-1.5, 0.8²)": gaussian(-1.5, 0.8),
        "N(1, 0.6²), θ 0.6": gaussian(1, 0.6, theta=0.6),
        "logistic(0.2, 0.25)": Problem(stats.logistic(0.2, 0.25), stats.logistic(0, 0.6)),
        "three dimensions": Problem(*three, theta=0.2, slope=0.6),
    }


def with_no_shift(problem: Problem) -> Problem:
    """The problem whose source is this one's target, so that its samples are target rows."""
    return problem.replace(source=problem.target)


def ladder(problem: Problem) -> list[Problem]:
    """Five classifiers. 0-1 loss ignores the size of theta, so it gets the two signs."""
    thetas = (-1, 1) if problem.loss == "zero_one" else (0.3, 0.6, 0.9, 1.3, 1.8)
    return [problem.replace(theta=theta) for theta in thetas]


def fine_ladder(problem: Problem) -> list[Problem]:
    """Ten classifiers within a quarter of the best one."""
    best = optimize.minimize_scalar(lambda theta: _risk(problem, theta), bounds=(0.1, 3)).x
    return [problem.replace(theta=best * (0.75 + step / 18)) for step in range(10)]


def tie(problem: Problem) -> list[Problem]:
    """A timid classifier and a bold one of the same risk: the hardest case for `select_model`."""
    risk = theory.target_risk(problem)
    bold = optimize.brentq(lambda theta: _risk(problem, theta) - risk, 0.4, 50)
    return [problem, problem.replace(theta=bold)]


def _risk(problem: Problem, theta: float) -> float:
    return theory.target_risk(problem.replace(theta=theta))
