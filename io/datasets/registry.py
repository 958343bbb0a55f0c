"""The lists of formats: those that `generate` writes, and those that label sets are read from and converted to."""

from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Protocol

from ...core.errors import InputError
from ...recipe.settings import Recipe
from .format_writer import FormatWriter
from .formats import bop, coco, crops, hdf5, labelme, mot, tiles, voc, yolo
from .label_files import Guard
from .sets import ImageSet


class Format(Protocol):
    """A module with these four functions."""

    def is_named_by(self, path: Path) -> bool:
        """Is this a file of the format, or a folder in a layout that leaves no doubt?"""

    def lies_in(self, folder: Path) -> bool:
        """Are its files somewhere in a folder that no format has claimed outright?"""

    def read(self, path: Path, guard: Guard) -> dict[str, ImageSet]:
        """By the names that the files give their splits."""

    def write(self, out: Path, splits: Mapping[str, ImageSet]) -> None:
        """For pictures that lie in out/images/SPLIT. The splits share their classes and skeletons."""


WRITERS: Mapping[str, type[FormatWriter]] = {
    "hdf5": hdf5.Hdf5Writer,
    "coco": coco.CocoWriter,
    "yolo": yolo.YoloWriter,
    "crops": crops.CropWriter,
    "bop": bop.BopWriter,
    "mot": mot.MotWriter,
    "tiles": tiles.TileWriter,
}
FORMATS: Mapping[str, Format] = {"coco": coco, "labelme": labelme, "voc": voc, "yolo": yolo}


def writers_for(recipe: Recipe) -> list[type[FormatWriter]]:
    wanted = {*recipe.outputs, *["crops"] * recipe.files.crops, *["tiles"] * bool(recipe.files.tile_px)}
    return [writer for name, writer in WRITERS.items() if name in wanted]


def format_of(path: Path) -> Format | None:
    """Of a folder with several, the first in the list."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.suffix.lower() == ".zip" and path.is_file():
        raise InputError(f"{path} is an archive. Unpack it, and name its folder.")
    named = next((one for one in FORMATS.values() if one.is_named_by(path)), None)
    return named or next((one for one in FORMATS.values() if path.is_dir() and one.lies_in(path)), None)


def read_sets(path: Path, guard: Guard = nullcontext) -> dict[str, ImageSet] | None:
    """None if the path holds no labels."""
    return found.read(path, guard) if (found := format_of(path)) else None
