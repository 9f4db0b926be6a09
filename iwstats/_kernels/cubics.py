"""The innermost loop of one-dimensional sampling, written out in vector instructions.

The compiler would fetch each coefficient of each point apart. Loading a point's eight coefficients
as one vector, and transposing eight such vectors, takes half of the time.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

from iwstats._kernels.alias import pick
from iwstats._kernels.generator import Words
from iwstats.arrays import Floats

WIDTH = 8  # points at a time, and also the coefficients of a cell's two cubics
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_FUSABLE = ("contract",)


def evaluate_eight(
    table: Words, cubics: Floats, words: Words, t: Floats, first: Floats, second: Floats, start: int
) -> None:
    """For eight points, replace the word by the cell that it picks, and evaluate its cubics.

    This is what runs with the JIT off. Kernels get `_write_instructions`, which does the same.
    """
    for i in range(start, start + WIDTH):
        words[i] = pick(table, words[i])
        place = t[i]
        for out, c in ((first, cubics[words[i], :4]), (second, cubics[words[i], 4:])):
            out[i] = c[0] + place * (c[1] + place * (c[2] + place * c[3]))


@type_callable(evaluate_eight)  # type: ignore[untyped-decorator]
def _type(context: Any) -> Callable[..., Any]:
    return lambda table, cubics, words, t, first, second, start: types.void


@lower_builtin(evaluate_eight, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
def _write_instructions(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    *values, start = arguments
    table, cubics, words, t, first, second = (
        context.make_array(kind)(context, builder, value)
        for kind, value in zip(signature.args, values, strict=False)
    )
    integer = start.type
    mask = builder.sub(table.nitems, integer(1))

    def vector_at(array: Any, index: Any) -> Any:
        return builder.bitcast(builder.gep(array.data, [index]), _VECTOR.as_pointer())

    rows = []
    for lane in range(WIDTH):
        place = builder.gep(words.data, [builder.add(start, integer(lane))])
        word = builder.load(place)
        entry = builder.load(builder.gep(table.data, [builder.and_(word, mask)]))
        least = builder.select(builder.icmp_unsigned("<", word, entry), word, entry)
        cell = builder.and_(least, mask)
        builder.store(cell, place)
        rows.append(builder.load(vector_at(cubics, builder.mul(cell, integer(WIDTH))), align=8))

    columns = _transposed(builder, rows)
    position = builder.load(vector_at(t, start), align=8)
    for out, coefficients in ((first, columns[:4]), (second, columns[4:])):
        value = coefficients.pop()
        while coefficients:
            product = builder.fmul(value, position, flags=_FUSABLE)
            value = builder.fadd(product, coefficients.pop(), flags=_FUSABLE)
        builder.store(value, vector_at(out, start), align=8)


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Swap blocks of one, two and four across the diagonal, which is quick at any vector width."""
    rows, indices = list(rows), ir.VectorType(ir.IntType(32), WIDTH)
    for size in (1, 2, 4):
        # A shuffle numbers the second row's entries from WIDTH on.
        upper = [WIDTH + j - size if j & size else j for j in range(WIDTH)]
        lower = [j + size for j in upper]
        for i in range(WIDTH):
            if not i & size:
                pair = rows[i], rows[i + size]
                rows[i] = builder.shuffle_vector(*pair, indices(upper))
                rows[i + size] = builder.shuffle_vector(*pair, indices(lower))
    return rows
