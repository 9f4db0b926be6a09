"""The picture of a diagnosis: the intervals, the rows, and how few of them carry the estimate."""

import io
import math
from collections.abc import Mapping
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from iwstats.arrays import Floats
from iwstats.diagnostics.arguments import relative, split
from iwstats.diagnostics.diagnosis import contributions
from iwstats.diagnostics.model_choice import ModelSelection
from iwstats.diagnostics.result import FEW_ROWS, Diagnosis, percent

# Column names are the user's text, in which $ is a dollar sign.
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.fonttype": "none",
}
_BLUE, _ORANGE = "#0072b2", "#d55e00"
_MOST_DOTS = 20_000
# Beyond this Matplotlib's axes overflow.
_LARGEST = 1e300


def picture(
    chosen: ModelSelection,
    found: Mapping[str, Diagnosis],
    loss: Floats,
    weights: Any,
    form: str,
    *,
    log: bool = False,
) -> bytes:
    """A file in the format `form`. `loss` holds the losses of the best candidate."""
    source = np.asarray(split(weights, None)[0])
    return render(found, str(chosen.best), loss, relative(source, log), form)


def render(
    found: Mapping[str, Diagnosis], best: str, loss: Floats, relative: Floats, form: str
) -> bytes:
    """A file in the format `form`. The lower panels show `loss`, the losses of `best`."""
    limits = np.array([each.interval for each in found.values()])
    if max(abs(loss).max(), abs(limits[np.isfinite(limits)]).max(initial=0)) > _LARGEST:
        raise ValueError(f"cannot plot values past {_LARGEST:g}: rescale the losses")
    with matplotlib.rc_context(_STYLE):
        height = 0.5 + 0.3 * min(len(found), 100)
        figure = Figure(figsize=(9, 4.4 + height), layout="constrained")
        grid = figure.add_gridspec(2, height_ratios=[height + 0.8, 3.6])
        upper, lower = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
        shares = contributions(loss, relative)
        order = np.argsort(shares)[::-1]
        rows, concentration = lower.subplots(1, 2)
        _intervals(upper.subplots(), found)
        _rows(rows, best, loss[order], relative[order])
        _concentration(concentration, shares[order])
        file = io.BytesIO()
        figure.savefig(file, format=form, dpi=150)
    return file.getvalue()


def _intervals(axes: Axes, found: Mapping[str, Diagnosis]) -> None:
    values = [v for each in found.values() for v in (each.estimate, *each.interval)]
    finite = [value for value in values if math.isfinite(value)]
    pad = (max(finite) - min(finite) or 1) / 8
    left, right = min(finite) - pad, max(finite) + pad
    for y, each in enumerate(found.values()):
        ends = np.clip(each.interval, left, right)
        axes.plot(ends, [y, y], color=_BLUE)
        for end, limit, arrow in zip(ends, each.interval, "<>", strict=True):
            marker = "|" if math.isfinite(limit) else arrow
            axes.plot(end, y, marker=marker, color=_BLUE, clip_on=False)
        axes.plot(each.estimate, y, "o", color=_BLUE)
    title = f"Self-normalised estimate and {percent(each.confidence)} interval"
    title += " (an arrow: no limit)" * (len(finite) < len(values))
    axes.set_yticks(range(len(found)), [_short(name) for name in found])
    axes.set(title=title, xlabel="target risk", xlim=(left, right), ylim=(len(found) - 0.5, -0.5))


def _rows(axes: Axes, name: str, loss: Floats, relative: Floats) -> None:
    weights = relative / relative.mean()
    # Past the rows that matter most, an even selection draws the same cloud.
    step = max(len(loss) // _MOST_DOTS, 1)
    dots = np.r_[: min(len(loss), _MOST_DOTS), _MOST_DOTS : len(loss) : step]
    axes.plot(weights[dots], loss[dots], ".", color=_BLUE, alpha=0.4, rasterized=True)
    label = f"the {min(FEW_ROWS, len(loss))} largest rows"
    axes.plot(weights[:FEW_ROWS], loss[:FEW_ROWS], "o", color=_ORANGE, label=label)
    axes.set(title="The rows", xlabel="weight / mean weight", ylabel=_short(name))
    axes.legend(loc="best")


def _concentration(axes: Axes, shares: Floats) -> None:
    rows = len(shares)
    counts = np.unique(np.geomspace(1, rows, 300).round().astype(int))
    axes.plot(counts, np.cumsum(shares)[counts - 1], color=_BLUE, label="this sample")
    axes.plot(counts, counts / rows, ":", color="gray", label="equal shares")
    axes.set(title="What the estimate rests on", xscale="log", ylim=(0, 1.02))
    axes.set(xlabel="number of largest rows", ylabel="share of weight × |loss|")
    # The default labels of a log axis are mathtext, which is switched off.
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="upper left")


def _short(name: str) -> str:
    return name if len(name) <= 36 else f"{name[:17]}…{name[-18:]}"
