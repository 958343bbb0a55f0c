"""Overlays as PNG files, and contact sheets of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

from PIL import Image, ImageOps

from ..io.encoding import encode_png
from ..io.files import write_bytes
from ..io.overlays import captioned, with_labels
from .faults import Faults
from .index import Index
from .inspection import Inspector, label_of

_COLUMNS, _ROWS, _TILE_WIDTH_PX = 5, 4, 400


@dataclass(frozen=True)
class Selection:
    layers: tuple[str, ...]
    count: int
    step: int = 1
    procedure: str | None = None
    split: str | None = None
    class_name: str | None = None


def write_overlays(inspector: Inspector, selection: Selection, folder: Path) -> int:
    """Returns how many images were drawn."""
    pictures, total = islice(_pictures(inspector, selection, folder), selection.count), 0
    for number in count(1):
        if not (tiles := list(islice(pictures, _COLUMNS * _ROWS))):
            break
        width, height = tiles[0].size
        sheet = Image.new("RGB", (width * min(len(tiles), _COLUMNS), height * -(-len(tiles) // _COLUMNS)))
        for place, tile in enumerate(tiles):
            sheet.paste(ImageOps.pad(tile, (width, height)), (place % _COLUMNS * width, place // _COLUMNS * height))
        sheet.save(folder / f"sheet_{number:03d}.png")
        total += len(tiles)
    return total


def _pictures(inspector: Inspector, selection: Selection, folder: Path) -> Iterator[Image.Image]:
    """Writes each overlay, and gives its tile."""
    index, faults = Index(inspector.index_path), Faults(inspector.dataset.root)
    items = (item for key in range(len(index)) for item in index.items(range(key, key + 1)))
    wanted = (i for i in items if selection.procedure in (None, i.procedure) and selection.split in (None, i.split))
    for item in islice(wanted, 0, None, selection.step):
        reading = inspector.read(index, item, faults)
        marks = inspector.marks(reading)
        if reading.picture is not None and selection.class_name in (None, *(mark.name for mark in marks)):
            drawn = with_labels(reading.picture, marks, selection.layers, reading.depth_m)
            write_bytes(folder / f"{item.key:06d}.png", encode_png(drawn))
            tile = ImageOps.contain(Image.fromarray(drawn), (_TILE_WIDTH_PX, _TILE_WIDTH_PX), Image.Resampling.LANCZOS)
            yield captioned(tile, f"{label_of(inspector.dataset, item).replace('image ', '')} {item.procedure}")
