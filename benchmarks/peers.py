"""What a careful user would write instead of `simulate`. Each returns the estimates' mean."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np

from iwstats._kernels import generator

BLOCK = 2**14  # the quickest power of two here
LOSSES = {
    "squared": lambda m: np.square(1 - m),
    "zero_one": lambda m: m <= 0,
    "hinge": lambda m: np.maximum(1 - m, 0),
    "logistic": lambda m: np.log1p(np.exp(-m)),
}


def dot_mean(loss, weights):
    return np.einsum("ij,ij->i", loss, weights) / loss.shape[1]


def _line(problem):
    mean, std, centre, spread = (*problem.source.args, *problem.target.args)
    a, b = 0.5 / std**2 - 0.5 / spread**2, centre / spread**2 - mean / std**2
    c = np.log(std / spread) + 0.5 * (mean / std) ** 2 - 0.5 * (centre / spread) ** 2
    return mean, std, a, b, c


def _direct(problem):
    mean, std, a, b, c = _line(problem)

    def draw(rng, shape):
        x = rng.standard_normal(shape)
        x *= std
        x += mean
        weights = a * x
        weights += b
        weights *= x
        weights += c
        signal = rng.standard_normal(shape)
        signal += problem.slope * x
        margin = np.copysign(problem.theta, signal, out=signal)
        margin *= x
        return margin, np.exp(weights, out=weights), None

    return draw


def _space(problem):
    """The target is standard normal, and the source has zero mean."""
    variances, basis = np.linalg.eigh(problem.source.cov)
    forms = np.column_stack([problem.theta, problem.slope])
    forms, curvature = (basis * np.sqrt(variances)).T @ forms, (1 - variances) / 2

    def draw(rng, shape):
        z = rng.standard_normal((shape[0] * shape[1], len(variances)))
        score, signal = (z @ forms).T
        weights = np.exp(np.square(z, out=z) @ curvature + np.log(variances).sum() / 2)
        margin = score * np.sign(signal + rng.standard_normal(len(z)))
        return margin.reshape(shape), weights.reshape(shape), None

    return draw


def _boosted(problem, wide=2.5):
    """A wide normal component with fair-coin labels, for a source of zero mean."""
    _, std, a, _, c = _line(problem)

    def draw(rng, shape):
        share = 1 / (shape[1] + 1)
        chosen = rng.random(shape) < share
        x = rng.standard_normal(shape) * np.where(chosen, wide, std)
        signal, square = problem.slope * x, x * x
        noise = rng.standard_normal(shape) - chosen * signal
        odds = square * (0.5 / std**2 - 0.5 / wide**2) - signal * (noise + signal / 2)
        ratios = 1 / (1 - share + share * std / wide * np.exp(odds)).prod(axis=1)
        return np.copysign(problem.theta, signal + noise) * x, np.exp(a * square + c), ratios

    return draw


def numpy_loop(problem, n, repetitions, estimator=dot_mean, sampler="direct", seed=0):
    """One thread, SFC64, float64, in blocks that stay in the cache."""
    kind = _boosted if sampler == "tail_boosted" else _direct if problem.dimension == 1 else _space
    draw, rng = kind(problem), np.random.Generator(np.random.SFC64(seed))
    rows, sums = max(1, BLOCK // n // (problem.dimension // 2 + 1)), np.zeros(4)
    for start in range(0, repetitions, rows):
        margin, weights, ratios = draw(rng, (min(rows, repetitions - start), n))
        estimates = estimator(LOSSES[problem.loss](margin), weights)
        first = estimates if ratios is None else ratios * estimates
        second = first * estimates
        under = np.count_nonzero(estimates < 0.76)
        sums += first.sum(), second.sum(), np.einsum("i,i", second, estimates), under
    return sums[0] / repetitions


def two_threads(problem, n, repetitions):
    with ThreadPoolExecutor(2) as pool:
        return sum(pool.map(lambda s: numpy_loop(problem, n, repetitions // 2, seed=s), (0, 1))) / 2


@cache
def _jax_function(problem, n, repetitions):
    import jax
    from jax import numpy as jnp

    jax.config.update("jax_enable_x64", True)
    (mean, std, a, b, c), rows = _line(problem), min(2**18 // n, repetitions)

    def block(key):
        z, noise = jax.random.normal(key, (2, rows, n))
        x = mean + std * z
        loss = (problem.theta * x - jnp.sign(problem.slope * x + noise)) ** 2
        estimates = (jnp.exp((a * x + b) * x + c) * loss).mean(axis=1)
        return jnp.array([(estimates**k).mean() for k in (1, 2, 3)])

    keys = jax.random.split(jax.random.key(0), repetitions // rows)
    return jax.jit(lambda: jax.lax.map(block, keys).mean(axis=0))


def jax_loop(problem, n, repetitions):
    return float(_jax_function(problem, n, repetitions)()[0])


def random_bits(problem, n, repetitions):
    """The limit: our generator's two words a point, on two threads, and nothing else."""

    def words(seed):
        for block in range(n * repetitions // 2**17):
            generator.uniforms(np.array([seed, 1, 2], np.uint64), block, 2**17)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(words, (0, 1)))
