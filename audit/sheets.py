"""Overlays as PNG files, and contact sheets of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ..io.captions import Legend, key_for
from ..io.encoding import encode_png
from ..io.files import write_bytes
from ..io.overlays import Mark, above, captioned, with_labels
from .faults import Faults
from .index import Index
from .inspection import Inspector, label_of

_COLUMNS, _ROWS, _TILE_WIDTH_PX = 5, 4, 400
# From an image's key and its labels to all its marks, or to None if the detector was not run on it.
WithPredictions = Callable[[int, list[Mark]], list[Mark] | None]


@dataclass(frozen=True)
class Selection:
    layers: tuple[str, ...]
    count: int
    step: int = 1
    procedure: str | None = None
    split: str | None = None
    class_name: str | None = None


def write_overlays(
    inspector: Inspector, selection: Selection, folder: Path, legend: Legend, with_predictions: WithPredictions | None
) -> int:
    """Returns how many images were drawn."""
    pictures, total = islice(_pictures(inspector, selection, folder, legend, with_predictions), selection.count), 0
    for number in count(1):
        if not (drawn := list(islice(pictures, _COLUMNS * _ROWS))):
            break
        tiles = [tile for tile, _ in drawn]
        width, height = tiles[0].size
        sheet = Image.new("RGB", (width * min(len(tiles), _COLUMNS), height * -(-len(tiles) // _COLUMNS)))
        for place, tile in enumerate(tiles):
            sheet.paste(ImageOps.pad(tile, (width, height)), (place % _COLUMNS * width, place // _COLUMNS * height))
        key = key_for(sheet, (name for _, names in drawn for name in names), legend)
        above(sheet, key).save(folder / f"sheet_{number:03d}.png")
        total += len(tiles)
    return total


def _pictures(
    inspector: Inspector, selection: Selection, folder: Path, legend: Legend, with_predictions: WithPredictions | None
) -> Iterator[tuple[Image.Image, set[str]]]:
    """Writes each overlay, and gives its tile and its classes."""
    index, faults = Index(inspector.index_path), Faults(inspector.dataset.root)
    items = (item for key in range(len(index)) for item in index.items(range(key, key + 1)))
    wanted = (i for i in items if selection.procedure in (None, i.procedure) and selection.split in (None, i.split))
    wanted = (item for item in wanted if not with_predictions or with_predictions(item.key, []) is not None)
    for item in islice(wanted, 0, None, selection.step):
        reading = inspector.read(index, item, faults)
        marks = inspector.marks(reading)
        marks = with_predictions(item.key, marks) or [] if with_predictions else marks
        if reading.picture is not None and selection.class_name in (None, *(mark.name for mark in marks)):
            drawn, key = with_labels(reading.picture, marks, legend, selection.layers, reading.depth_m)
            write_bytes(folder / f"{item.key:06d}.png", encode_png(np.asarray(above(drawn, key))))
            tile = ImageOps.contain(drawn, (_TILE_WIDTH_PX, _TILE_WIDTH_PX), Image.Resampling.LANCZOS)
            title = f"{label_of(inspector.dataset, item).replace('image ', '')} {item.procedure}"
            yield captioned(tile, title), {mark.name for mark in marks if not mark.ignored}
