"""Arrays as a request body that is streamed, and can be sent again."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace.arrays import code_type
from comitia.labelspace.blocks import row_blocks
from comitia.tables.formats.npy import npy_header

CHUNK_BYTES = 2**20


class ArrayBody:
    """The bytes of some arrays in row order, in blocks, so that no array is copied whole."""

    def __init__(self, *arrays: NDArray[Any]) -> None:
        self._parts = [(array, array.dtype) for array in arrays]

    @classmethod
    def npy(cls, codes: NDArray[Any]) -> Self:
        """A `.npy` file of the codes, in the narrowest integer type that holds them."""
        dtype = codes.dtype if codes.itemsize == 1 else code_type(int(codes.max(initial=0)) + 1)
        body = cls(np.frombuffer(npy_header(codes.shape, dtype), np.uint8))
        body._parts.append((codes, dtype))
        return body

    def __len__(self) -> int:
        return sum(array.size * dtype.itemsize for array, dtype in self._parts)

    def __iter__(self) -> Iterator[bytes]:
        for array, dtype in self._parts:
            for rows in row_blocks(len(array), array[:1].nbytes, block_work=CHUNK_BYTES):
                block = array[rows]
                if block.dtype.kind == "i" and block.dtype != dtype and block.min() < -1:
                    # In a narrower type, a large negative number could wrap round to a label.
                    block = np.maximum(block, -1)
                yield block.astype(dtype, copy=False).tobytes()
