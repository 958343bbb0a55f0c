"""A set on disk in any of the label formats, laid out as `generate` does it."""

import io
import shutil
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ...core.errors import InputError, suggestion
from ...core.geometry.transforms import Array
from ...core.portable.names import FileNames
from ...io.datasets.label_files import entry_of
from ...io.datasets.outlines import decoded_mask
from ...io.datasets.registry import FORMATS
from ...io.datasets.sets import ImageSet, Label, Sample
from ...io.datasets.skeletons import with_shared_skeletons
from ...io.encoding import encode_rle
from ...io.files import link, replacing, write_bytes
from ...io.images import fitted, is_plain, open_picture

LABEL_FORMATS = ("coco", "yolo")
_EVERY_TRAINER_READS = (".jpg", ".jpeg", ".png", ".bmp")


def checked_formats(names: Collection[str] | None) -> list[str]:
    chosen = list(dict.fromkeys(name.strip().lower() for text in names or LABEL_FORMATS for name in text.split(",")))
    if unknown := [name for name in chosen if name not in FORMATS]:
        raise InputError(f"--formats: there is no format '{unknown[0]}'. {suggestion(unknown[0], FORMATS)}")
    return chosen


def write_set(
    out: Path, splits: Mapping[str, ImageSet], longer_side: int | None = None, formats: Collection[str] = LABEL_FORMATS
) -> dict[str, ImageSet]:
    """Returns the splits as they now lie in `out`. They must share their classes."""
    names, written, first_id = FileNames(), {}, 0
    for split, images in splits.items():
        placed = place_pictures(images.samples, out / "images" / split, names, longer_side)
        written[split] = images.holding(replace(one, id=number) for number, one in enumerate(placed, first_id))
        first_id += len(placed)
    write_labels(out, written, formats)
    return written


def place_pictures(samples: Iterable[Sample], folder: Path, names: FileNames, longer_side: int | None) -> list[Sample]:
    placed, first_copies = [], dict[Path, Path]()
    for sample in samples:
        size = fitted(sample.size, longer_side) if longer_side else sample.size
        suffix = sample.path.suffix.lower()
        path = folder / (names.stem_for(sample.path.stem) + (suffix if suffix in _EVERY_TRAINER_READS else ".png"))
        if first_copies.setdefault(sample.path, path) != path:
            link(first_copies[sample.path], path)
        elif size != sample.size or path.suffix != suffix or not is_plain(sample.path, size):
            _save(open_picture(sample.path, sample.size, size), path)
        elif sample.procedure:
            link(sample.path, path)
        else:  # some trainers mend pictures in place, which must not reach the user's photographs
            with replacing(path) as temporary:
                shutil.copyfile(sample.path, temporary)
        labels = sample.labels if size == sample.size else tuple(_resized(one, sample, size) for one in sample.labels)
        placed.append(replace(sample, path=path, size=size, labels=labels))
    return placed


def write_labels(out: Path, splits: Mapping[str, ImageSet], formats: Collection[str] = LABEL_FORMATS) -> None:
    """For pictures that lie in out/images/SPLIT."""
    splits = with_shared_skeletons(splits)
    with entry_of(f"A segmentation in {next(iter(splits.values())).origin}"):
        for name in formats:
            FORMATS[name].write(out, splits)


def mask_of(label: Label, sample: Sample) -> Array | None:
    if label.outline is None:
        return None
    with entry_of(f"A segmentation of {sample.path}"):
        return decoded_mask(label.outline, sample.size[::-1])


def _save(picture: Image.Image, path: Path) -> None:
    content = io.BytesIO()
    picture.save(content, Image.registered_extensions()[path.suffix], quality=95, exif=b"")
    write_bytes(path, content.getvalue())


def _resized(label: Label, sample: Sample, size: tuple[int, int]) -> Label:
    scale = np.divide(size, sample.size)
    outline: Any = None
    if isinstance(label.outline, list):
        with entry_of(f"A segmentation of {sample.path}"):
            outline = [(np.reshape(ring, (-1, 2)) * scale).round(2).ravel().tolist() for ring in label.outline]
    elif (mask := mask_of(label, sample)) is not None:
        outline = encode_rle(np.asarray(Image.fromarray(mask).resize(size, Image.Resampling.NEAREST), bool))
    box = tuple(np.multiply(label.box, np.tile(scale, 2)).round(3).tolist())
    across, down = scale.tolist()
    keypoints = tuple((x * across, y * down, state) for x, y, state in label.keypoints)
    return replace(label, box=box, area=round(label.area * across * down, 3), outline=outline, keypoints=keypoints)
