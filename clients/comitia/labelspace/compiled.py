"""How every kernel is compiled: at import, cached on disk, and free of the GIL."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

LANES = 8


def kernel(*signatures: str) -> Callable[[Kernel], Kernel]:
    """Compile for these argument lists alone, so that no request ever waits for the compiler.

    `u8:2` is a contiguous matrix of uint8 that the kernel reads, `f32:1!` a vector that it writes,
    `f32:2~` a matrix with any strides, and `i64` a scalar. `codes` stands for both widths of a code
    matrix.
    """
    widths = [s.replace("codes", w) for s in signatures for w in ("u8:2", "u16:2")]
    parsed = [tuple(map(_argument, signature.split())) for signature in dict.fromkeys(widths)]

    def compile(function: Kernel) -> Kernel:
        try:
            return cast("Kernel", numba.njit(parsed, nogil=True, cache=True)(function))
        except Exception:  # The cache is read-only, full or damaged. Any other fault recurs.
            return cast("Kernel", numba.njit(parsed, nogil=True)(function))

    return compile


def _argument(text: str) -> Any:
    scalar, _, dimensions = text.partition(":")
    element = getattr(types, {"u": "uint", "i": "int", "f": "float"}[scalar[0]] + scalar[1:])
    if not dimensions:
        return element
    layout: Literal["A", "C"] = "A" if dimensions.endswith("~") else "C"
    return types.Array(element, int(dimensions[0]), layout, readonly=not dimensions.endswith("!"))


def _add_lanes(_context: Any, target: Any, at: Any, source: Any, starts: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.FloatType(), LANES)

        def address(argument: int, offset: Any) -> Any:
            array = context.make_array(signature.args[argument])
            data = array(context, builder, arguments[argument]).data
            return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())

        sums = builder.load(address(0, arguments[1]), align=4)
        for start in cgutils.unpack_tuple(builder, arguments[3]):
            sums = builder.fadd(sums, builder.load(address(2, start), align=4))
        builder.store(sums, address(0, arguments[1]), align=4)
        return context.get_dummy_value()

    return types.void(target, at, source, starts), emit


add_lanes = cast("Callable[[Any, Any, Any, Any], None]", intrinsic(_add_lanes))
"""In a kernel, `target.flat[at:][:LANES] += source.flat[start:][:LANES]` for each of `starts`.

Each is one instruction: numba does not vectorise a loop this short by itself.
"""
