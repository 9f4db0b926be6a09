"""Loading the estimators that a command names, as their source stands at this moment."""

import importlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from types import ModuleType
from typing import Any

from iwstats.cli.imports import SourceLoader, fresh_imports
from iwstats.cli.output import prints_diverted

Function = Callable[..., Any]


@contextmanager
def loaded(*names: str) -> Iterator[list[Function]]:
    """The named estimators. Meanwhile, whatever is printed goes to standard error."""
    # Imported here, so that the command line starts without numba.
    from iwstats.estimators.table import OURS

    with prints_diverted(), fresh_imports() as neighbours:
        folders = {name: _folders(name) for name in names if name not in OURS}
        take_turns = len(set(folders.values())) > 1
        functions = {name: record.function for name, record in OURS.items()}
        for name, own in folders.items():
            neighbours.switch(own)
            functions[name] = neighbours.bind(_load(name)) if take_turns else _load(name)
        try:
            yield [functions[name] for name in names]
        except SystemExit as error:
            raise ValueError(f"the estimator called exit({error.code!r})") from None


def _file(name: str) -> Path | None:
    """The file in an estimator's name, or None if it names a module."""
    from iwstats.estimators.table import OURS

    # The last colon, because a Windows path has one too.
    place, _, attribute = name.rpartition(":")
    if not place or not all(map(str.isidentifier, attribute.split("."))):
        raise ValueError(
            f"{name!r} names no estimator: write file.py:function, package.module:function, "
            f"or one of {', '.join(OURS)}"
        )
    if not place.lower().endswith(".py") and not os.path.dirname(place):
        return None
    path = Path(place).expanduser().resolve()
    if not path.is_file():
        raise ValueError(f"there is no file {place}")
    return path


def _packages(file: Path) -> list[Path]:
    """The packages around a file, from the outside in."""
    inside_out = takewhile(lambda folder: (folder / "__init__.py").is_file(), file.parents)
    return list(inside_out)[::-1]


def _folders(name: str) -> tuple[str, ...]:
    """Where an estimator's imports are looked for first."""
    folders = [Path.cwd()]
    if file := _file(name):
        outermost = [*_packages(file), file][0]
        folders = [outermost.parent, file.parent, *folders]
    return tuple(dict.fromkeys(map(str, folders)))


def _load(name: str) -> Function:
    place, _, attribute = name.rpartition(":")
    file = _file(name)
    try:
        found: object = _run(file) if file else importlib.import_module(place)
    except (Exception, SystemExit) as error:
        raise ValueError(f"cannot import {place}: {_describe(error)}") from None
    for part in attribute.split("."):
        found = getattr(found, part, None)
    if not callable(found):
        raise ValueError(f"{place} has no function {attribute}")
    return found


def _run(file: Path) -> ModuleType:
    """Run a file inside its packages, under a name that hides no other module."""
    packages = [folder.name for folder in _packages(file)]
    name = ".".join([*packages, f"_iwstats_{file.stem.replace('.', '_')}"])
    loader = SourceLoader(name, str(file))
    spec = importlib.util.spec_from_loader(name, loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def _describe(error: BaseException) -> str:
    """The error, and the line of the user's module that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    in_modules = [frame for frame in frames if frame.name == "<module>"]
    if isinstance(error, SyntaxError) or not in_modules:
        return f"{type(error).__name__}: {error}"
    last = in_modules[-1]
    return f"{type(error).__name__}: {error} ({Path(last.filename).name}, line {last.lineno})"
