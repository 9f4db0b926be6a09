"""The figure of a profile: a page wide, and readable in grey and to the colour-blind."""

import itertools
import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, NullLocator, PercentFormatter

from iwstats.files import figure_label

Row = dict[str, Any]

_TITLES = {
    "bias": "Bias",
    "std": "Standard deviation",
    "rmse": "Root mean squared error",
    "skewness": "Skewness",
    "underestimation_rate": "Share of underestimates",
}
# What an unbiased estimator with a symmetric distribution would show.
_NEUTRAL = {"bias": 0.0, "skewness": 0.0, "underestimation_rate": 0.5}
# Okabe and Ito's colours. There is one more marker than colours, so that pairs seldom repeat.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#555555", "#56b4e9")
_MARKERS = "os^vDPX*"
_STYLE: Any = {"font.size": 8.5, "axes.titlesize": 9, "lines.linewidth": 1.2, "lines.markersize": 4}
_MOST_TICKS, _NOTE_WIDTH, _NAME_WIDTH = 6, 36, 28
_DODGE = 0.012  # of the axis, between estimators, so that equal figures do not hide each other


def draw(rows: Sequence[Row]) -> Figure:
    """Five panels of figures against n, and a sixth for the legend."""
    names = list(dict.fromkeys(row["estimator"] for row in rows))
    series = {name: [row for row in rows if row["estimator"] == name] for name in names}
    with rc_context(_STYLE):
        figure = Figure(figsize=(7.0, 4.6), layout="constrained")
        *panels, corner = figure.subplots(2, 3).flat
        for axes, name in zip(panels, _TITLES, strict=True):
            _panel(axes, name, series)
        corner.axis("off")
        labels = [_wrapped(name, _NAME_WIDTH) for name in names]
        corner.legend(
            panels[-1].containers,
            labels,
            loc="center",
            frameon=False,
            title="Bars: 2 standard errors",
        )
    return figure


def _panel(axes: Axes, name: str, series: dict[str, list[Row]]) -> None:
    sizes = np.array([row["n"] for row in next(iter(series.values()))])
    span = max(sizes[-1] / sizes[0], 4)
    looks = zip(itertools.cycle(_COLOURS), itertools.cycle(_MARKERS))
    shown, missing = [], []
    for place, (estimator, rows) in enumerate(series.items()):
        values = np.array([row[name] if math.isfinite(row[name]) else math.nan for row in rows])
        errors = np.array([row[f"{name}_error"] for row in rows], dtype=float)
        dodged = sizes * span ** (_DODGE * (place - (len(series) - 1) / 2))
        colour, marker = next(looks)
        axes.errorbar(dodged, values, 2 * errors, color=colour, marker=marker, elinewidth=0.8)
        shown.extend(values[np.isfinite(values)])
        if np.isnan(values).any():
            missing.append(estimator)

    axes.set(title=_TITLES[name], xscale="log", xlim=(sizes[0] / span**0.1, sizes[-1] * span**0.1))
    ticks = sizes[:: math.ceil(len(sizes) / _MOST_TICKS)]
    axes.set_xticks(ticks, [f"{n:,}" for n in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.spines[["top", "right"]].set_visible(False)
    note = _wrapped(f"No finite value: {', '.join(missing)}", _NOTE_WIDTH) if missing else ""
    axes.set_xlabel(f"n\n{note}".strip())
    if not shown:
        axes.set_yticks([])
    elif name in _NEUTRAL:
        axes.axhline(_NEUTRAL[name], color="black", linestyle=":", linewidth=0.8, zorder=0)
    elif 0 < 3 * min(shown) < max(shown):
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(_PlainLog())
        axes.yaxis.set_minor_formatter(_PlainLog(minor_thresholds=(2, 0.4)))
    if name == "underestimation_rate":
        axes.yaxis.set_major_formatter(PercentFormatter(1))


class _PlainLog(LogFormatter):
    """Labels the ticks that Matplotlib would, as 0.03 and not as a power of ten."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}" if super().__call__(x, pos) else ""


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(figure_label(text), width, max_lines=3, placeholder=" ...")
