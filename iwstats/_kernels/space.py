"""Points of Gaussian domains in d dimensions, and their features.

A point is a vector v of d + 1 numbers that are standard normal under the source: its coordinates,
then its label noise. A strip holds STRIP points, with a row for each of those numbers.
"""

from iwstats._kernels.elementary import exp, smaller
from iwstats._kernels.generator import (
    LANES,
    Words,
    fill_normals,
)
from iwstats._kernels.jit import inline, kernel
from iwstats.arrays import Floats

STRIP = 2 * LANES
MAX_LOG_WEIGHT = 690.0  # 1e299, which leaves room for sums

# The rows of a form. Each has a coefficient for every entry of v, and then a constant.
# ln w = LOG_WEIGHT · v + CURVATURE · v². The label is the sign of LATENT · v.
LOG_WEIGHT, SCORE, LATENT, CURVATURE = range(4)
# The rows of the features: the form's first three, and then ln(source / proposal).
LOG_RATIO = 3


@inline
def write_features(form: Floats, strip: Floats, out: Floats, start: int) -> None:
    log_weight, score, latent = out[LOG_WEIGHT, start:], out[SCORE, start:], out[LATENT, start:]
    for i in range(STRIP):
        log_weight[i] = form[LOG_WEIGHT, -1]
        score[i] = form[SCORE, -1]
        latent[i] = form[LATENT, -1]
    for j in range(len(strip)):
        row = strip[j]
        tilt, curvature = form[LOG_WEIGHT, j], form[CURVATURE, j]
        theta, slope = form[SCORE, j], form[LATENT, j]
        for i in range(STRIP):
            value = row[i]
            log_weight[i] += value * (tilt + curvature * value)
            score[i] += theta * value
            latent[i] += slope * value


@kernel
def to_weights_and_margins(features: Floats, gain: float) -> None:
    """In place, turn each log weight into a weight, and each score into gain · label · score."""
    weights, margins, latent = features[LOG_WEIGHT], features[SCORE], features[LATENT]
    for i in range(len(weights)):
        weights[i] = exp(smaller(weights[i], MAX_LOG_WEIGHT))
    for i in range(len(margins)):
        margins[i] *= gain if latent[i] > 0.0 else -gain


@kernel
def fill_direct(form: Floats, state: Words, strips: Floats, out: Floats) -> None:
    """Write the features of source points. A lone strip in `strips` is used over and over."""
    for number in range(out.shape[1] // STRIP):
        strip = strips[number % len(strips)]
        fill_normals(state, strip.reshape(strip.size))
        write_features(form, strip, out, number * STRIP)
