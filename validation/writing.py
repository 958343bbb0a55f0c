"""A set on disk as both COCO and YOLO, laid out as `generate` does it."""

import io
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..audit.coco_reading import decoded_mask
from ..core.geometry import Array
from ..freecad.partsynth_macros.names import FileNames
from ..io.encoding import encode_rle
from ..io.files import link, replacing, write_bytes, write_json, write_text
from ..io.images import fitted, is_plain, open_picture
from ..recipe.text import dump_yaml
from .label_files import entry_of
from .sets import ImageSet, Label, Sample

_EVERY_TRAINER_READS = (".jpg", ".jpeg", ".png", ".bmp")


def write_set(out: Path, splits: Mapping[str, ImageSet], longer_side: int | None = None) -> dict[str, ImageSet]:
    """Returns the splits as they now lie in `out`. They must share their classes."""
    names, written, first_id = FileNames(), {}, 0
    for split, images in splits.items():
        placed = place_pictures(images.samples, out / "images" / split, names, longer_side)
        written[split] = images.holding(replace(own, id=number) for number, own in enumerate(placed, first_id))
        first_id += len(placed)
    write_labels(out, written)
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
        elif sample.rendered:
            link(sample.path, path)
        else:  # some trainers mend pictures in place, which must not reach the user's photographs
            with replacing(path) as temporary:
                shutil.copyfile(sample.path, temporary)
        labels = sample.labels if size == sample.size else tuple(_resized(own, sample, size) for own in sample.labels)
        placed.append(replace(sample, path=path, size=size, labels=labels))
    return placed


def write_labels(out: Path, splits: Mapping[str, ImageSet]) -> None:
    """For pictures that lie in out/images/SPLIT."""
    classes, scenes = next(iter(splits.values())).classes, dict[str, int]()
    positions = {class_id: position for position, class_id in enumerate(classes)}
    for split, images in splits.items():
        entries = [
            {
                "id": sample.id,
                "file_name": sample.path.relative_to(out).as_posix(),
                "width": sample.size[0],
                "height": sample.size[1],
                "scene_id": scenes.setdefault(sample.scene, len(scenes)),
            }
            for sample in images.samples
        ]
        labels = ((sample, label) for sample in images.samples for label in sample.labels)
        document = {
            "info": {},
            "licenses": [],
            "categories": [{"id": number, "name": name} for number, name in classes.items()],
            "images": entries,
            "annotations": [_annotation(number, *pair) for number, pair in enumerate(labels, 1)],
        }
        write_json(out / f"annotations/instances_{split}.json", document)
        for sample in images.samples:
            lines = (_yolo_line(label, positions[label.class_id], sample.size) for label in sample.objects)
            write_text(out / f"labels/{split}/{sample.path.stem}.txt", "".join(lines))
    folders = {split: f"images/{split}" for split in splits}
    stand_in = next(iter(folders.values()))  # Ultralytics insists on both keys, but must never train on a test set
    required = {"train": folders.get("train"), "val": stand_in}
    write_text(out / "data.yaml", dump_yaml({**required, **folders, "names": list(classes.values())}))


def mask_of(label: Label, sample: Sample) -> Array | None:
    if label.outline is None:
        return None
    with entry_of(f"A segmentation of {sample.path}"):
        if isinstance(label.outline, list) and all(len(ring) < 6 for ring in label.outline):
            return None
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
    return replace(label, box=box, area=round(label.area * float(scale.prod()), 3), outline=outline)


def _annotation(number: int, sample: Sample, label: Label) -> dict[str, Any]:
    known = {"visib_fract": label.visible, "segmentation": label.outline}
    return {
        "id": number,
        "image_id": sample.id,
        "category_id": label.class_id,
        "bbox": label.box,
        "area": label.area,
        "iscrowd": int(label.ignored),
        **{key: value for key, value in known.items() if value is not None},
    }


def _yolo_line(label: Label, position: int, size: tuple[int, int]) -> str:
    low, high = (np.reshape(label.box, (2, 2)).cumsum(axis=0) / size).clip(0, 1)
    numbers = " ".join(f"{number:.6f}" for number in (*(low + high) / 2, *(high - low)))
    return f"{position} {numbers}\n" if (high > low).all() else ""
