"""Short arrays on a kernel's stack.

They need neither numba's runtime nor an argument, and the compiler knows that they overlap no
other array, so it vectorises their loops without a test for that.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray

TILE = 256  # numbers in each. Several such arrays stay in the first-level cache.
_CACHE_LINE = 64  # bytes


def scratch(kind: type) -> NDArray[Any]:
    """An array of TILE numbers of this type. It ends with the function that asks for it."""
    return np.empty(TILE, kind)


@type_callable(scratch)  # type: ignore[untyped-decorator]
def _type(context: Any) -> Callable[[Any], Any]:
    return lambda kind: types.Array(kind.dtype, 1, "C")


@lower_builtin(scratch, types.NumberClass)  # type: ignore[untyped-decorator]
def _allocate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    number = context.get_data_type(signature.return_type.dtype)
    size = context.get_abi_sizeof(number)
    data = cgutils.alloca_once(builder, number, size=TILE)
    data.align = _CACHE_LINE
    array = context.make_array(signature.return_type)(context, builder)
    shape, strides = ([cgutils.intp_t(each)] for each in (TILE, size))
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None
    )
    return array._getvalue()
