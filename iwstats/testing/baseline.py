"""An estimator's recorded behaviour, and the JSON file that holds it."""

import hashlib
import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from iwstats._engine.calling import Estimator, EstimatorError, EstimatorFunction
from iwstats.definitions.sample import Sample
from iwstats.files import write_whole
from iwstats.testing.behaviour import Behaviour, changed, observe
from iwstats.testing.probes import Column, Probe, standard_probes

FORMAT, VERSION = "iwstats baseline", 1
MAX_BYTES = 4 * 10**6
MAX_ROWS = 10**7  # over all probes, with their repeats


@dataclass(frozen=True, repr=False)
class Baseline:
    """What an estimator did on some fixed data sets. `compare` holds a later version against it.

    Attributes
    ----------
    estimator
        The function's name.
    probes, behaviours
        The data sets, and for each the `estimate` or the `fault`.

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

    def __repr__(self) -> str:
        return f"Baseline of {self.estimator} on {len(self.probes)} data sets"

    @classmethod
    def record(cls, estimator: EstimatorFunction) -> "Baseline":
        """Run any ``f(loss, weights)`` on the standard probes.

        Raising on some of them is behaviour like any other. An estimator that never gives a
        number, or not the same one twice, is refused.
        """
        probes = standard_probes()
        first, second = observe(estimator, probes), observe(estimator, probes)
        if all(behaviour.estimate is None for behaviour in first):
            raise ValueError(f"estimator gave no estimate on any data set: {_why(estimator)}")
        if any(map(changed, first, second, probes)):
            raise ValueError("estimator gave two results for one data set: seed it on each call")
        return cls(getattr(estimator, "__name__", type(estimator).__name__), probes, first)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Baseline":
        """Read a file of at most 4 MB. One that is not as `save` left it raises ValueError."""
        try:
            with open(path, "rb") as file:
                return _parse(file.read(MAX_BYTES + 1))
        except OSError as error:
            raise ValueError(f"cannot read {path}: {error.strerror}") from None
        except ValueError as error:
            raise ValueError(f"{path} {error}") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file in one step. It replaces a baseline or an empty file, and nothing else."""
        if os.path.exists(path):
            try:
                if not os.path.isfile(path):
                    raise ValueError(f"{path} is not a file")
                if os.path.getsize(path):
                    self.load(path)
            except ValueError as error:
                raise ValueError(f"{error}. It was left alone: move it or save elsewhere") from None
        write_whole(Path(os.path.realpath(path)), _text(self).encode())


def _why(estimator: EstimatorFunction) -> str:
    """The fault with its message, which a behaviour leaves out."""
    loss, weights = standard_probes()[2].arrays()
    try:
        Estimator(estimator)(Sample(loss[None], weights[None]))
    except EstimatorError as error:
        return f"it {error.reason}"
    return "it fails only at times"


def _checksum(baseline: Baseline) -> str:
    """Of the values and not their spelling, which an editor or a formatter may change."""
    rows = [
        [probe.name, probe.loss, probe.weights, probe.repeat, *behaviour]
        for probe, behaviour in zip(baseline.probes, baseline.behaviours, strict=True)
    ]
    return hashlib.sha256(json.dumps([baseline.estimator, rows]).encode()).hexdigest()[:16]


def _text(baseline: Baseline) -> str:
    """Each result has a short line, apart from its inputs, so that a diff shows results alone."""

    def members(comma: str, **values: Any) -> str:
        pairs = ((k, json.dumps(v, separators=(",", ":"))) for k, v in values.items())
        return comma.join(f'"{key}": {text}' for key, text in pairs if text != "null")

    entries = []
    for probe, behaviour in zip(baseline.probes, baseline.behaviours, strict=True):
        result = members(", ", name=probe.name, n=probe.n, **behaviour._asdict())
        inputs = members(", ", loss=probe.loss, weights=probe.weights)
        entries.append(f"  {{{result},\n   {inputs}}}")
    head = members(
        ",\n ",
        format=FORMAT,
        version=VERSION,
        estimator=baseline.estimator,
        checksum=_checksum(baseline),
    )
    return f'{{\n {head},\n "probes": [\n' + ",\n".join(entries) + "\n ]\n}\n"


def _parse(content: bytes) -> Baseline:
    if len(content) > MAX_BYTES:
        raise ValueError(f"is not a baseline: it is over the limit of {MAX_BYTES // 10**6} MB")
    if not content.strip():
        raise ValueError("is not a baseline: it is empty")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"is not a baseline, or a damaged one: invalid JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'is not a baseline: it lacks "format": "{FORMAT}"')
    try:
        version = _field(document, "version", int)
        if version <= VERSION:
            return _version_1(document)
    except ValueError as error:
        raise ValueError(f"is damaged, as {error}: restore it or record it again") from None
    raise ValueError(f"has format version {version}, newer than {VERSION}: upgrade iwstats")


def _version_1(document: dict[str, Any]) -> Baseline:
    if document["version"] != 1:
        raise ValueError(f"there is no version {document['version']}")
    entries = []
    for number, entry in enumerate(_field(document, "probes", list), 1):
        try:
            entries.append(_entry(entry))
        except ValueError as error:
            raise ValueError(f"{error} in probe {number}") from None
    if not 0 < sum(probe.n for probe, _ in entries) <= MAX_ROWS:
        raise ValueError(f"its probes must have 1 to {MAX_ROWS:,} rows in all")
    baseline = Baseline(_field(document, "estimator", str), *zip(*entries, strict=True))
    if _field(document, "checksum", str) != _checksum(baseline):
        raise ValueError("its values were edited and no longer match its checksum")
    return baseline


def _entry(entry: Any) -> tuple[Probe, Behaviour]:
    name, n = _field(entry, "name", str), _field(entry, "n", int)
    loss, weights = (_numbers(key, _field(entry, key, list)) for key in ("loss", "weights"))
    if not 0 < len(loss) == len(weights) <= n or n % len(loss):
        raise ValueError('the lengths of "loss" and "weights" do not fit "n"')
    fault = _field(entry, "fault", str) if "fault" in entry else None
    estimate = None
    if "estimate" in entry or not fault:
        (estimate,) = _numbers("estimate", [entry.get("estimate")])
    return Probe(name, loss, weights, n // len(loss)), Behaviour(estimate, fault)


def _field(entry: Any, key: str, kind: type) -> Any:
    value = entry.get(key) if isinstance(entry, dict) else None
    # JSON has one kind of number, so a program that rewrites the file may spell 1 as 1.0.
    if kind is int and type(value) is float and value.is_integer():
        return int(value)
    if type(value) is not kind:
        raise ValueError(f'"{key}" is missing or of the wrong type')
    return value


def _numbers(key: str, values: list[Any]) -> Column:
    if not all(type(v) in (int, float) and abs(v) <= sys.float_info.max for v in values):
        raise ValueError(f'"{key}" lacks a finite number')
    return tuple(map(float, values))
