"""Drawing from Gaussian domains in two or more dimensions."""

import math
from collections.abc import Sequence

import numpy as np

from iwstats._engine import tilts
from iwstats._engine.drawer import Drawer, Points, Urn
from iwstats._engine.streams import Streams
from iwstats._kernels import generator, space, tilted
from iwstats._kernels.space import CURVATURE, LATENT, LOG_RATIO, LOG_WEIGHT, SCORE, STRIP
from iwstats.arrays import Floats
from iwstats.definitions.domains import Gaussian
from iwstats.definitions.losses import Loss


class GaussianDrawer(Drawer):
    """Works in coordinates where the source is standard and the target's covariance diagonal.

    A point then costs O(d), whatever the covariances.
    """

    def __init__(
        self, source: Gaussian, target: Gaussian, loss: Loss, theta: Floats, slope: Floats
    ):
        self.dimension = len(source.mean)
        self.target_domain, self.loss = target, loss
        self._wide: dict[tuple[int, ...], list[tilts.TiltCells]] = {}
        with np.errstate(all="ignore"):
            left, stretch, right = np.linalg.svd(np.linalg.solve(target.factor, source.factor))
            # x = origin + basis · z, and the target makes offset + stretch · z standard normal.
            self.origin, self.basis = source.mean, source.factor @ right.T
            offset = left.T @ np.linalg.solve(target.factor, source.mean - target.mean)
            noise, constant = self.dimension, self.dimension + 1
            self.form = np.zeros((4, self.dimension + 2))
            self.form[LOG_WEIGHT, :noise] = -stretch * offset
            self.form[LOG_WEIGHT, constant] = (np.log(stretch) - offset**2 / 2).sum()
            self.form[CURVATURE, :noise] = (1 - stretch) * (1 + stretch) / 2
            self.form[LATENT] = [*slope @ self.basis, 1.0, slope @ self.origin]
            # The score runs along theta. Where that is 0, any direction will do for a coordinate.
            self.gain = float(np.abs(theta).max())
            direction = theta / self.gain if self.gain else np.ones(self.dimension)
            self.form[SCORE] = [*direction @ self.basis, 0.0, direction @ self.origin]
        if not math.isfinite(self.form.sum()):
            raise ValueError("problem has domains too far apart for their log weights in float64")

    def __getstate__(self) -> dict[str, object]:
        # The tables stay behind. An executor is sent the one that it needs, in its urn.
        return {**vars(self), "_wide": {}}

    def direct(self) -> "GaussianUrn":
        return GaussianUrn(self)

    def target(self) -> "GaussianUrn":
        target, zeros = self.target_domain, np.zeros(self.dimension)
        return GaussianDrawer(target, target, self.loss, theta=zeros, slope=zeros).direct()

    def boosted(self, orders: Sequence[int], share: float) -> "GaussianUrn":
        orders = tuple(orders)
        if orders not in self._wide:
            self._wide[orders] = tilts.wide_distribution(self.form, self.loss, self.gain, orders)
        return GaussianUrn(self, tilts.mixture(self._wide[orders], share))


class GaussianUrn(Urn):
    def __init__(self, drawer: GaussianDrawer, proposal: tilted.Proposal | None = None) -> None:
        self.drawer, self.proposal = drawer, proposal
        self.work, self.is_boosted = drawer.dimension + 1, proposal is not None

    def points(self, streams: Streams, count: int, with_inputs: bool) -> Points:
        drawer, state = self.drawer, streams.start()
        features = generator.empty_rows(4, count)
        kept = features.shape[1] // STRIP if with_inputs else 1
        strips = generator.empty_rows(kept * self.work, STRIP).reshape(kept, self.work, STRIP)
        if self.proposal:
            room = tilted.Room.empty(self.proposal, self.work)
            tilted.fill_boosted(
                drawer.form, self.proposal, state, strips, room, features, with_inputs
            )
        else:
            space.fill_direct(drawer.form, state, strips, features)
        space.to_weights_and_margins(features, drawer.gain)
        loss = drawer.loss.of_margin(features[SCORE])
        points = Points(loss, features[LOG_WEIGHT], features[LOG_RATIO] if self.proposal else None)
        if not with_inputs:
            return points
        # A product for each strip has one shape, and so the same bits, however many there are.
        x = drawer.origin + strips[:, :-1].transpose(0, 2, 1) @ drawer.basis.T
        y = np.where(features[LATENT] > 0, 1.0, -1.0)
        return points._replace(x=x.reshape(-1, drawer.dimension), y=y)
