"""Strict JSON, plain tables and files that are written whole or not at all."""

import dataclasses
import json
import math
from collections.abc import Mapping
from typing import Any

from iwstats.files import write_whole
from iwstats.text_tables import table

__all__ = ["table", "to_json", "write_whole"]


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
