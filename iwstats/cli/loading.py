"""Loading the estimators that a command names, as their source stands at this moment."""

import atexit
import functools
import importlib
import importlib.util
import os
import sys
import tempfile
import traceback
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

OURS = (
    "weighted",
    "unweighted",
    "self_normalized",
    "truncated",
    "control_variate",
    "pareto_smoothed",
)
Function = Callable[..., Any]


@contextmanager
def loaded(*names: str) -> Iterator[list[Function]]:
    """The named estimators. Meanwhile, whatever is printed goes to standard error.

    Two of them must be called from one thread, because they take turns at `sys.modules`.
    """
    with ExitStack() as stack:
        stack.enter_context(_stdout_diverted())
        stack.enter_context(_without_caches())
        imports = _Imports()
        stack.callback(imports.switch, ())
        pairs = [_load(name, imports) for name in names]
        is_mixed = len({folders for _, folders in pairs if folders}) > 1
        try:
            yield [imports.bound(*pair) if is_mixed else pair[0] for pair in pairs]
        except SystemExit as error:
            raise ValueError(f"the estimator called exit({error.code!r})") from None


class _Imports:
    """Keeps apart the modules of different folders, which may well have the same names."""

    def __init__(self) -> None:
        self.folders: tuple[str, ...] = ()
        self.before: set[str] = set()
        self.hidden: dict[tuple[str, ...], dict[str, ModuleType]] = {}

    def switch(self, folders: tuple[str, ...]) -> None:
        if folders == self.folders:
            return
        new = sys.modules.keys() - self.before
        local = {name for name in new if "." not in name and self._is_local(name)}
        names = [name for name in new if name.partition(".")[0] in local]
        self.hidden[self.folders] = {name: sys.modules.pop(name) for name in names}
        sys.path[:] = [*folders, *(entry for entry in sys.path if entry not in self.folders)]
        self.folders, self.before = folders, set(sys.modules)
        sys.modules.update(self.hidden.get(folders, {}))

    def _is_local(self, name: str) -> bool:
        return bool(self.folders and PathFinder.find_spec(name, self.folders))

    def bound(self, function: Function, folders: tuple[str, ...]) -> Function:
        """The function among its own modules, for it may import them only when it is called."""

        @functools.wraps(function, updated=())
        def call(*arguments: Any, **options: Any) -> Any:
            self.switch(folders)
            return function(*arguments, **options)

        return call


def _load(name: str, imports: _Imports) -> tuple[Function, tuple[str, ...]]:
    """The function, and the folders in which its imports are looked for."""
    if name in OURS:
        return getattr(importlib.import_module("iwstats.estimators"), name), ()
    # The last colon, because a Windows path has one too.
    place, _, attribute = name.rpartition(":")
    if not place or not all(map(str.isidentifier, attribute.split("."))):
        raise ValueError(
            f"{name!r} names no estimator: write file.py:function, package.module:function, "
            f"or one of {', '.join(OURS)}"
        )
    path, folders = None, [Path.cwd()]
    if place.lower().endswith(".py") or os.path.dirname(place):
        path = Path(place).expanduser().resolve()
        if not path.is_file():
            raise ValueError(f"there is no file {place}")
        folders = [path.parent, *(top.parent for top in _packages(path)[-1:]), *folders]
    imports.switch(tuple(dict.fromkeys(map(str, folders))))
    try:
        found: Any = _run_file(path) if path else importlib.import_module(place)
    except (Exception, SystemExit) as error:
        raise ValueError(f"cannot import {place}: {_describe(error)}") from None
    for part in attribute.split("."):
        found = getattr(found, part, None)
    if not callable(found):
        raise ValueError(f"{place} has no function {attribute}")
    return found, imports.folders


def _packages(path: Path) -> list[Path]:
    """The packages around a file, from the inside out."""
    is_package = (path.parent / "__init__.py").is_file() and path.parent.name
    return [path.parent, *_packages(path.parent)] if is_package else []


def _run_file(path: Path) -> ModuleType:
    """Run it inside a package of its own, so that its name clashes with no other."""
    top = [path.parent, *_packages(path)][-1]
    root = ModuleType(f"_iwstats_{uuid.uuid4().hex}")
    root.__path__ = [str(top)]
    parts = [root.__name__, *path.parent.relative_to(top).parts, path.stem.replace(".", "_")]
    name = ".".join(parts)
    loader = _FreshLoader(name, str(path))
    spec = importlib.util.spec_from_loader(name, loader)
    assert spec is not None
    module = importlib.util.module_from_spec(spec)
    sys.modules.update({root.__name__: root, name: module})
    loader.exec_module(module)
    return module


def _describe(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [f" ({Path(f.filename).name}, line {f.lineno})" for f in frames if f.name == "<module>"]
    where = "" if isinstance(error, SyntaxError) else "".join(lines[-1:])
    return f"{type(error).__name__}: {error}{where}"


class _FreshLoader(SourceFileLoader):
    """Ignores bytecode, which hides an edit that keeps a file's size within one second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _FreshFinder:
    """Gives that loader to all source but the installed packages, which nobody is editing."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and spec.origin and type(spec.loader) is SourceFileLoader:
            origin = Path(spec.origin)
            is_standard = origin.is_relative_to(Path(os.__file__).parent)
            if not is_standard and not {"site-packages", "dist-packages"} & set(origin.parts):
                spec.loader = _FreshLoader(name, spec.origin)
        return spec


@contextmanager
def _without_caches() -> Iterator[None]:
    # Our own kernels settle on their cache as this module loads, so it has to come first.
    importlib.import_module("iwstats._kernels.jit")
    import numba

    finder, theirs = _FreshFinder(), numba.config.CACHE_DIR
    importlib.invalidate_caches()
    # numba's cache misses a change to a callee in another file, so it gets an empty one.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as numba.config.CACHE_DIR:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)
        try:
            yield
        finally:
            sys.meta_path.remove(finder)
            numba.config.CACHE_DIR = theirs


@contextmanager
def _stdout_diverted() -> Iterator[None]:
    """The descriptor too, for what compiled code and child processes print."""
    saved = os.dup(1)
    _divert_descriptor()
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _divert_descriptor()
        os.dup2(saved, 1)
        os.close(saved)
        # For exit handlers, and for what the C library still holds in its buffer.
        atexit.register(_divert_descriptor)


def _divert_descriptor() -> None:
    if sys.__stdout__:
        sys.__stdout__.flush()
    os.dup2(2, 1)
