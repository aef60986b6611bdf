"""Arrays as a request body that is streamed, and can be sent again."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from comitia.tables.formats.npy import npy_header
from comitia.tables.labels import code_type

CHUNK_BYTES = 2**20


class ArrayBody:
    """The arrays' bytes in row order, a block at a time: no array is ever copied whole."""

    def __init__(self, *arrays: NDArray[Any]) -> None:
        self._parts = [(array, array.dtype) for array in arrays]

    @classmethod
    def npy(cls, codes: NDArray[Any]) -> Self:
        """Codes in the narrowest type that holds them: NumPy's default would take eight bytes."""
        dtype = codes.dtype if codes.itemsize == 1 else code_type(int(codes.max(initial=0)) + 1)
        body = cls(np.frombuffer(npy_header(codes.shape, dtype), np.uint8))
        body._parts.append((codes, dtype))
        return body

    def __len__(self) -> int:
        return sum(array.size * dtype.itemsize for array, dtype in self._parts)

    def __iter__(self) -> Iterator[bytes]:
        for array, dtype in self._parts:
            step = max(1, CHUNK_BYTES // max(1, array[:1].nbytes))
            for start in range(0, len(array), step):
                block = array[start : start + step]
                if block.dtype.kind == "i" and block.dtype != dtype and block.min() < -1:
                    block = np.maximum(block, -1)  # Narrowed, it could wrap round to a label.
                yield block.astype(dtype, copy=False).tobytes()
