import numba
import numpy as np
import pytest
from scipy import special, stats

from iwstats._kernels import generator
from iwstats._kernels.generator import LANES

from suite import SEED

KEY = np.random.default_rng(SEED).integers(2**64, size=3, dtype=np.uint64)
# Each statistical test below has this false-alarm rate, and fails on the planted fault beside it.
RATE = 1e-8

# Called from Python, these would not be compiled.
advance = numba.njit(lambda state: generator.advance(state))
fill_normals = numba.njit(lambda state, out: generator.fill_normals(state, out))
box_muller = numba.njit(lambda *arrays: generator.box_muller(*arrays))


def normals(stream, rows, count):
    out = generator.empty_rows(rows, count)
    fill_normals(generator.start(KEY, stream), out.reshape(-1))
    return out


def numpy_words(state, lane, count):
    """The words that NumPy's SFC64 gives from one lane's state."""
    bits = np.random.SFC64()
    words = np.append(state[lane : 3 * LANES : LANES], state[-1])
    bits.state = {**bits.state, "state": {"state": words}}
    return bits.random_raw(count)


def test_every_lane_is_numpys_sfc64_bit_for_bit():
    state = generator.start(KEY, 5)
    expected = np.array([numpy_words(state, lane, 20) for lane in range(LANES)]).T
    words = np.empty((20, LANES), np.uint64)
    for pair in words.reshape(10, 2 * LANES):
        advance(state)
        pair[:] = state[generator.FIRST : generator.SECOND + LANES]
    np.testing.assert_array_equal(words, expected)


def test_uniforms_and_normals_follow_from_those_words():
    state = generator.start(KEY, 3)
    first, second = np.array([numpy_words(state, lane, 2) for lane in range(LANES)]).T
    u, v = ((first >> 12) + 0.5) / 2**52, ((second >> 12) + 0.5) / 2**52
    assert [generator.uniform(word) for word in first] == u.tolist()
    signs = 1 - 2.0 * np.array([second & 1, second >> 1 & 1])
    expected = signs * np.sqrt(-2 * np.log(u)) * [np.cos(v * np.pi / 2), np.sin(v * np.pi / 2)]
    np.testing.assert_allclose(
        normals(3, 1, 2 * LANES).reshape(2, LANES), expected, rtol=0, atol=1e-14
    )


def test_the_extreme_words_give_finite_normals_out_to_eight_and_a_half():
    for word, radius in [(0, np.sqrt(106 * np.log(2))), (2**64 - 1, 2.0**-26)]:
        first, second = (np.full(LANES, each, np.uint64) for each in (word, 12345))
        box_muller(first, second, *(pair := np.empty((2, LANES))))
        assert np.hypot(*pair) == pytest.approx(radius, rel=1e-12)


def test_no_two_lanes_or_streams_share_a_state():
    states = np.array([generator.start(KEY, stream)[: 3 * LANES] for stream in range(8)])
    assert len(np.unique(states)) == states.size


def look_independent(columns):
    """No two columns are correlated, by the exact t test with Bonferroni's correction."""
    r = np.corrcoef(columns, rowvar=False)[np.triu_indices(columns.shape[1], 1)]
    freedom = len(columns) - 2
    t = np.abs(r).max() * np.sqrt(freedom / (1 - np.abs(r).max() ** 2))
    return 2 * stats.t.sf(t, freedom) * len(r) > RATE


def across(what):
    size = 20_000
    if what == "lanes":
        return normals(0, 2, size * LANES)[0].reshape(size, LANES)
    if what == "rounds":
        return normals(0, 2, size * LANES)[0].reshape(-1, 16, LANES)[..., 0]
    if what == "rows":
        return normals(0, 12, size).T
    if what == "first draws of streams":
        draws = [normals(stream, 2, 1)[0, 0] for stream in range(4 * size)]
        return np.reshape(draws, (-1, 16))
    return np.array([normals(stream, 2, size)[0] for stream in range(64)]).T


@pytest.mark.monte_carlo
@pytest.mark.parametrize("what", ["lanes", "rounds", "rows", "streams", "first draws of streams"])
def test_normals_are_independent_across(what):
    columns = across(what)
    # Magnitudes too, mapped back to normals: the two of a pair share a radius.
    assert look_independent(columns)
    assert look_independent(special.ndtri(2 * special.ndtr(-np.abs(columns))))
    columns[:, 1] += 15 / np.sqrt(len(columns)) * columns[:, 0]
    assert not look_independent(columns)


def have_normal_counts(counts, edges):
    """Exact binomial tests of each cell, with Bonferroni's correction."""
    law = stats.binom(counts.sum(), np.diff(special.ndtr(edges)))
    return 2 * np.minimum(law.cdf(counts), law.sf(counts - 1)).min() * len(counts) > RATE


@pytest.mark.monte_carlo
def test_normals_have_the_right_body_and_tails():
    edges = np.array([-np.inf, *np.arange(-5.5, 5.6, 0.25), np.inf])
    counts = np.zeros(len(edges) - 1, int)
    for stream in range(100):
        cells = np.clip(normals(stream, 2, 2**19).ravel() * 4 + 23, 0, 45)
        counts += np.bincount(cells.astype(int), minlength=46)
    assert have_normal_counts(counts, edges)
    assert not have_normal_counts(np.where(edges[:-1] >= 4.5, 0, counts), edges)
