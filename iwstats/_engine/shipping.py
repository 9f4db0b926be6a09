"""Sending a job to other processes, with its user's code as that stands in this one.

Pickle names a module's functions, and a worker then runs whatever it imported earlier, or fails to
import them. So all code but the installed libraries travels by value.
"""

import functools
import io
import site
import sys
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import numba.cloudpickle

# cloudpickle's list of the modules that go by value is global.
_REGISTRY_LOCK = threading.RLock()
_PACKAGE_FOLDERS = ("site-packages", "dist-packages")
_LIBRARY_FOLDERS = (
    Path(sysconfig.get_path("stdlib")),
    Path(__file__).parents[1],
    *map(Path, site.getsitepackages()),
)


def pack(job: Any) -> bytes:
    """The job, with the code that it uses from its user's modules."""
    file = io.BytesIO()
    # Jitted functions are pickled by numba's own copy of cloudpickle.
    with _REGISTRY_LOCK, _by_value(cloudpickle), _by_value(numba.cloudpickle):
        _Pickler(file).dump(job)
    return file.getvalue()


@functools.lru_cache(maxsize=1)
def unpack(packed: bytes) -> Any:
    """The job. A worker keeps the last one, so that numba compiles its estimator only once."""
    return cloudpickle.loads(packed)


@contextmanager
def _by_value(library: Any) -> Iterator[None]:
    already = library.cloudpickle.list_registry_pickle_by_value()
    modules = [
        module
        for name, module in sys.modules.copy().items()
        if _is_users(module) and module.__name__ == name and name not in already
    ]
    for module in modules:
        library.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            library.unregister_pickle_by_value(module)


def _is_users(module: Any) -> bool:
    # Through __dict__, because asking a lazy module for an attribute would import it.
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    return isinstance(file, str) and _is_users_file(file)


@functools.cache
def _is_users_file(file: str) -> bool:
    path = Path(file)
    if path.suffix != ".py" or any(folder in path.parts for folder in _PACKAGE_FOLDERS):
        return False
    return not any(map(path.is_relative_to, _LIBRARY_FOLDERS))


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """Sends a function under `functools.cache` by value too, which cloudpickle does not."""
        is_cached = isinstance(value, functools._lru_cache_wrapper)
        if is_cached and _is_users(sys.modules.get(value.__module__)):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
