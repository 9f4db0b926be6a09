"""Whole blocks without Python between the stages, for the commonest runs. The bits are the same."""

from collections.abc import Callable

import numpy as np

from iwstats import estimators
from iwstats.kernels import blocks, wide
from iwstats.kernels.estimators import frozen
from iwstats.kernels.generator import Words, block
from iwstats.kernels.jit import Floats
from iwstats.sampling.estimator import Estimator
from iwstats.sampling.sampler import Sampler
from iwstats.sampling.sources import GaussianSource
from iwstats.sampling.streams import NORMALS, PURPOSES, Streams

_KINDS: dict[Callable[..., object], int] = {
    estimators.weighted: wide.WEIGHTED,
    estimators.unweighted: wide.UNWEIGHTED,
    estimators.self_normalized: wide.SELF_NORMALIZED,
}


def estimates(
    sampler: Sampler, estimator: Estimator, key: Words, start: int, stop: int
) -> Floats | None:
    """The estimates of these data sets, or None where they need the stages one by one."""
    source, rows, n = sampler.source, sampler.block_rows, sampler.n
    # The rejection sampler is a subclass, and draws its points another way.
    if type(source) is not GaussianSource or source.dimension > 1 or sampler.proposal:
        return None
    if not estimator.is_ours or estimator.function not in _KINDS or (stop - start) % rows:
        return None
    points = block(2, rows * n)
    out = np.empty(((stop - start) // rows, rows))
    kind, (weights, loss) = _KINDS[estimator.function], map(frozen, points)
    missing = blocks.estimate_line(
        key,
        (Streams(key, start // rows).number(NORMALS), len(PURPOSES)),
        source.form,
        (source.loss_code, kind),
        n,
        (points, loss if kind == wide.UNWEIGHTED else weights, loss),
        out,
    )
    return None if missing else out.ravel()
