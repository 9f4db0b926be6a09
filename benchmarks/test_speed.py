"""Times each side of each case. With --benchmark-disable, runs them once on small inputs."""

import importlib.util
import time
from pathlib import Path

import numpy as np
import pytest

SMALL = 2**-7
SLOW = 0.0008  # seconds on the small inputs
TABLES = {
    path.stem.removeprefix("cases_"): importlib.import_module(path.stem).CASES
    for path in sorted(Path(__file__).parent.glob("cases_*.py"))
}
SIDES = [
    pytest.param(table, case, side, id=f"{table}-{case.name}-{side}".replace("`", ""))
    for table, cases in TABLES.items()
    for case in cases
    for side in case.sides(SMALL)
    # JAX is large, so only the bench environment installs it.
    if side != "JAX" or importlib.util.find_spec("jax")
]


def _timed(benchmark, case, side, call):
    """A peer that is slow even on small inputs is timed once. So long a run varies little."""
    small = case.sides(SMALL)[side]
    small()  # compiles
    start = time.perf_counter()
    small()
    is_slow_peer = side != "ours" and time.perf_counter() - start > SLOW
    return benchmark.pedantic(call) if is_slow_peer and case.floor else benchmark(call)


@pytest.mark.needs_jit
@pytest.mark.parametrize(("table", "case", "side"), SIDES)
def test_speed(table, case, side, benchmark):
    sides = case.sides(SMALL if benchmark.disabled else 1)
    ours = next(iter(sides.values()))
    benchmark.extra_info.update(table=table, case=case.name, side=side, floor=case.floor)
    call = sides[side]
    result = benchmark(call) if benchmark.disabled else _timed(benchmark, case, side, call)
    if sides[side] is ours:
        assert not repr(result).startswith(("fail", "inconclusive", "nan"))
    elif result is not None:
        # A ratio means nothing unless both sides do the same job.
        np.testing.assert_allclose(result, ours(), case.rtol, 1e-12)
