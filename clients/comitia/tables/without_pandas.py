"""Sparing the import of pandas, which takes longer than reading a small file.

Only Comitia's own programs call this. The library leaves a caller's imports alone.
"""

import sys


class _NoPandas:
    """An import finder. `sys.modules["pandas"] = None` would not stop pyarrow's compiled import."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def spare_pandas() -> None:
    """pyarrow would import pandas, if installed, only to see whether its first list is a Series.

    It looks only once, so pandas is hidden for that one look.
    """
    import pyarrow as pa

    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([0]).to_numpy()
    finally:
        sys.meta_path.remove(finder)
