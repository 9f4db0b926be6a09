import numpy as np
import pytest
from scipy import optimize, stats

from iwstats.diagnostics.saddlepoint import AddedRow, upper_quantile


def quantile(values, weights, copies, tail):
    """With an added row of value 1 and weight 1."""
    added = AddedRow(np.ones(len(values)), 1.0, copies)
    return upper_quantile(values, weights, added, stats.norm.isf(tail))


@pytest.mark.parametrize("tail", [0.2, 0.025, 1e-4, 1e-9])
@pytest.mark.parametrize("mass", [0.6, 1])
@pytest.mark.parametrize(("ones", "n"), [(0, 5), (1, 16), (15, 16), (30, 1000), (3, 100_000)])
def test_equal_weights_on_zeros_and_ones_give_the_beta_quantile(ones, n, mass, tail):
    mean = ones / n
    values = ((np.arange(n) < ones) - mean) / (1 - mean)
    found = mean + (1 - mean) * quantile(values[None], np.ones((1, n)), mass, tail)
    # Far out, the saddlepoint errs as Stirling's formula does on the smaller shape.
    error = 1 / (12 * min(ones + mass, n - ones))
    assert stats.beta(ones + mass, n - ones).sf(found) == pytest.approx(tail, rel=error)


@pytest.mark.parametrize("largest", [0.8, 9])
def test_unequal_weights_give_the_quantile_of_a_sum_of_exponentials(largest):
    weights = np.array([0.9, 0.1, 0.5, 0.3, 0.7])
    values = np.array([-0.4, largest, 0.1, -0.9, 0.3])
    values -= np.average(values, weights=weights)

    def beyond(t):
        a = np.append(weights * (values - t), 1 - t)
        return sum(np.prod(x / (x - a[a != x])) for x in a[a > 0])

    exact = optimize.brentq(lambda t: beyond(t) - 0.025, 0.3, max(largest, 1) - 0.01)
    assert quantile(values[None], weights[None], 1, 0.025) == pytest.approx(exact, rel=0.02)


def test_a_line_does_not_depend_on_its_batch():
    values = np.array([[-1, 0, 1, 0], [-1e-9, 0, 1e-9, 0], [-300, 1, 1, 1]], float)
    weights = np.array([[1, 1, 1, 1], [1, 0, 1, 0], [0.01, 1, 1, 1]], float)
    alone = [quantile(values[[i]], weights[[i]], 0.8, 0.025)[0] for i in range(3)]
    assert quantile(values, weights, 0.8, 0.025) == pytest.approx(alone, rel=1e-9)
