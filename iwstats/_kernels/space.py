"""Points of Gaussian domains in d dimensions, drawn directly or tail-boosted.

A point is a vector v of d + 1 numbers that are standard normal under the source: its coordinates,
then its label noise. A strip holds STRIP points, with a row for each of those numbers.
"""

import math
from typing import NamedTuple

import numpy as np

from iwstats._kernels.alias import pick
from iwstats._kernels.elementary import exp, exp_beside_one, log_of_normal
from iwstats._kernels.generator import (
    FIRST,
    LANES,
    SECOND,
    Words,
    advance,
    fill_normals,
    next_uniform,
    uniform,
)
from iwstats._kernels.jit import allocating_kernel, inline, kernel
from iwstats.arrays import Floats, Indices

STRIP = 2 * LANES
MAX_LOG_WEIGHT = 690.0  # 1e299, which leaves room for sums

# The rows of a form. Each has a coefficient for every entry of v, and then a constant.
# ln w = LOG_WEIGHT · v + CURVATURE · v². The label is the sign of LATENT · v.
LOG_WEIGHT, SCORE, LATENT, CURVATURE = range(4)
# The rows of the features: the form's first three, and then ln(source / proposal).
LOG_RATIO = 3


class Conditionals(NamedTuple):
    """For each tilt, a row: how a standard normal vector ξ becomes a point of a given score.

    v = mean + drift · score + scale ∘ ξ + spread · (mix · ξ). The standard normal number
    aim · ξ decides the label, and v moves by `push` for each unit that is added to it.
    """

    mean: Floats
    drift: Floats
    scale: Floats
    spread: Floats
    mix: Floats
    aim: Floats
    push: Floats


class Proposal(NamedTuple):
    """A mixture of the source, which is outcome 0 of `alias`, and cells of several tilts.

    Attributes
    ----------
    tilts, labels, cubics, ends
        For each cell: its tilt, its label, its score as a cubic in a uniform number, and the
        least and greatest score in it.
    thresholds
        For each tilt, (a, b) such that the label is +1 where aim · ξ > a + b · score.
    powers, edges, heights
        The proposal's density over the source's is the sum over k of
        exp(powers[k] · ln w + heights[i, label > 0, k]), where i edges lie at or under the score.
        There are 2^m - 1 edges, padded with infinity.
    """

    alias: Words
    tilts: Indices
    labels: Floats
    cubics: Floats
    ends: Floats
    conditionals: Conditionals
    thresholds: Floats
    powers: Floats
    edges: Floats
    heights: Floats


@kernel
def _write_features(form: Floats, strip: Floats, out: Floats, start: int) -> None:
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
        weights[i] = exp(min(weights[i], MAX_LOG_WEIGHT))
    for i in range(len(margins)):
        margins[i] *= gain if latent[i] > 0.0 else -gain


@kernel
def fill_direct(form: Floats, state: Words, strips: Floats, out: Floats) -> None:
    """Write the features of source points. A lone strip in `strips` is used over and over."""
    for number in range(out.shape[1] // STRIP):
        strip = strips[number % len(strips)]
        for row in strip:
            fill_normals(state, row)
        _write_features(form, strip, out, number * STRIP)


@inline
def _normal_above(least: float, normal: float, state: Words) -> float:
    """A standard normal number over `least`, by rejection. `normal` is the first attempt."""
    if normal > least:
        return normal
    # Robert's exponential envelope, which suits a bound that is not far under zero.
    rate = 0.5 * (least + math.sqrt(least * least + 4.0))
    while True:
        value = least - log_of_normal(next_uniform(state)) / rate
        if -2.0 * log_of_normal(next_uniform(state)) > (value - rate) * (value - rate):
            return value


@inline
def _move(proposal: Proposal, cell: np.uint64, t: float, v: Floats, state: Words) -> float:
    """Turn the standard normal vector v into a point of this cell, and return its score."""
    c, k, law = proposal.cubics, proposal.tilts[cell], proposal.conditionals
    score: float = c[cell, 0] + t * (c[cell, 1] + t * (c[cell, 2] + t * c[cell, 3]))
    score = min(max(score, proposal.ends[cell, 0]), proposal.ends[cell, 1])
    mixed = aimed = 0.0
    for j in range(len(v)):
        mixed += law.mix[k, j] * v[j]
        aimed += law.aim[k, j] * v[j]
    label = proposal.labels[cell]
    threshold = proposal.thresholds[k, 0] + proposal.thresholds[k, 1] * score
    step = label * _normal_above(label * threshold, label * aimed, state) - aimed
    for j in range(len(v)):
        noise = law.scale[k, j] * v[j] + law.spread[k, j] * mixed + law.push[k, j] * step
        v[j] = law.mean[k, j] + law.drift[k, j] * score + noise
    return score


@allocating_kernel
def _write_log_ratios(proposal: Proposal, out: Floats, start: int) -> None:
    log_weight, score, latent = out[LOG_WEIGHT, start:], out[SCORE, start:], out[LATENT, start:]
    edges, heights, powers = proposal.edges, proposal.heights, proposal.powers
    # A binary search for all points at once, so that no step waits for the one before it.
    places = np.zeros(STRIP, np.uint64)
    step = np.uint64((len(edges) + 1) // 2)
    while step:
        for i in range(STRIP):
            places[i] += step * np.uint64(edges[places[i] + step - np.uint64(1)] <= score[i])
        step >>= np.uint64(1)
    logs = np.empty((len(powers), STRIP))
    for i in range(STRIP):
        side = np.uint64(latent[i] > 0.0)
        for k in range(len(powers)):
            logs[k, i] = heights[places[i], side, k] + powers[k] * log_weight[i]
    # The logarithm of the sum is taken about its largest part.
    largest, total = logs[0].copy(), np.zeros(STRIP)
    for part in logs:
        for i in range(STRIP):
            largest[i] = part[i] if part[i] > largest[i] else largest[i]
    for part in logs:
        for i in range(STRIP):
            total[i] += exp_beside_one(part[i] - largest[i])
    log_ratios = out[LOG_RATIO, start:]
    for i in range(STRIP):
        log_ratios[i] = -largest[i] - log_of_normal(total[i])


@allocating_kernel
def fill_boosted(
    form: Floats, proposal: Proposal, state: Words, strips: Floats, out: Floats
) -> None:
    """As `fill_direct`, for points of the proposal, and with their log ratios."""
    cells, places = np.empty(STRIP, np.uint64), np.empty(STRIP, np.uint64)
    moved, scores, v = np.empty(STRIP, np.int64), np.empty(STRIP), np.empty(strips.shape[1])
    for number in range(out.shape[1] // STRIP):
        strip, start = strips[number % len(strips)], number * STRIP
        for row in strip:
            fill_normals(state, row)
        for half in range(0, STRIP, LANES):
            advance(state)
            for lane in range(LANES):
                cells[half + lane] = state[FIRST + lane]
                places[half + lane] = state[SECOND + lane]
        count = 0
        for i in range(STRIP):
            cells[i] = pick(proposal.alias, cells[i])
            moved[count] = i
            count += cells[i] > 0
        for i in moved[:count]:
            for j in range(len(v)):
                v[j] = strip[j, i]
            scores[i] = _move(proposal, cells[i], uniform(places[i]), v, state)
            for j in range(len(v)):
                strip[j, i] = v[j]
        _write_features(form, strip, out, start)
        # Rounding must not carry a point out of the cell that its ratio rests on.
        for i in moved[:count]:
            out[SCORE, start + i] = scores[i]
            out[LATENT, start + i] = proposal.labels[cells[i]]
        _write_log_ratios(proposal, out, start)
