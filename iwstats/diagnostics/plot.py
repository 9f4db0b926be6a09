"""Pictures of a diagnosis and of a comparison of candidates."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, PercentFormatter

from iwstats.arrays import Floats
from iwstats.diagnostics.diagnosis import contributions
from iwstats.diagnostics.result import FEW_ROWS, Diagnosis, ModelSelection, percent
from iwstats.diagnostics.rows import check_rows
from iwstats.files import figure_bytes, figure_label

_STYLE: dict[Any, Any] = {
    "text.usetex": False,
    "text.parse_math": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_BLUE, _ORANGE, _GREY = "#0072b2", "#d55e00", "#777777"
_MOST_DOTS = 20_000
_LONGEST_NAME = 36
# Beyond this Matplotlib's axes overflow.
_LARGEST = 1e300

# In inches.
_WIDTH = 9.0
_ROWS_HEIGHT = 3.6
_TITLES_HEIGHT = 1.3
_LINE_HEIGHT = 0.3
# Past this many candidates the lines move closer, so that the picture stays of a usable size.
_MOST_LINES = 100


def paired_differences(chosen: ModelSelection) -> Figure:
    """Each candidate's excess over the best, with the lower limit that decides its verdict."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(_WIDTH, _differences_height(chosen)), layout="constrained")
        _draw_differences(figure.subplots(), chosen)
    return figure


def picture(
    chosen: ModelSelection,
    found: Mapping[str, Diagnosis],
    loss: Floats,
    weights: Any,
    form: str,
    *,
    log: bool = False,
) -> bytes:
    """A file in the format `form`: the intervals, any paired differences, and the rows.

    `loss` holds the losses of the best candidate.
    """
    rows = check_rows(weights, log=log)
    loss = loss[rows.positions]
    _check_size([abs(loss).max()])
    shares = contributions(loss, rows.weights)
    order = np.argsort(-shares, kind="stable")
    ranked = {str(each.name): found[str(each.name)] for each in chosen.ranked()}
    is_comparison = len(ranked) > 1
    heights = [_height(len(ranked)), *[_differences_height(chosen)] * is_comparison, _ROWS_HEIGHT]
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(_WIDTH, sum(heights)), layout="constrained")
        grid = figure.add_gridspec(len(heights), height_ratios=heights)
        panels = [figure.add_subfigure(grid[place]) for place in range(len(heights))]
        _draw_intervals(panels[0].subplots(), ranked)
        if is_comparison:
            _draw_differences(panels[1].subplots(), chosen)
        left, right = panels[-1].subplots(1, 2)
        _draw_rows(left, chosen.best, loss[order], rows.weights[order])
        _draw_concentration(right, shares[order])
        return figure_bytes(figure, form, dpi=150)


def _height(lines: int) -> float:
    return _TITLES_HEIGHT + _LINE_HEIGHT * min(lines, _MOST_LINES)


def _differences_height(chosen: ModelSelection) -> float:
    """One line more, for the legend."""
    return _height(len(chosen.candidates) + 1)


def _draw_intervals(axes: Axes, found: Mapping[str, Diagnosis]) -> None:
    values = [value for each in found.values() for value in (each.estimate, *each.interval)]
    _frame(axes, found, values)
    for y, each in enumerate(found.values()):
        for limit in each.interval:
            _draw_limit(axes, y, each.estimate, limit, _BLUE)
    title = f"Self-normalised estimate and {percent(each.confidence)} interval"
    axes.set(title=title + _note_on_arrows(values), xlabel="target risk")


def _draw_differences(axes: Axes, chosen: ModelSelection) -> None:
    ranked = chosen.ranked()
    values = [value for each in ranked for value in (each.excess, each.least_excess)]
    _frame(axes, [each.name for each in ranked], values)
    axes.axvline(0, color=_GREY, linewidth=0.8)
    for y, each in enumerate(ranked):
        colour = _BLUE if each.name in chosen.plausible else _ORANGE
        _draw_limit(axes, y, each.excess, each.least_excess, colour)
    title = f"Paired differences, with lower limits at {percent(chosen.confidence)}"
    axes.set(title=title + _note_on_arrows(values), xlabel="target risk, less that of the best")
    verdicts = {_BLUE: "may be the best", _ORANGE: "worse: its limit is above 0"}
    keys = [Line2D([], [], color=c, marker="o", label=text) for c, text in verdicts.items()]
    assert axes.figure is not None
    axes.figure.legend(handles=keys, loc="outside lower center", ncols=2, frameon=False)


