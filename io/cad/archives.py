"""Unpacking compressed STEP files."""

import gzip
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from typing import IO

from ...core.errors import InputError
from ...core.suffixes import IGES_SUFFIXES, STEP_SUFFIXES
from ..discovery import MAX_FILES
from . import limits

_CHUNK_BYTES = 1 << 20


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError) as error:
        raise InputError(f"{path} is damaged, cut short or not compressed ({error}).") from None
    except RuntimeError as error:  # a password, or a rare method
        raise InputError(f"{path} cannot be unpacked ({error}). Unpack it yourself.") from None


def cad_members(path: Path) -> list[zipfile.ZipInfo]:
    """The STEP and IGES files in a zip archive, or its only file. Empty for any other kind of file."""
    if not zipfile.is_zipfile(path):
        return []
    with _opening(path), zipfile.ZipFile(path) as archive:
        files = [m for m in archive.infolist() if not m.is_dir() and not _steps(m)[-1].startswith(".")]
    members = [member for member in files if member.filename.lower().endswith(STEP_SUFFIXES + IGES_SUFFIXES)]
    if not (members := members or (files if len(files) == 1 else [])):
        raise InputError(f"{path} holds no STEP or IGES file. Unpack it, and name the file or folder with the parts.")
    if len(members) > MAX_FILES:
        raise InputError(f"{path} holds more than {MAX_FILES:,} files.")
    limits.check_unpacked(path, sum(member.file_size for member in members))
    return members


def unpack(path: Path, folder: Path) -> list[Path]:
    """A .stpZ is a zip archive from some exporters, and gzip from others."""
    with _opening(path):
        if not (members := cad_members(path)):
            with gzip.open(path) as packed:
                return [_copied(packed, folder / path.stem, path)]
        with zipfile.ZipFile(path) as archive:
            return [_copied(archive.open(member), folder.joinpath(*_steps(member)), path) for member in members]


def _steps(member: zipfile.ZipInfo) -> list[str]:
    """Its path, less whatever could lead out of a folder."""
    steps = PurePosixPath(member.filename.replace("\\", "/").replace(":", "_").lstrip("/")).parts
    return [step for step in steps if step.strip(". ")] or ["."]


def _copied(packed: IO[bytes] | BufferedIOBase, target: Path, archive: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    with packed, target.open("wb") as file:
        while chunk := packed.read(_CHUNK_BYTES):
            limits.check_unpacked(archive, file.tell() + len(chunk))
            file.write(chunk)
    return target
