"""What a careful user would write instead of `simulate`. Each returns the estimates' mean."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from scipy import special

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
        return margin, np.exp(weights, out=weights)

    return draw


def _family(draw_points, log_weight):
    """A loop for two domains, with the source's generator and the log weight in closed form."""

    def kind(problem):
        def draw(rng, shape):
            x = draw_points(rng, shape)
            signal = rng.standard_normal(shape)
            signal += problem.slope * x
            margin = np.copysign(problem.theta, signal, out=signal)
            margin *= x
            return margin, np.exp(log_weight(x))

        return draw

    return kind


_T5 = special.gammaln(3) - special.gammaln(2.5) - np.log(5 * np.pi) / 2
# Each is written for the problem of the same name in cases_engine.py.
FAMILIES = {
    "Student t": _family(
        lambda rng, shape: rng.standard_t(5, shape),
        lambda x: 3 * np.log1p(x * x / 5) - x * x / 2 - (np.log(2 * np.pi) / 2 + _T5),
    ),
    "Laplace": _family(
        lambda rng, shape: rng.laplace(0, 0.8, shape), lambda x: np.abs(x) / 4 + np.log(0.8)
    ),
    "gamma": _family(
        lambda rng, shape: rng.standard_gamma(2, shape),
        lambda x: np.log(x) / 2 - special.gammaln(2.5),
    ),
    "exponential": _family(
        lambda rng, shape: rng.standard_exponential(shape), lambda x: x / 11 - np.log(1.1)
    ),
    "uniform": _family(lambda rng, shape: rng.random(shape), lambda x: -np.log1p(-1 / np.e) - x),
}


def rejection(problem):
    """Half of the points from each class, under a flat envelope, for zero means."""
    _, std, a, _, c = _line(problem)
    grid = np.linspace(0, 1, 1001)
    height = 1.001 * (np.exp(-grid * grid / 2) * special.ndtr(problem.slope * std * grid)).max()

    def draw(rng, shape):
        count, accepted = shape[0] * shape[1], []
        while sum(map(len, accepted)) < count:
            z, level = rng.uniform(-8.5, 8.5, BLOCK), rng.uniform(0, height, BLOCK)
            level *= np.exp(z * z / 2)
            z, level = z[level < 1], level[level < 1]
            accepted.append(z[level < special.ndtr(problem.slope * std * z)])
        x = std * np.concatenate(accepted)[:count].reshape(shape)
        return problem.theta * x, np.exp(a * x * x + c)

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
        return margin.reshape(shape), weights.reshape(shape)

    return draw


def numpy_loop(problem, n, repetitions, estimator=dot_mean, kind=None, seed=0):
    """One thread, SFC64, float64, in blocks that stay in the cache. By default, for Gaussians."""
    kind = kind or (_direct if problem.dimension == 1 else _space)
    draw, rng = kind(problem), np.random.Generator(np.random.SFC64(seed))
    rows, sums = max(1, BLOCK // n // (problem.dimension // 2 + 1)), np.zeros(4)
    for start in range(0, repetitions, rows):
        margin, weights = draw(rng, (min(rows, repetitions - start), n))
        estimates = estimator(LOSSES[problem.loss](margin), weights)
        second = estimates * estimates
        under = np.count_nonzero(estimates < 0.76)
        sums += estimates.sum(), second.sum(), np.einsum("i,i", second, estimates), under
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


def choice_loop(population, n, repetitions):
    """Rows of a population, by `Generator.choice`."""
    rng, terms = np.random.Generator(np.random.SFC64(0)), population.weights * population.loss
    # choice sums the probabilities anew on each call, so a large table needs large blocks.
    rows, total = max(BLOCK, len(terms)) // n, 0.0
    for start in range(0, repetitions, rows):
        shape = min(rows, repetitions - start), n
        total += terms[rng.choice(len(terms), shape, p=population.probabilities)].mean(axis=1).sum()
    return total / repetitions
