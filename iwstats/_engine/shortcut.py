"""Whole blocks without Python between the stages, for the commonest runs. The bits are the same."""

from collections.abc import Callable

import numpy as np

from iwstats import estimators
from iwstats._engine.calling import Estimator
from iwstats._engine.cell_proposal import TableProposal
from iwstats._engine.sampler import Sampler
from iwstats._engine.sources import GaussianSource
from iwstats._engine.streams import BOOST, CHOICE, NORMALS, PURPOSES, Streams
from iwstats._kernels import blocks, wide
from iwstats._kernels.estimators import frozen
from iwstats._kernels.generator import Words, block
from iwstats.arrays import Floats

_KINDS: dict[Callable[..., object], int] = {
    estimators.weighted: wide.WEIGHTED,
    estimators.unweighted: wide.UNWEIGHTED,
    estimators.self_normalized: wide.SELF_NORMALIZED,
}


def estimates(
    sampler: Sampler, estimator: Estimator, key: Words, start: int, stop: int
) -> tuple[Floats, Floats | None] | None:
    """These data sets' estimates and log ratios, or None where they need the stages one by one."""
    source, proposal, rows, n = sampler.source, sampler.proposal, sampler.block_rows, sampler.n
    # The rejection sampler is a subclass, and draws its points another way.
    if type(source) is not GaussianSource or source.dimension > 1:
        return None
    if not estimator.is_ours or estimator.function not in _KINDS or (stop - start) % rows:
        return None
    points, out = block(2, rows * n), np.empty(((stop - start) // rows, rows))
    kind, (weights, loss) = _KINDS[estimator.function], map(frozen, points)
    work = points, loss if kind == wide.UNWEIGHTED else weights, loss
    number, stages = Streams(key, start // rows).number, (source.form, (source.loss_code, kind), n)
    streams = number(NORMALS), len(PURPOSES)
    if not isinstance(proposal, TableProposal):
        missing = blocks.estimate_line(key, streams, *stages, work, out)
        return None if missing else (out.ravel(), None)
    ratios, boosts = np.empty_like(out), (*streams, number(CHOICE), number(BOOST))
    wide_part = proposal.aliases, proposal.grid, proposal.table, proposal.share
    missing = blocks.estimate_boosted_line(key, boosts, *stages, work, out, ratios, wide_part)
    return None if missing else (out.ravel(), ratios.ravel())
