"""From drawn points to weights and losses.

A block of points has a row for each coordinate, then one for the label noise: the label is the
sign of signal + noise, where the signal is slope · x. The score is theta · x.
"""

import math

import numpy as np

from iwstats._kernels.elementary import exp, exp_finish, exp_start
from iwstats._kernels.jit import inline, kernel
from iwstats._kernels.losses import apply_loss
from iwstats.arrays import Floats

# The rows of a block's features.
LOG_WEIGHT, SCORE, SIGNAL, LOG_SOURCE = range(4)
# The rows of a Gaussian form are the first three's linear coefficients, then the log weight's
# quadratic ones. There is a column for each coordinate, and a last one for the constants.
CURVATURE = 3

STRIP = 512  # points that stay in the first-level cache between two loops


@inline
def _margin(score: float, signal: float, noise: float) -> float:
    return score if signal + noise > 0.0 else -score


@kernel
def gaussian_features(points: Floats, form: Floats) -> Floats:
    """The features of points whose coordinates are standard normal under the source."""
    dimension, count = form.shape[1] - 1, points.shape[1]
    features = np.empty((4, count))
    for start in range(0, count, STRIP):
        size = min(STRIP, count - start)
        log_weight, score = features[LOG_WEIGHT, start:], features[SCORE, start:]
        signal, log_source = features[SIGNAL, start:], features[LOG_SOURCE, start:]
        for row in range(4):
            strip = features[row, start:]
            constant = form[row, dimension] if row < 3 else -dimension * math.log(2 * math.pi) / 2
            for i in range(size):
                strip[i] = constant
        for j in range(dimension):
            z = points[j, start:]
            tilt, curvature = form[LOG_WEIGHT, j], form[CURVATURE, j]
            theta, slope = form[SCORE, j], form[SIGNAL, j]
            for i in range(size):
                value = z[i]
                log_weight[i] += value * (tilt + curvature * value)
                score[i] += theta * value
                signal[i] += slope * value
                log_source[i] -= 0.5 * value * value
    return features


@kernel
def weigh(features: Floats, noise: Floats, code: int) -> Floats:
    """Two rows: the weights and the losses."""
    out = np.empty((2, len(noise)))
    weights, loss = out[0], out[1]
    log_weight, score, signal = features[LOG_WEIGHT], features[SCORE], features[SIGNAL]
    for i in range(len(noise)):
        weights[i] = exp(log_weight[i])
    for i in range(len(noise)):
        loss[i] = _margin(score[i], signal[i], noise[i])
    apply_loss(code, loss)
    return out


@kernel
def weigh_line(points: Floats, form: Floats, code: int) -> None:
    """Both steps for one dimension, in place: the features never reach memory."""
    tilt, curvature, log_scale = form[LOG_WEIGHT, 0], form[CURVATURE, 0], form[LOG_WEIGHT, 1]
    theta, score = form[SCORE, 0], form[SCORE, 1]
    slope, signal = form[SIGNAL, 0], form[SIGNAL, 1]
    powers = np.empty(STRIP)
    for start in range(0, points.shape[1], STRIP):
        first, second = points[0, start : start + STRIP], points[1, start : start + STRIP]
        for i in range(len(first)):
            z = first[i]
            powers[i], first[i] = exp_start(log_scale + z * (tilt + curvature * z))
            second[i] = _margin(score + theta * z, signal + slope * z, second[i])
        for i in range(len(first)):
            first[i] = exp_finish(powers[i], first[i])
        apply_loss(code, second)
