"""The files that a mesh file names: materials, textures, buffers and other meshes."""

import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from ...core.errors import InputError
from ...core.geometry.transforms import Array
from ..files import names_in
from ..images import load_map
from .model import MAX_BYTES

_TEXTURE_SIDE_PX = 4096
_LFS = b"version https://git-lfs"


def check_file(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 30} GiB for a mesh. Simplify it.")
    with path.open("rb") as file:
        if file.read(len(_LFS)) == _LFS:
            raise InputError(f"{path} is only Git LFS's pointer to a file. Get the file with: git lfs pull")


class Companions:
    """Finds them, in or below `roots` only, and keeps account. `notes` go on from the mesh file's name."""

    def __init__(self, path: Path, root: Path | None = None) -> None:
        self._path = path
        self.roots = {path.parent.resolve().parent, *([root.resolve()] if root else [])}
        self._pixels: dict[Path | bytes, Array | None] = {}
        self.found: dict[Path, None] = {}
        self.notes: dict[str, None] = {}

    def note(self, text: str) -> None:
        self.notes[text] = None

    def add(self, path: Path) -> Path:
        check_file(path)
        self.found[path] = None
        return path

    def locate(self, name: str, folder: Path | None = None) -> Path | None:
        """Exporters write their machine's paths, so ever shorter ends of one are tried, in any letter case."""
        folder, written = folder or self._path.parent, name.strip().strip('"').replace("\\", "/")
        usual = [folder, folder / "textures", folder / "../textures", folder / f"{self._path.stem}.fbm"]
        for spelling in dict.fromkeys([written, unquote(written.removeprefix("file://"))]):
            steps = [step for step in spelling.split("/") if step]
            ends = [steps[start:] for start in range(len(steps))][-20:]
            # A path that starts with two slashes would be looked up on the network on Windows.
            exact = [] if spelling.startswith("//") else [folder / spelling]
            for path in (*exact, *(_in_any_case(base, end) for base in usual for end in ends)):
                with suppress(OSError, ValueError):
                    if path.is_file() and any(map(path.resolve().is_relative_to, self.roots)):
                        return path
        return None

    def optional(self, name: str, folder: Path | None = None) -> Path | None:
        if path := self.locate(name, folder):
            return self.add(path)
        self.note(f"refers to {name.strip()}, which is missing near it, so it has no colours from there.")
        return None

    def picture(self, name: str, folder: Path | None = None) -> Array | None:
        path = self.optional(name, folder)
        return self.pixels(path, name) if path else None

    def pixels(self, content: Path | bytes, name: str) -> Array | None:
        """RGBA bytes, decoded once however many materials use them."""
        if content not in self._pixels:
            if (picture := load_map(content, "RGBA")) is None:
                self.note(f"has a texture that cannot be read ({name}), so it has no colours from there.")
            channels = picture.split() if picture else ()  # scaled together, colours would be lost where alpha is 0
            for channel in channels:
                channel.thumbnail((_TEXTURE_SIDE_PX, _TEXTURE_SIDE_PX))
            self._pixels[content] = np.dstack(channels) if channels else None
        return self._pixels[content]


def _in_any_case(folder: Path, steps: list[str]) -> Path:
    for step in steps:
        if not os.path.exists(folder / step):
            with suppress(OSError):
                step = min((name for name in names_in(folder) if name.casefold() == step.casefold()), default=step)
        folder /= step
    return folder
