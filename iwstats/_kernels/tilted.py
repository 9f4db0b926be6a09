"""Tail-boosted points in d dimensions. `space` says how points and features are laid out."""

import math
from typing import NamedTuple

import numpy as np

from iwstats._kernels.alias import pick
from iwstats._kernels.elementary import exp_beside_one, larger, log_of_normal, smaller
from iwstats._kernels.generator import (
    FIRST,
    LANES,
    SECOND,
    Words,
    advance,
    empty_rows,
    fill_normals,
    next_uniform,
    uniform,
)
from iwstats._kernels.jit import inline, inline_reduction, kernel
from iwstats._kernels.space import (
    CURVATURE,
    LATENT,
    LOG_RATIO,
    LOG_WEIGHT,
    SCORE,
    STRIP,
    write_features,
)
from iwstats.arrays import Floats, Indices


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
        exp(powers[k] · ln w + heights[2i + (label > 0), k]), where i edges lie at or under the
        score. A last edge is infinite.
    guide, guide_start, guide_step
        For each step of an even grid, a number of edges that surely lie under it.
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
    guide: Indices
    guide_start: float
    guide_step: float


class Room(NamedTuple):
    """Room for one strip's work: the points that are moved into a cell, and the ratios' parts."""

    moved: Indices
    cells: Indices
    places: Floats
    vectors: Floats
    logs: Floats

    @classmethod
    def empty(cls, proposal: Proposal, length: int) -> "Room":
        moved, cells = np.empty((2, STRIP), np.int64)
        logs = empty_rows(len(proposal.powers) + 1, STRIP)
        return cls(moved, cells, np.empty(STRIP), empty_rows(length, STRIP).ravel(), logs)


@kernel
def fill_boosted(
    form: Floats,
    proposal: Proposal,
    state: Words,
    strips: Floats,
    room: Room,
    out: Floats,
    keep: bool,
) -> None:
    """As `space.fill_direct`, with log ratios. Only with `keep` do the strips get moved points."""
    length = strips.shape[1]
    for number in range(out.shape[1] // STRIP):
        strip, start = strips[number % len(strips)], number * STRIP
        fill_normals(state, strip.reshape(strip.size))
        write_features(form, strip, out, start)
        count = _choose(proposal.alias, state, room)
        fill_normals(state, room.vectors[: -(-count * length // STRIP) * STRIP])
        for m in range(count):
            v, cell, i = room.vectors[m * length : (m + 1) * length], room.cells[m], room.moved[m]
            # Score and label are set and not computed, since rounding could leave the cell.
            out[SCORE, start + i] = _move(proposal, cell, room.places[m], v, state)
            out[LATENT, start + i] = proposal.labels[cell]
            out[LOG_WEIGHT, start + i] = _log_weight(form, v)
            for j in range(length if keep else 0):
                strip[j, i] = v[j]
        _write_log_ratios(proposal, room, out, start)


@inline
def _choose(alias: Words, state: Words, room: Room) -> int:
    """List the points of a strip that leave the source, each with its cell and its place in it."""
    count = 0
    for half in range(0, STRIP, LANES):
        advance(state)
        for lane in range(LANES):
            room.moved[count] = half + lane
            room.cells[count] = pick(alias, state[FIRST + lane])
            room.places[count] = uniform(state[SECOND + lane])
            count += room.cells[count] > 0
    return count


@inline_reduction
def _move(proposal: Proposal, cell: int, t: float, v: Floats, state: Words) -> float:
    """Turn the standard normal vector v into a point of this cell, and return its score."""
    c, k, law = proposal.cubics[cell], proposal.tilts[cell], proposal.conditionals
    score: float = c[0] + t * (c[1] + t * (c[2] + t * c[3]))
    score = smaller(larger(score, proposal.ends[cell, 0]), proposal.ends[cell, 1])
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


@inline_reduction
def _log_weight(form: Floats, v: Floats) -> float:
    total: float = form[LOG_WEIGHT, -1]
    for j in range(len(v)):
        total += v[j] * (form[LOG_WEIGHT, j] + form[CURVATURE, j] * v[j])
    return total


@inline
def _write_log_ratios(proposal: Proposal, room: Room, out: Floats, start: int) -> None:
    log_weight, score, latent = out[LOG_WEIGHT, start:], out[SCORE, start:], out[LATENT, start:]
    powers, largest, log_ratios = proposal.powers, room.logs[-1], out[LOG_RATIO, start:]
    logs, rows = room.logs, room.cells
    _count_edges_under(proposal, score, rows)
    for i in range(STRIP):
        rows[i] = 2 * rows[i] + (latent[i] > 0.0)
    for k in range(len(powers)):
        part = logs[k]
        for i in range(STRIP):
            part[i] = proposal.heights[np.uint64(rows[i]), k]
    # The logarithm of the sum is taken about its largest part.
    for i in range(STRIP):
        largest[i], log_ratios[i] = -math.inf, 0.0
    for k in range(len(powers)):
        part, power = logs[k], powers[k]
        for i in range(STRIP):
            part[i] += power * log_weight[i]
            largest[i] = part[i] if part[i] > largest[i] else largest[i]
    for k in range(len(powers)):
        part = logs[k]
        for i in range(STRIP):
            log_ratios[i] += exp_beside_one(part[i] - largest[i])
    for i in range(STRIP):
        log_ratios[i] = -largest[i] - log_of_normal(log_ratios[i])


@inline
def _count_edges_under(proposal: Proposal, scores: Floats, counts: Indices) -> None:
    """Write the number of edges at or under each score of a strip.

    Each step has a loop of its own, so that the processor fetches for many points at once.
    """
    edges, guide = proposal.edges, proposal.guide
    for i in range(STRIP):
        position = (scores[i] - proposal.guide_start) / proposal.guide_step
        counts[i] = smaller(larger(position, 0.0), len(guide) - 1.0)
    for i in range(STRIP):
        counts[i] = guide[np.uint64(counts[i])]
    # Two steps without a branch settle nearly every point, and bisection does the rest.
    for _ in range(2):
        for i in range(STRIP):
            counts[i] += edges[np.uint64(counts[i])] <= scores[i]
    for i in range(STRIP):
        if edges[np.uint64(counts[i])] <= scores[i]:
            low, high = counts[i], len(edges) - 1
            while low < high:
                middle = (low + high) >> 1
                is_under = edges[np.uint64(middle)] <= scores[i]
                low, high = (middle + 1, high) if is_under else (low, middle)
            counts[i] = low
