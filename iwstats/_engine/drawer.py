"""What the engine needs of a problem: urns to draw its points from."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from iwstats._engine.streams import Streams
from iwstats.arrays import Floats
from iwstats.definitions.sample import EXTRAS


class Points(NamedTuple):
    """Independent points. There may be a few more than were asked for.

    `log_ratios` is ln(source / proposal) for a tail-boosted point. `x` has a row a point.
    """

    loss: Floats
    weights: Floats
    log_ratios: Floats | None = None
    x: Floats | None = None
    y: Floats | None = None


class Urn(ABC):
    """Draws points from one distribution."""

    work = 1  # the random coordinates of a point, which decide the size of a block
    is_boosted = False
    most_streams = 1  # in one call of `points`

    @abstractmethod
    def points(self, streams: Streams, count: int, with_inputs: bool) -> Points:
        """The streams' first points. They depend on neither `count` nor `with_inputs`."""

    def fused_estimates(
        self, streams: Streams, rows: int, n: int, codes: Sequence[int]
    ) -> Floats | None:
        """Straight from several streams, a row of estimates for each code, then any log ratios.

        There is a column for each of `rows` data sets. None means that they must go
        through `points`.
        """
        return None


class Drawer(ABC):
    """Makes the urns of one problem."""

    dimension = 1  # the columns of x
    offers = frozenset(EXTRAS)

    @abstractmethod
    def direct(self) -> Urn:
        """The source."""

    @abstractmethod
    def target(self) -> Urn:
        """The target. Only the x of its points is read."""

    @abstractmethod
    def boosted(self, orders: Sequence[int], share: float) -> Urn:
        """The source, but for a share of points that are aimed at the moments of these orders.

        It raises `OutOfReach` where it cannot show that it reaches all of a moment.
        """

    def balanced(self) -> Urn:
        """The paper's design, in which the labels alternate."""
        raise ValueError("sampler 'rejection' needs one-dimensional Gaussian domains")
