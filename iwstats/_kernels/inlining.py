"""Functions that are compiled only as parts of the kernels that call them.

numba would optimise each one and turn it into machine code, and then do both again within each
caller. Here that is left to the caller. If numba renames the two methods that skip the work,
compiling gets slower and nothing else changes.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

Function = TypeVar("Function", bound=Callable[..., Any])


class _Translation(JITCodeLibrary):  # type: ignore[misc]
    """A function's LLVM code, simplified but neither vectorised nor turned into machine code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def register(function: Function, **options: Any) -> Function:
    """Let kernels call the function. To Python it stays as it is."""

    @functools.cache
    def translated(arguments: tuple[Any, ...]) -> Any:
        flags = compiler.Flags()
        cpu_target.options.parse_as_flags(flags, options | {"no_cpython_wrapper": True})
        flags.no_compile = True
        typing, target = cpu_target.typing_context, cpu_target.target_context
        library = _Translation(target.codegen(), function.__name__)
        return compiler.compile_extra(typing, target, function, arguments, None, flags, {}, library)

    class Typing(AbstractTemplate):  # type: ignore[misc]
        key = staticmethod(function)

        def generic(self, arguments: tuple[Any, ...], keywords: Any) -> Any:
            return translated(arguments).signature

    infer_global(function, types.Function(Typing))

    @lower_builtin(function, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        callee = translated(signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, arguments)

    return function
