"""Arrays as a request body that is streamed, and can be sent again."""

import io
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

CHUNK_BYTES = 2**20


class ArrayBody:
    """The arrays' bytes in row order, a block at a time: no array is ever copied whole."""

    def __init__(self, *arrays: NDArray[Any]) -> None:
        self._arrays = arrays

    @classmethod
    def npy(cls, matrix: NDArray[Any]) -> Self:
        header = io.BytesIO()
        layout = {"descr": matrix.dtype.str, "fortran_order": False, "shape": matrix.shape}
        np.lib.format.write_array_header_1_0(header, layout)
        return cls(np.frombuffer(header.getvalue(), np.uint8), matrix)

    def __len__(self) -> int:
        return sum(array.nbytes for array in self._arrays)

    def __iter__(self) -> Iterator[bytes]:
        for array in self._arrays:
            step = max(1, CHUNK_BYTES // max(1, array[:1].nbytes))
            for start in range(0, len(array), step):
                yield array[start : start + step].tobytes()
