"""Writing files so that a reader, or a run that was killed, never meets half of one."""

import hashlib
import json
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..core.errors import PartSynthError

HALF_WRITTEN = re.compile(r"\..+\.[0-9a-f]{8}\.part")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path beside `path`, which takes its place on success.

    Its name is new each time, because a worker that a cluster has given up may still be writing the same file.
    """
    temporary = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        os.replace(temporary, path)
    except OSError as error:
        raise PartSynthError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, data: Any, indent: int | None = None) -> None:
    """ASCII only: many readers, pycocotools among them, open JSON in the system's encoding."""
    write_text(path, json.dumps(data, indent=indent, allow_nan=False) + "\n")


def write_json_list(path: Path, items: Iterable[Any]) -> None:
    """One item at a time, so a long list takes no memory."""
    with replacing(path) as temporary, temporary.open("w", encoding="ascii", newline="\n") as file:
        file.write("[")
        file.writelines(", " * bool(index) + json.dumps(item) for index, item in enumerate(items))
        file.write("]\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def link(existing: Path, path: Path) -> None:
    with replacing(path) as temporary:
        try:
            os.link(existing, temporary)
        except OSError:  # FAT and some network drives have no hard links
            shutil.copyfile(existing, temporary)


def file_hash(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def names_in(folder: Path) -> set[str]:
    """On a network drive, a listing is fresher than the answer to whether one file exists."""
    try:
        return set(os.listdir(folder))
    except FileNotFoundError:
        return set()
