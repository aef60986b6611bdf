"""How every kernel is compiled: at import, cached on disk, and free of the GIL."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba import types

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def kernel(*signatures: str) -> Callable[[Kernel], Kernel]:
    """Compile for these argument lists alone, so that no request ever waits for the compiler.

    `u8:2` is a contiguous matrix of uint8 that the kernel reads, `f32:1!` a vector that it writes,
    and `i64` a scalar. `codes` stands for both widths of a code matrix.
    """
    widths = [s.replace("codes", w) for s in signatures for w in ("u8:2", "u16:2")]
    parsed = [tuple(map(_argument, signature.split())) for signature in dict.fromkeys(widths)]
    return cast("Callable[[Kernel], Kernel]", numba.njit(parsed, nogil=True, cache=True))


def _argument(text: str) -> Any:
    scalar, _, dimensions = text.partition(":")
    element = getattr(types, {"u": "uint", "i": "int", "f": "float"}[scalar[0]] + scalar[1:])
    if not dimensions:
        return element
    return types.Array(element, int(dimensions[0]), "C", readonly=not dimensions.endswith("!"))
