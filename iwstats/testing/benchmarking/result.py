"""The result of a benchmark, and its table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from iwstats.testing.verdict import Verdict, input_of
from iwstats.text_tables import table

_UNITS = ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))


class Shape(NamedTuple):
    """A number of data sets, and the rows in each. A single data set is passed as 1-D arrays."""

    data_sets: int
    n: int

    def __str__(self) -> str:
        return f"{self.data_sets:,} × {self.n:,}"


@dataclass
class Timings:
    """One implementation's seconds a call by shape, and what its first calls took beyond that."""

    seconds: dict[Shape, float] = field(default_factory=dict)
    compilation: float = 0.0


@dataclass(frozen=True, repr=False)
class Benchmark(Verdict):
    """The outcome is "pass" if the implementations agree. Only then are there timings.

    `notes` tells of data on which one side gives a number and the other none.
    """

    notes: tuple[str, ...] = ()
    shapes: tuple[Shape, ...] = ()
    timings: Mapping[str, Timings] = field(default_factory=dict)

    def speedup(self, name: str, shape: Shape) -> float | None:
        """How many times as fast as the first implementation this one is, if both were timed."""
        first, own = next(iter(self.timings.values())).seconds, self.timings[name].seconds
        return first[shape] / own[shape] if shape in first and shape in own else None

    def __repr__(self) -> str:
        head = f"{self.outcome}: {self.reason}"
        if spelled := input_of(self):
            return f"{head}\n  on {spelled}"
        rows = [
            [shape, *(self._cell(name, shape) for name in self.timings)] for shape in self.shapes
        ]
        once = [_duration(t.compilation) if t.compilation else "-" for t in self.timings.values()]
        times = table([["data sets × rows", *self.timings], *rows, ["compilation", *once]])
        return "\n".join([head, *self.notes, "", times])

    def _cell(self, name: str, shape: Shape) -> str:
        if shape not in self.timings[name].seconds:
            return "not timed"
        cell, ratio = _duration(self.timings[name].seconds[shape]), self.speedup(name, shape)
        if ratio is None or name == next(iter(self.timings)):
            return cell
        times = max(ratio, 1 / ratio)
        factor = f"{times:,.0f}" if times >= 10 else f"{times:.1f}"
        if factor == "1.0":
            return f"{cell} (the same)"
        return f"{cell} ({factor}× {'faster' if ratio > 1 else 'slower'})"


def _duration(seconds: float) -> str:
    rounded = float(f"{seconds:.3g}")
    size, unit = next((each for each in _UNITS if rounded >= each[0]), _UNITS[-1])
    return f"{rounded / size:g} {unit}"
