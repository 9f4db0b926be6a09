"""Importing users' code past every cache, and keeping the modules of two folders apart."""

import functools
import importlib
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import machinery
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

_LIBRARIES = (Path(os.__file__).parent, Path(__file__).parent.parent)


class SourceLoader(machinery.SourceFileLoader):
    """Ignores bytecode, which hides an edit that keeps a file's size within one second."""

    def path_stats(self, path: str) -> NoReturn:
        raise OSError  # the documented way to say that bytecode cannot be used


def _finder(entry: str) -> Any:
    """A path hook that leaves out the installed libraries, which nobody is editing."""
    folder = Path(entry)
    is_package_folder = {"site-packages", "dist-packages"} & set(folder.parts)
    if is_package_folder or any(map(folder.is_relative_to, _LIBRARIES)):
        raise ImportError
    compiled = (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES)
    return machinery.FileFinder.path_hook(compiled, (SourceLoader, [".py"]))(entry)


class Neighbours:
    """Shows the modules of one set of folders at a time, as two sets may use the same names."""

    def __init__(self) -> None:
        self._folders: tuple[str, ...] = ()
        self._hidden: dict[tuple[str, ...], tuple[list[str], dict[str, ModuleType]]] = {}
        self._path, self._shared = list(sys.path), set(sys.modules)
        self._turn = threading.RLock()

    def switch(self, folders: tuple[str, ...]) -> None:
        if folders == self._folders:
            return
        new = sys.modules.keys() - self._shared
        own = {name for name in new if "." not in name and self._is_own(name)}
        modules = {name: sys.modules.pop(name) for name in new if name.partition(".")[0] in own}
        self._hidden[self._folders] = list(sys.path), modules
        self._folders, self._shared = folders, set(sys.modules)
        sys.path[:], modules = self._hidden.get(folders, ([*folders, *self._path], {}))
        sys.modules.update(modules)

    def _is_own(self, name: str) -> bool:
        is_source = isinstance(getattr(sys.modules[name], "__loader__", None), SourceLoader)
        return is_source or machinery.PathFinder.find_spec(name, self._folders) is not None

    def bind(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Tie a function to the modules now shown, which it may import only when it is called."""
        folders = self._folders

        @functools.wraps(function, updated=())
        def call(*arguments: Any, **options: Any) -> Any:
            with self._turn:
                self.switch(folders)
                return function(*arguments, **options)

        return call


@contextmanager
def fresh_imports() -> Iterator[Neighbours]:
    """Within this, users' modules are read from their source. Afterwards they are forgotten."""
    # Our own kernels settle on their cache as this module loads, so it has to come first.
    importlib.import_module("iwstats._kernels.jit")
    from numba import config

    neighbours, usual_cache = Neighbours(), config.CACHE_DIR
    sys.path_hooks.insert(0, _finder)
    sys.path_importer_cache.clear()
    try:
        # numba's cache misses a change to a callee in another file, so it gets an empty one.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as config.CACHE_DIR:
            yield neighbours
    finally:
        config.CACHE_DIR = usual_cache
        neighbours.switch(())
        sys.path_hooks.remove(_finder)
        sys.path_importer_cache.clear()
