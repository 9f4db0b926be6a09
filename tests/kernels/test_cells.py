import numpy as np
import pytest

from iwstats._kernels import cells, generator
from iwstats._kernels.alias import alias_table

from suite import SEED
from twins import alias_probabilities

KEY = np.random.default_rng(SEED).integers(2**64, size=3, dtype=np.uint64)


@pytest.mark.parametrize(
    "masses",
    [
        np.geomspace(1e-12, 1, 200),
        np.ones(1),
        np.ones(7),
        np.ones(64),
        np.array([0, 3, 0, 1e-9, 2]),
    ],
)
def test_the_alias_table_holds_the_probabilities(masses):
    held = alias_probabilities(alias_table(masses))
    np.testing.assert_allclose(held[: len(masses)], masses / masses.sum(), rtol=1e-12, atol=1e-18)
    assert not held[len(masses) :].any()


def test_a_point_has_the_values_of_its_cell_at_its_place():
    random = np.random.default_rng(SEED)
    cubics, log_ratios = random.uniform(size=(37, 8)), random.normal(size=37)
    table = cells.CellTable(alias_table(random.uniform(size=37)), cubics, log_ratios)
    out, (cell, t) = generator.empty_rows(3, 1000), generator.empty_rows(2, 1000)
    cells.fill(table, generator.start(KEY, 4), out, 0, 1024)
    cells.locate(table.alias, generator.start(KEY, 4), cell := cell.view(np.int64), t, 0, 1024)
    powers = t[:, None] ** np.arange(4)
    root, loss = np.vecdot(cubics[cell, :4], powers), np.vecdot(cubics[cell, 4:], powers)
    np.testing.assert_allclose(out, [root**cells.WEIGHT_ROOT, loss, log_ratios[cell]], rtol=1e-13)
