"""COCO files, as PartSynth, Roboflow, CVAT and Label Studio write them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from ..core.errors import InputError
from ..io.images import MAX_SIDE, upright_size
from .label_files import entry_of, finite, image_id, pixel_box, read_document, whole
from .sets import ImageSet, Label, Sample, checked_classes, scene_name


def is_coco(document: Any) -> bool:
    return isinstance(document, dict) and all(isinstance(document.get(key), list) for key in ("images", "categories"))


def read_coco_set(path: Path) -> ImageSet:
    if not is_coco(document := read_document(path)):
        raise InputError(f"{path} is not a COCO file, with images and categories. Export the labels as COCO or YOLO.")
    with entry_of(f"{path}: a category"):
        classes = checked_classes(_categories(document), path)
    samples, folders = dict[int | str, Sample](), _picture_folders(path)
    for number, entry in enumerate(document["images"], 1):
        with entry_of(f"{path}: image number {number}"):
            sample = _sample(entry, path, folders)
        if samples.setdefault(sample.id, sample) is not sample:
            raise InputError(f"{path} has the image id {sample.id} twice.")
    labels: dict[int | str, list[Label]] = {key: [] for key in samples}
    with entry_of(f"{path}: the list of annotations"):
        annotations = list(document.get("annotations", ()))
    for number, entry in enumerate(annotations, 1):
        with entry_of(where := f"{path}: annotation number {number}"):
            owner, label = image_id(entry["image_id"]), _label(entry)
        if owner not in samples:
            raise InputError(f"{where} has the image id {owner}, which is not among the file's images.")
        if label.class_id not in classes:
            raise InputError(f"{where} has the category id {label.class_id}, which is not among the file's categories.")
        labels[owner].append(label)
    in_order = sorted(samples, key=lambda key: (isinstance(key, str), key))  # as pycocotools breaks ties
    return ImageSet(path, classes, [replace(samples[key], labels=tuple(labels[key])) for key in in_order])


def _categories(document: Any) -> Iterator[tuple[int, str]]:
    parents = {entry.get("supercategory") for entry in document["categories"]}
    for entry in document["categories"]:
        # Roboflow adds the project as category 0, often under the name of a real class.
        if (entry["id"], entry.get("supercategory")) != (0, "none") or entry["name"] not in parents:
            yield whole(entry["id"]), "" if entry["name"] is None else str(entry["name"])


def _picture_folders(path: Path) -> list[Path]:
    """COCO does not say what `file_name` is relative to. A folder named after the split is the least ambiguous."""
    split, beside = path.stem.removeprefix("instances_"), path.absolute().parent
    places = (base / sub for base in (beside, beside.parent) for sub in (f"images/{split}", split, "", "images"))
    return [folder for folder in places if folder.is_dir()]


def _sample(entry: Mapping[str, Any], file: Path, folders: list[Path]) -> Sample:
    name = entry["file_name"].replace("\\", "/")
    places = [folder / name for folder in folders]
    if name.startswith(("/", "../")) or ":" in name:  # a path on the labelling tool's server
        places += [folder / unquote(PurePosixPath(name).name) for folder in folders]
    path = next(filter(Path.is_file, places), file.parent / name)
    stated = entry.get("width") and entry.get("height")
    size = (whole(entry["width"]), whole(entry["height"])) if stated else upright_size(path)
    if not 0 < min(size) <= max(size) <= MAX_SIDE:
        raise ValueError(f"its width and height must be from 1 to {MAX_SIDE:,}")
    scene = scene_name(path, file, entry.get("scene_id"))
    return Sample(image_id(entry["id"]), path, size, scene, rendered="procedure" in entry)


def _label(entry: Mapping[str, Any]) -> Label:
    box, outline = pixel_box(entry["bbox"]), entry.get("segmentation") or None
    attributes = entry.get("attributes") or ()
    # CVAT marks every object that was painted as a mask as a crowd.
    painted = isinstance(outline, dict) and "occluded" in attributes and "is_crowd" not in attributes
    ignored = bool(whole(entry.get("iscrowd") or 0)) and not painted
    visible = None if entry.get("visib_fract") is None else finite(entry["visib_fract"])
    area = box[2] * box[3] if entry.get("area") is None else finite(entry["area"])
    return Label(whole(entry["category_id"]), box, area, ignored, visible, outline)
