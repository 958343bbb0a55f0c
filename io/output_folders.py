"""Output folders, which never take the place of something else."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..core.errors import InputError
from .datasets.label_files import read_document
from .discovery import OUTPUT_MARKER

_LOCK = ".lock"


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A folder to fill, which appears under its name only when it is whole."""
    refuse_filled(folder)
    with _writing(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        inside = folder.is_dir()  # it may be a mount point, or the current folder
        scratch = tempfile.TemporaryDirectory(prefix=".partsynth-", dir=folder if inside else folder.parent)
    with scratch:
        (new := Path(scratch.name, "new")).mkdir()
        (new / OUTPUT_MARKER).touch()
        yield new
        for entry in sorted(new.iterdir()) if inside else [new]:
            entry.replace(folder / entry.name if inside else folder)


@contextmanager
def resumed_folder(folder: Path, record: str) -> Iterator[dict[str, Any] | None]:
    """Holds a folder that is new, or that has this JSON `record` from an earlier run, and gives the record."""
    if not (folder / record).is_file():
        refuse_filled(folder)
    elif not isinstance(earlier := read_document(folder / record), dict) or earlier.get("generator") != "partsynth":
        raise InputError(f"{folder / record} is not PartSynth's and was left as it is. Name another folder with -o.")
    lock = FileLock(folder / _LOCK, blocking=False)
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    try:
        yield read_document(folder / record) if (folder / record).is_file() else None
    finally:
        lock.release()


def refuse_filled(folder: Path) -> None:
    if folder.exists() and (folder.is_file() or any(entry.name[0] != "." for entry in folder.iterdir())):
        raise InputError(f"{folder} is not empty and was left as it is. Name another folder with -o.")


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except Timeout:
        raise InputError(f"Another PartSynth run is writing to {folder}. Wait for it, or name another.") from None
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror}. Name another folder with -o.") from None
