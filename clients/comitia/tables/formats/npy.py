"""NumPy's `.npy`: the header is checked against the bytes that follow it, which are not copied."""

import io
import math
import sys
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from comitia.labelspace.process_settings import ignoring_warnings
from comitia.protocol.errors import InvalidInput

_HEADERS = {(1, 0): npy.read_array_header_1_0, (2, 0): npy.read_array_header_2_0}
_LONGEST_HEADER = 4096


def read_npy(data: NDArray[np.uint8]) -> NDArray[Any]:
    """A view of `data`, which is usually a memory map."""
    start = io.BytesIO(data[:_LONGEST_HEADER].tobytes())
    try:
        with ignoring_warnings():
            shape, fortran, dtype = _HEADERS[npy.read_magic(start)](start)
    # The header is a Python literal, so it can fail in every way that Python's parser can.
    except Exception:
        raise _bad("has no readable header") from None
    if dtype.kind not in "biufUS" or not dtype.itemsize:
        raise _bad("holds objects, records or dates rather than numbers or text")
    if not 1 <= len(shape) <= 2:
        raise _bad(f"has {len(shape)} dimensions")
    if min(shape) < 1 or any(isinstance(size, bool) for size in shape):
        raise _bad("has no rows or no columns")
    body = data[start.tell() :]
    if math.prod(shape) * dtype.itemsize != len(body):
        raise _bad(f"has {len(body):,} bytes of data, which is not what its header claims")
    if dtype.kind == "U" and body.view(f"{dtype.byteorder}u4").max() > sys.maxunicode:
        raise _bad("holds text that is not Unicode")
    return body.view(dtype).reshape(shape, order="F" if fortran else "C")


def npy_header(shape: tuple[int, ...], dtype: np.dtype[Any]) -> bytes:
    """What precedes the bytes of an array that is written in row order."""
    header = io.BytesIO()
    npy.write_array_header_1_0(header, {"descr": dtype.str, "fortran_order": False, "shape": shape})
    return header.getvalue()


def _bad(fault: str) -> InvalidInput:
    return InvalidInput(
        "bad_npy", f"The .npy file {fault}. Save one 2-D array with numpy.save, and send all of it."
    )
