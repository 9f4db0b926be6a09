"""The look that the figures share: a page wide, and readable in grey and to the colour-blind."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, StrMethodFormatter

from iwstats.arrays import Floats

if TYPE_CHECKING:
    from iwstats.experiments.study import Findings

# From the palette of Okabe and Ito.
BLUE = "#0072b2"
ORANGE = "#d55e00"
GREEN = "#009e73"
PINK = "#cc79a7"
YELLOW = "#e69f00"
GREY = "#555555"
COLOURS = (BLUE, ORANGE, GREEN, PINK, YELLOW, GREY)
PALE_BLUE, PALE_ORANGE = "#9ecae1", "#fdd0a2"
WIDTH = 7.0  # inches
STYLE: Any = {
    "figure.figsize": (WIDTH, 2.9),
    "figure.dpi": 200,
    "pdf.fonttype": 42,  # TrueType, since publishers refuse the default Type 3
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
}
MARKERS = "os^vDx"
REFERENCE: dict[str, Any] = {"color": "black", "linestyle": ":", "linewidth": 1.2}
BOX_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)
BOX_KEY = "quartiles, and 5% to 95%"
ERROR_BARS = 2  # standard errors to each side
ERROR_KEY = f"Error bars reach {ERROR_BARS} Monte Carlo standard errors to each side."
_PANELS_IN_A_ROW = 3
_NUDGE = 0.05  # between the lines of one plot, in logs of x, so that error bars do not overlap


def panels(figure: Figure, sizes: Sequence[int]) -> list[Axes]:
    """A titled panel for each size. They share both scales, so that the eye can compare them."""
    columns = min(len(sizes), _PANELS_IN_A_ROW)
    rows = math.ceil(len(sizes) / columns)
    figure.set_size_inches(WIDTH, 0.7 + 1.9 * rows)
    grid = list(figure.subplots(rows, columns, squeeze=False, sharex=True, sharey=True).flat)
    used, spare = grid[: len(sizes)], grid[len(sizes) :]
    for axes, n in zip(used, sizes, strict=True):
        axes.set_title(f"n = {n:,}")
        axes.tick_params(labelbottom=True)
    for axes in spare:
        axes.remove()
    return used


def legend_above(figure: Figure, *axes: Axes) -> None:
    """One legend for the figure, with each label once."""
    entries: dict[str, Any] = {}
    for each in axes:
        handles, labels = each.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    columns = len(entries) if len(entries) <= 5 else 3  # more would not fit across the page
    figure.legend(entries.values(), entries, loc="outside upper center", ncols=columns)


def size_axis(axes: Axes, ticks: Sequence[int], label: str = "size of a data set, n") -> None:
    """Make the x axis logarithmic, with a tick at each size."""
    axes.set_xscale("log")
    axes.set_xticks(ticks)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel(label)


def size_slots(axes: Axes, sizes: Sequence[int]) -> None:
    """Label the positions 0, 1, 2... with the sizes, for bars or boxes."""
    axes.set_xticks(range(len(sizes)), [f"{n:,}" for n in sizes])
    axes.set_xlabel("size of a data set, n")


def lines(
    axes: Axes, findings: "Findings", x: str, y: str, by: str, error: str | None = None
) -> None:
    """A marked line of the column y against x, for each value of the column `by`.

    `error` names a column of standard errors, which are drawn as bars. It needs a logarithmic x.
    """
    names = findings.distinct(by)
    for index, (name, marker) in enumerate(zip(names, cycle(MARKERS))):
        # As floats, None is NaN, which is not drawn.
        xs = findings.column(x, **{by: name}).astype(float)
        ys = findings.column(y, **{by: name}).astype(float)
        # The marks are hollow, so that lines which coincide all show.
        style: dict[str, Any] = {"marker": marker, "markersize": 5.5, "fillstyle": "none"}
        if error is None:
            axes.plot(xs, ys, label=name, **style)
        else:
            bars = ERROR_BARS * findings.column(error, **{by: name}).astype(float)
            xs *= math.exp(_NUDGE * (index - (len(names) - 1) / 2))
            style["markersize"] = 3.5
            axes.errorbar(xs, ys, bars, label=name, linewidth=1, capsize=1.5, **style)


def share_lines(axes: Axes, findings: "Findings", by: str, error: str | None = None) -> None:
    """The share of underestimates against n."""
    lines(axes, findings, "n", "share of underestimates", by, error)
    axes.axhline(0.5, **REFERENCE)
    size_axis(axes, findings.distinct("n"))
    axes.set_ylabel("share of underestimates")


class Series(NamedTuple):
    """One of the rows of boxes in a plot, and how far it is moved from the positions 0, 1, 2..."""

    label: str
    colour: str
    offset: float


def box(sample: Floats) -> Floats:
    """The five quantiles that `boxes` draws, or NaN for an empty sample."""
    if not len(sample):
        return np.full(len(BOX_LEVELS), np.nan)
    return np.quantile(sample, BOX_LEVELS)


def boxes(axes: Axes, quantiles: Sequence[Floats], series: Series, width: float) -> None:
    """Draw the results of `box`."""
    keys = ("whislo", "q1", "med", "q3", "whishi")
    line = {"color": GREY, "linewidth": 0.7}
    axes.bxp(
        [dict(zip(keys, five, strict=True)) for five in quantiles],
        positions=np.arange(len(quantiles)) + series.offset,
        widths=width,
        label=series.label,
        showfliers=False,
        patch_artist=True,
        manage_ticks=False,
        boxprops={"facecolor": series.colour, "edgecolor": GREY, "linewidth": 0.7},
        medianprops=line,
        whiskerprops=line,
        capprops=line,
    )
