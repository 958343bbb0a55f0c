"""The task of a plain Python: saving arrays as HDF5 files.

It runs in a child process because h5py does not load inside a Blender that links another HDF5, as Debian's does,
and because h5py holds Python's lock while it compresses.
"""

import os
from pathlib import Path
from typing import Any

import h5py

from ....process.parent import Parent


def save_files(parent: Parent) -> None:
    parent.answer_orders(_save)


def _save(path: Path, arrays: dict[str, Any], links: dict[str, str]) -> str | None:
    """Returns any error's text."""
    try:
        with h5py.File(path, "w", locking=False) as file:
            for key, value in arrays.items():
                file.create_dataset(key, data=value, track_times=False, **_packing(value))
            for alias, key in links.items():
                file[alias] = file[key]
    except (OSError, RuntimeError) as error:
        number = getattr(error, "errno", None)
        return os.strerror(number) if number else str(error)
    return None


def _packing(array: Any) -> dict[str, Any]:
    if array.size <= 255 or array.ndim < 2:
        return {}
    height, width = array.shape[:2]
    # Narrow strips of one channel put the row above within the compressor's easy reach.
    chunks = (height, min(width, 32), 1) if array.ndim == 3 else (min(height, 128), width)
    return {"chunks": chunks, "compression": "gzip", "compression_opts": 1, "shuffle": array.dtype.kind == "f"}
