"""An estimator's recorded behaviour."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from iwstats._engine.calling import Estimator, EstimatorError, EstimatorFunction
from iwstats.files import write_whole
from iwstats.testing import baseline_file
from iwstats.testing.behaviour import Behaviour, Judge, ignoring_warnings, observe
from iwstats.testing.precision import Precision, as_precision
from iwstats.testing.probes import Probe, standard_probes
from iwstats.testing.rounding import Rounding


@dataclass(frozen=True, repr=False)
class Baseline:
    """What an estimator did on some fixed data sets. `compare` holds a later version against it.

    Attributes
    ----------
    estimator
        The function's name.
    probes, behaviours
        The data sets, and for each the `estimate` or the `fault`.
    noise
        For each, how far rounding moved the estimate, or 0 where that is within the tolerance.
    dtype
        The type that the estimator computes in.

    Examples
    --------
    >>> from iwstats import estimators, testing
    >>> baseline = Baseline.record(estimators.weighted)
    >>> testing.compare(baseline, lambda loss, weights: loss @ weights / len(loss)).outcome
    'pass'
    """

    estimator: str
    probes: tuple[Probe, ...]
    behaviours: tuple[Behaviour, ...]
    noise: tuple[float, ...] = ()
    dtype: str = "float64"

    def __post_init__(self) -> None:
        object.__setattr__(self, "noise", self.noise or (0.0,) * len(self.probes))

    def __repr__(self) -> str:
        return f"Baseline of {self.estimator} on {len(self.probes)} data sets"

    @classmethod
    def record(cls, estimator: EstimatorFunction, *, dtype: Any = "float64") -> "Baseline":
        """Run any ``f(loss, weights)`` on the standard probes.

        Raising on some of them is behaviour like any other. An estimator is refused if it never
        gives a number, gives two numbers for one probe, or asks for x, y or x_target.

        Parameters
        ----------
        estimator
            The function to record.
        dtype
            "float64" or "float32". With "float32", the probes keep to that type's range, and
            `compare` allows for its rounding.
        """
        precision = as_precision(dtype)
        rounding = Rounding(precision, precision.rtol)
        live = Estimator(estimator)
        refuse_needs(live)
        probes = tuple(probe for probe in standard_probes() if is_within(probe, precision))
        with ignoring_warnings():
            first, second = (observe(estimator, probes, rounding) for _ in range(2))
            if all(behaviour.estimate is None for behaviour in first):
                raise ValueError(f"estimator gave no estimate on any data set: {_why(live)}")
            if any(map(Judge(rounding, estimators=()).changed, first, second, probes)):
                raise ValueError(
                    "estimator gave two results for one data set: seed it on each call"
                )
            noise = [_noise(live, rounding, *each) for each in zip(probes, first, strict=True)]
        return cls(live.record.name, probes, first, tuple(noise), precision.name)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Baseline":
        """Read a file of any format version. One that is damaged raises ValueError."""
        try:
            with open(path, "rb") as file:
                document = baseline_file.parse(file.read(baseline_file.MAX_BYTES + 1))
        except OSError as error:
            raise ValueError(f"cannot read {path}: {error.strerror}") from None
        except ValueError as error:
            raise ValueError(f"{path} {error}") from None
        return cls(
            document.estimator,
            tuple(entry.probe() for entry in document.probes),
            tuple(Behaviour(entry.estimate, entry.fault) for entry in document.probes),
            tuple(entry.noise for entry in document.probes),
            document.dtype,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file in one step. It replaces a baseline or an empty file, and nothing else."""
        try:
            self._check_replaceable(path)
        except ValueError as error:
            raise ValueError(f"{error}. It was left alone: move it or save elsewhere") from None
        entries = list(map(baseline_file.Entry.of, self.probes, self.behaviours, self.noise))
        text = baseline_file.spell(self.estimator, self.dtype, entries)
        write_whole(Path(os.path.realpath(path)), text.encode())

    def _check_replaceable(self, path: str | os.PathLike[str]) -> None:
        if not os.path.exists(path):
            return
        if not os.path.isfile(path):
            raise ValueError(f"{path} is not a file")
        if os.path.getsize(path):
            self.load(path)


def is_within(probe: Probe, precision: Precision) -> bool:
    """Whether the probe lies in the range of this precision."""
    return bool(precision.holds(np.array(probe.loss), np.array(probe.weights)))


def refuse_needs(estimator: Estimator) -> None:
    """Raise for an estimator that asks for more than a baseline holds."""
    if estimator.needs:
        raise ValueError(
            f"estimator asks for {' and '.join(sorted(estimator.needs))}, which a baseline cannot "
            "supply, because its probes are losses and weights from no problem: "
            "keep the old function, and compare the two"
        )


def _noise(estimator: Estimator, rounding: Rounding, probe: Probe, behaviour: Behaviour) -> float:
    """Rounded up to a power of ten, so that another processor usually writes the same text."""
    if behaviour.estimate is None:
        return 0.0
    (noise,) = rounding.noise(estimator, probe.sample())
    if noise <= rounding.rtol * abs(behaviour.estimate) / 4:
        return 0.0
    return float(f"1e{min(math.ceil(math.log10(noise)), 308)}")


def _why(estimator: Estimator) -> str:
    """The fault on an ordinary probe with its message, which a behaviour leaves out."""
    try:
        estimator(standard_probes()[2].sample())
    except EstimatorError as error:
        return f"it {error.reason}"
    return "it fails only at times"
