"""From the path that a user gives to the sets that it holds."""

import sys
from pathlib import Path

from ...core.errors import InputError
from ...io.datasets.generated import missing_images
from ...io.datasets.label_files import image_id
from ...io.datasets.registry import read_sets
from ...io.datasets.sets import UNSPLIT, ImageSet, Sample, joined, scene_name, split_of
from ...io.discovery import files_below
from ...io.images import SUFFIXES, pictures_below, upright_size


def open_splits(path: Path) -> dict[str, ImageSet]:
    """By train, val, test, or `UNSPLIT` for the rest."""
    if missing := missing_images(path):
        print(f"{path} lacks {missing} of its images, whose scenes failed. The rest are used.", file=sys.stderr)
    sets = read_sets(path) or {UNSPLIT: _unlabelled(path)}
    for note in dict.fromkeys(note for found in sets.values() for note in found.notes):
        print(note, file=sys.stderr)
    splits: dict[str, list[ImageSet]] = {}
    for name, found in sets.items():
        if found.samples:
            splits.setdefault(split_of(name), []).append(found)
    if not splits:
        raise InputError(f"{path} holds no pictures ({', '.join(SUFFIXES)}).")
    return {split: joined(parts) for split, parts in splits.items()}


def open_all(path: Path) -> ImageSet:
    return joined(list(open_splits(path).values()))


def open_test(path: Path, split: str | None = None) -> ImageSet:
    """Of several splits, the one that is furthest from training."""
    splits = open_splits(path)
    if split and split not in splits:
        raise InputError(f"{path} has no {split} split, only: {', '.join(splits)}.")
    return splits[split or next(name for name in ("test", "val", UNSPLIT, "train") if name in splits)]


def training_part(splits: dict[str, ImageSet], path: Path) -> ImageSet:
    if not (parts := [splits[name] for name in ("train", UNSPLIT) if name in splits]):
        raise InputError(f"{path} has no train split, only: {', '.join(splits)}.")
    return labelled(joined(parts))


def labelled(images: ImageSet) -> ImageSet:
    if not images.used_classes:
        raise InputError(f"{images.origin} has no labelled object. Give COCO, YOLO, Pascal VOC or LabelMe labels.")
    return images


def _unlabelled(origin: Path) -> ImageSet:
    """Ids are the files' stems, as Ultralytics has them, unless two files share one."""
    if origin.is_file() and origin.suffix.lower() not in SUFFIXES:
        raise InputError(f"{origin} is no picture, and no COCO, YOLO, Pascal VOC or LabelMe file.")
    if origin.is_dir() and any(file.name in ("data.yaml", "scene_gt.json") for file in files_below(origin)):
        raise InputError(f"{origin} is not itself a label set. Name the labels, or the folder with just the pictures.")
    pictures = pictures_below(origin) if origin.is_dir() else [origin]
    ids = [image_id(path.stem) for path in pictures]
    if len(set(ids)) < len(ids):
        ids = [path.relative_to(origin).as_posix() for path in pictures]
    samples = (Sample(key, p, upright_size(p), scene_name(p, origin)) for key, p in zip(ids, pictures, strict=True))
    return ImageSet(origin, {}, list(samples))