def _frame(axes: Axes, names: Iterable[object], values: list[float]) -> None:
    """Give each name a line, the first on top, and leave room for the finite values."""
    finite = _check_size(values)
    pad = (max(finite) - min(finite) or 1) / 8
    labels = _labels(names)
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlim=(min(finite) - pad, max(finite) + pad), ylim=(len(labels) - 0.5, -0.5))


def _check_size(values: list[float]) -> list[float]:
    """The finite values, if they can be drawn."""
    finite = [value for value in values if math.isfinite(value)]
    if max(map(abs, finite)) > _LARGEST:
        raise ValueError(f"cannot plot values past {_LARGEST:g}: rescale the losses")
    return finite


def _draw_limit(axes: Axes, y: int, value: float, limit: float, colour: str) -> None:
    """A dot at `value` and a line to `limit`, which ends in an arrow if that is infinite."""
    end = np.clip(limit, *axes.get_xlim())
    marker = {-math.inf: "<", math.inf: ">"}.get(limit, "|")
    axes.plot([value, end], [y, y], color=colour)
    axes.plot(end, y, marker=marker, color=colour, clip_on=False)
    axes.plot(value, y, "o", color=colour)


def _note_on_arrows(values: list[float]) -> str:
    return "" if all(map(math.isfinite, values)) else " (an arrow: no limit)"


def _draw_rows(axes: Axes, name: object, loss: Floats, weights: Floats) -> None:
    """The rows come by falling share of the estimate."""
    weights = weights / weights.mean()
    # Past the rows that matter most, an even selection draws the same cloud.
    step = max(len(loss) // _MOST_DOTS, 1)
    dots = np.r_[: min(len(loss), _MOST_DOTS), _MOST_DOTS : len(loss) : step]
    axes.plot(weights[dots], loss[dots], ".", color=_BLUE, alpha=0.4, rasterized=True)
    label = f"the {min(FEW_ROWS, len(loss))} largest rows"
    axes.plot(weights[:FEW_ROWS], loss[:FEW_ROWS], "o", color=_ORANGE, label=label)
    axes.set(title="The rows", xlabel="weight / mean weight", ylabel=_label(name))
    axes.legend(loc="best")


def _draw_concentration(axes: Axes, shares: Floats) -> None:
    rows = len(shares)
    counts = np.unique(np.geomspace(1, rows, 300).round().astype(int))
    axes.plot(counts, np.cumsum(shares)[counts - 1], color=_BLUE, label="this sample")
    axes.plot(counts, counts / rows, ":", color=_GREY, label="equal shares")
    axes.set(title="What the estimate rests on", xscale="log", ylim=(0, 1.02))
    axes.set(xlabel="number of largest rows", ylabel="share of weight × |loss|")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="upper left")


def _labels(names: Iterable[object]) -> list[str]:
    """Short labels that tell the candidates apart."""
    # A grid's names are lists of settings, and those that all share say nothing.
    settings = [str(name).split(", ") for name in names]
    shared = set(settings[0]).intersection(*settings) if len(settings) > 1 else set()
    labels = [
        _label(", ".join(s for s in own if s not in shared) or ", ".join(own)) for own in settings
    ]
    if len(set(labels)) < len(labels):
        return [f"{number}. {label}" for number, label in enumerate(labels, start=1)]
    return labels


def _label(name: object) -> str:
    text, half = str(name), _LONGEST_NAME // 2
    if len(text) > _LONGEST_NAME:
        text = f"{text[: half - 1]}…{text[-half:]}"
    return figure_label(text)
