"""Finding the input files below a folder."""

import os
from pathlib import Path

from ..core.errors import InputError

MAX_FILES = 300_000


def files_below(folder: Path) -> list[Path]:
    """In a fixed order, through links, and without hidden files such as those that macOS leaves in archives."""
    found, visited = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        found += [Path(parent, name) for name in names if not name.startswith(".")]
        if len(found) > MAX_FILES:
            raise InputError(f"{folder} holds more than {MAX_FILES:,} files. Name a folder with only what is needed.")
    return sorted(found, key=Path.as_posix)
