"""The JSON file that holds a baseline. docs/reference/baselines.md describes it."""

import hashlib
import json
import math
import sys
from typing import Annotated, Any, Literal

import msgspec

from iwstats.testing.behaviour import Behaviour
from iwstats.testing.probes import Column, Probe

FORMAT = "iwstats baseline"
VERSION = 2
# Limits that keep a damaged file from taking all the memory.
MAX_BYTES = 4 * 10**6
MAX_ROWS = 10**7  # over all probes, with their repeats

Finite = Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]


class Entry(msgspec.Struct, kw_only=True):
    """A probe, and what the estimator did on it."""

    name: str
    n: int
    estimate: Finite | None = None
    fault: str | None = None
    noise: Finite = 0.0
    loss: Column
    weights: Column

    def __post_init__(self) -> None:
        rows = len(self.loss)
        if not 0 < rows == len(self.weights) <= self.n or self.n % rows:
            raise ValueError("The lengths of `loss` and `weights` do not fit `n`")
        if self.estimate is None and not self.fault:
            raise ValueError("Expected an `estimate` or a `fault`")

    @classmethod
    def of(cls, probe: Probe, behaviour: Behaviour, noise: float) -> "Entry":
        inputs = {"name": probe.name, "n": probe.n, "loss": probe.loss, "weights": probe.weights}
        return cls(**inputs, **behaviour._asdict(), noise=noise)  # type: ignore[arg-type]

    def probe(self) -> Probe:
        # With one NaN object throughout, two probes that hold a NaN can be equal.
        loss, weights = (
            tuple(math.nan if math.isnan(value) else value for value in column)
            for column in (self.loss, self.weights)
        )
        return Probe(self.name, loss, weights, self.n // len(loss))


class Document(msgspec.Struct, kw_only=True):
    """The whole file. Version 1 had no `dtype`, no `noise` and only finite inputs."""

    version: Annotated[int, msgspec.Meta(ge=1)]
    estimator: str
    dtype: Literal["float64", "float32"] = "float64"
    checksum: str
    probes: list[Entry]

    def __post_init__(self) -> None:
        if not 0 < sum(entry.n for entry in self.probes) <= MAX_ROWS:
            raise ValueError(f"Its probes must have 1 to {MAX_ROWS:,} rows in all")
        if self.checksum != _checksum(self.version, self.estimator, self.dtype, self.probes):
            raise ValueError("Its values were edited, and no longer match its checksum")


def parse(content: bytes) -> Document:
    """The document, or a ValueError whose message can follow the file's name."""
    if len(content) > MAX_BYTES:
        raise ValueError(f"is not a baseline: it is over the limit of {MAX_BYTES // 10**6} MB")
    if not content.strip():
        raise ValueError("is not a baseline: it is empty")
    try:
        fields = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"is not a baseline, or a damaged one: invalid JSON ({error})") from None
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise ValueError(f'is not a baseline: it lacks "format": "{FORMAT}"')
    version = fields.get("version")
    if isinstance(version, int | float) and version > VERSION:
        raise ValueError(f"has format version {version}, newer than {VERSION}: upgrade iwstats")
    try:
        # Not strict, so that "nan" is read as a number, and 3.0 as a whole one.
        return msgspec.convert(fields, Document, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(f"is damaged, so restore it or record it again. {error}") from None


def spell(estimator: str, dtype: str, entries: list[Entry]) -> str:
    """The text of the file.

    Each result has a short line, apart from its inputs, so that a diff shows results alone.
    """
    head = {
        "format": FORMAT,
        "version": VERSION,
        "estimator": estimator,
        "dtype": dtype,
        "checksum": _checksum(VERSION, estimator, dtype, entries),
    }
    probes = ",\n".join(map(_spell_entry, entries))
    return "{\n " + _members(head, ",\n ") + f',\n "probes": [\n{probes}\n ]\n}}\n'


def _spell_entry(entry: Entry) -> str:
    result: dict[str, Any] = msgspec.structs.asdict(entry) | {"noise": entry.noise or None}
    result = {name: value for name, value in result.items() if value is not None}
    # JSON has no NaN and no infinity, so they are written as strings.
    inputs = {
        name: [value if math.isfinite(value) else str(value) for value in result.pop(name)]
        for name in ("loss", "weights")
    }
    return f"  {{{_members(result)},\n   {_members(inputs)}}}"


def _members(fields: dict[str, Any], comma: str = ", ") -> str:
    return comma.join(
        f'"{name}": {json.dumps(value, separators=(",", ":"))}' for name, value in fields.items()
    )


def _checksum(version: int, estimator: str, dtype: str, entries: list[Entry]) -> str:
    """Of the values and not their spelling, which an editor or a formatter may change."""
    rows = [[e.name, e.loss, e.weights, e.n // len(e.loss), e.estimate, e.fault] for e in entries]
    values: list[Any] = [estimator, rows]
    noise = [entry.noise for entry in entries]
    if version > 1 or dtype != "float64" or any(noise):
        values += [dtype, noise]
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]
