"""The description of a covariate-shift problem."""

import dataclasses
import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import stats

from iwstats import validation
from iwstats.arrays import Floats
from iwstats.definitions.domains import Domain, as_domain
from iwstats.definitions.losses import LOSSES
from iwstats.definitions.overlap import check_overlap
from iwstats.definitions.problem import ShiftProblem

if TYPE_CHECKING:
    from iwstats._engine.drawer import Drawer
    from iwstats.theory.term import Terms

PAPER_THETA = 1 / (2 * math.sqrt(math.pi))


@dataclass(frozen=True, eq=False, repr=False)
class Problem(ShiftProblem):
    """A fixed linear classifier, validated on a source domain for use on a target domain.

    In both domains the label y = ±1 has P(y | x) = Φ(y · slope · x). The loss is a function
    of the margin m = y · theta · x.

    Parameters
    ----------
    source, target
        Continuous SciPy distributions of one variable, either frozen as ``stats.t(3)`` is or
        random variables such as ``stats.Mixture``; or two
        ``scipy.stats.multivariate_normal`` of the same dimension.
    theta
        The classifier, by default 1 / (2 √π). In d dimensions it is a vector, and a number
        stands for d equal entries.
    loss
        "squared", (1 - m)²; "zero_one", 1 if m ≤ 0; "hinge", max(0, 1 - m); or
        "logistic", ln(1 + exp(-m)).
    slope
        How sharply x decides the label, in the same form as `theta`.

    Examples
    --------
    >>> Problem(stats.norm(0, 0.75), stats.norm(0, 1), theta=0.28)
    Problem(stats.norm(0.0, 0.75), stats.norm(0.0, 1.0), theta=0.28, loss='squared', slope=1.0)
    """

    source: Any
    target: Any
    theta: Any = PAPER_THETA
    loss: str = "squared"
    slope: Any = 1.0
    source_domain: Domain = field(init=False)
    target_domain: Domain = field(init=False)

    def __post_init__(self) -> None:
        source, target = as_domain("source", self.source), as_domain("target", self.target)
        if source.dimension != target.dimension:
            raise ValueError(
                "source and target must have the same dimension, "
                f"not {source.dimension} and {target.dimension}"
            )
        if not (source.gaussian and target.gaussian):
            check_overlap(source, target)
        validation.choice("loss", self.loss, LOSSES)
        object.__setattr__(self, "source_domain", source)
        object.__setattr__(self, "target_domain", target)
        for name in ("theta", "slope"):
            object.__setattr__(self, name, _direction(name, getattr(self, name), source.dimension))

    @classmethod
    def paper(cls, **changes: Any) -> "Problem":
        """The example of Kouw and Loog (2018), with any arguments changed.

        Examples
        --------
        >>> Problem.paper(loss="hinge").source.std()
        np.float64(0.75)
        """
        return cls(**{"source": stats.norm(0, 0.75), "target": stats.norm(0, 1), **changes})

    def replace(self, **changes: Any) -> "Problem":
        """A copy with some arguments changed.

        Examples
        --------
        >>> Problem.paper().replace(theta=0.2).theta
        0.2
        """
        return dataclasses.replace(self, **changes)

    @property
    def dimension(self) -> int:
        return self.source_domain.dimension

    @property
    def is_gaussian(self) -> bool:
        return bool(self.source_domain.gaussian and self.target_domain.gaussian)

    @cached_property
    def drawer(self) -> "Drawer":
        # Imported here, so that theory alone never loads numba.
        from iwstats._engine.linear import drawer_of

        return drawer_of(self)

    @cached_property
    def terms(self) -> "Terms":
        from iwstats.theory.linear import terms_of

        return terms_of(
            self.source_domain, self.target_domain, self.theta, self.slope, LOSSES[self.loss]
        )

    def __repr__(self) -> str:
        theta, slope = (np.asarray(value).tolist() for value in (self.theta, self.slope))
        return (
            f"Problem({self.source_domain.text}, {self.target_domain.text}, "
            f"theta={theta}, loss={self.loss!r}, slope={slope})"
        )


def _direction(name: str, value: Any, dimension: int) -> float | Floats:
    vector = validation.floats(name, value)
    if vector.shape not in ((), (dimension,)):
        raise ValueError(
            f"{name} must have one entry for each of the {dimension} dimensions, "
            f"not shape {vector.shape}"
        )
    if not np.isfinite(vector).all():
        raise ValueError(f"{name} must be finite, not {vector.tolist()}")
    # A broadcast view is read-only, which keeps the problem frozen.
    return float(vector.item()) if dimension == 1 else np.broadcast_to(vector.copy(), dimension)
