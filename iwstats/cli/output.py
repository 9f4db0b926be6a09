"""What commands print: strict JSON on standard output, and all else on standard error."""

import atexit
import dataclasses
import json
import math
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from typing import Any

import click

from iwstats.text_tables import table

__all__ = ["print_notes", "prints_diverted", "table", "to_json"]

_STDOUT, _STDERR = 1, 2


def to_json(value: Any) -> str:
    """Strict JSON, in which the numbers that it lacks are the strings "inf", "-inf" and "nan"."""
    return json.dumps(_plain(value), indent=2, allow_nan=False)


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(f"note: {note}", err=True)


@contextmanager
def prints_diverted() -> Iterator[None]:
    """Send what users' code prints to standard error, even from C or from a child process."""
    result = os.dup(_STDOUT)
    _point_stdout_at(_STDERR)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _point_stdout_at(result)
        os.close(result)
        # For their exit handlers, and for what the C library still holds in its buffer.
        atexit.register(_point_stdout_at, _STDERR)


def _point_stdout_at(descriptor: int) -> None:
    if sys.__stdout__:
        sys.__stdout__.flush()
    os.dup2(descriptor, _STDOUT)
