"""The way of drawing that suits a `Problem`."""

from typing import TYPE_CHECKING

from iwstats._engine.drawer import Drawer
from iwstats._engine.multivariate import GaussianDrawer
from iwstats._engine.univariate import UnivariateDrawer
from iwstats.definitions.losses import LOSSES

if TYPE_CHECKING:
    from iwstats.problems.linear import Problem


def drawer_of(problem: "Problem") -> Drawer:
    source, target, loss = problem.source_domain, problem.target_domain, LOSSES[problem.loss]
    if source.gaussian and target.gaussian and problem.dimension > 1:
        return GaussianDrawer(source.gaussian, target.gaussian, loss, problem.theta, problem.slope)
    return UnivariateDrawer(source, target, loss, problem.theta, problem.slope)
