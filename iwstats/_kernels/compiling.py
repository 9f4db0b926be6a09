"""numba's compiler, less the work that our kernels do not need.

These shortcuts rest on names that are private to numba, so `jit.py` imports them only under a
release that they were tested on. They subclass and never patch, so they reach no other function.
"""

import functools
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

# They serve `with`, closures, array expressions and numba's own inlining, which no kernel uses.
_NEEDLESS_PASSES = {
    "with_lifting",
    "inline_closure_likes",
    "make_function_op_code_to_jit_function",
    "inline_inlinables",
    "inline_overloads",
    "nopython_rewrites",
}


class Lean(compiler.Compiler):  # type: ignore[misc]
    """Compiles a kernel."""

    def define_pipelines(self) -> list[Any]:
        (manager,) = super().define_pipelines()
        manager.passes = [step for step in manager.passes if step[0].name() not in _NEEDLESS_PASSES]
        manager.finalize()
        return [manager]


class Linking(Lean):
    """Compiles a kernel whose work is all done by others, which are optimised already."""

    def define_pipelines(self) -> list[Any]:
        self.state.library = _Unoptimized(self.state.targetctx.codegen(), "linking")
        self.state.library.enable_object_caching()
        return super().define_pipelines()


class _Unoptimized(JITCodeLibrary):  # type: ignore[misc]
    """LLVM code that is simplified, but neither inlined nor vectorised."""

    def _optimize_final_module(self) -> None:
        pass


class _Part(_Unoptimized):
    """Such code that is not turned into machine code either."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


def register_part(function: Callable[..., Any], **options: Any) -> None:
    """Let kernels call the function, and compile it only within them. To Python it stays as it is.

    numba would optimise it and turn it into machine code, and then do both again in each caller.
    """

    @functools.cache
    def translated(arguments: tuple[Any, ...]) -> Any:
        flags = compiler.Flags()
        cpu_target.options.parse_as_flags(flags, options | {"no_cpython_wrapper": True})
        flags.no_compile = True
        typing, target = cpu_target.typing_context, cpu_target.target_context
        library = _Part(target.codegen(), function.__name__)
        return Lean(typing, target, library, arguments, None, flags, {}).compile_extra(function)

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
