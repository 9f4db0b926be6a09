"""The look that the figures share: a page wide, and readable in grey and to the colour-blind."""

import math
from collections.abc import Sequence
from typing import Any

from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, StrMethodFormatter

BLUE, ORANGE, GREEN, PINK, YELLOW, GREY = COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#555555",
)
PALE_BLUE, PALE_ORANGE = "#9ecae1", "#fdd0a2"
WIDTH = 7.0
STYLE: Any = {
    "figure.figsize": (WIDTH, 2.9),
    "savefig.dpi": 200,
    "pdf.fonttype": 42,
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


def panels(figure: Figure, sizes: Sequence[int], **shared: Any) -> list[Axes]:
    """A titled panel for each size, three to a row."""
    columns = min(len(sizes), 3)
    rows = math.ceil(len(sizes) / columns)
    figure.set_size_inches(WIDTH, 0.7 + 1.9 * rows)
    grid = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for axes, n in zip(grid, sizes, strict=False):
        axes.set_title(f"n = {n:,}")
    for axes in grid[len(sizes) :]:
        axes.remove()
    return grid[: len(sizes)]


def legend_above(figure: Figure, *axes: Axes) -> None:
    """One legend for the figure, with each label once."""
    entries: dict[str, Any] = {}
    for each in axes:
        entries |= dict(zip(*reversed(each.get_legend_handles_labels()), strict=True))
    columns = len(entries) if len(entries) < 6 else 3
    figure.legend(entries.values(), entries, loc="outside upper center", ncols=columns)


def size_axis(axes: Axes, ticks: Sequence[int], label: str = "size of a data set, n") -> None:
    axes.set_xscale("log")
    axes.set_xticks(ticks)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel(label)


def lines(axes: Axes, findings: Any, x: str, y: str, by: str) -> None:
    """A marked line of y against x for each value of the column `by`."""
    for marker, name in zip(MARKERS, findings.distinct(by), strict=False):
        xs, ys = (findings.column(c, **{by: name}).astype(float) for c in (x, y))
        # Hollow, so that lines which coincide all show.
        axes.plot(xs, ys, marker=marker, markersize=5.5, fillstyle="none", label=name)


def share_lines(axes: Axes, findings: Any, by: str) -> None:
    """The share of underestimates against n."""
    lines(axes, findings, "n", "share of underestimates", by)
    axes.axhline(0.5, **REFERENCE)
    size_axis(axes, findings.distinct("n"))
    axes.set_ylabel("share of underestimates")


def boxes(
    axes: Axes, samples: Sequence[Any], at: Sequence[float], colour: str, **more: Any
) -> None:
    """Quartiles, with whiskers at the 5th and 95th percentiles and a thin line at the median."""
    axes.boxplot(
        samples,
        positions=at,
        whis=(5, 95),
        showfliers=False,
        patch_artist=True,
        manage_ticks=False,
        boxprops={"facecolor": colour, "edgecolor": GREY, "linewidth": 0.7},
        medianprops={"color": GREY, "linewidth": 0.7},
        whiskerprops={"color": GREY, "linewidth": 0.7},
        capprops={"color": GREY, "linewidth": 0.7},
        **more,
    )
