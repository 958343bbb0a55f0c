"""From the path that a user gives to the sets that it holds."""

import sys
from pathlib import Path

import numpy as np

from ...core.errors import InputError
from ...core.progress import ahead
from ...io.datasets.generated import missing_images
from ...io.datasets.label_files import image_id
from ...io.datasets.registry import format_of, read_sets
from ...io.datasets.sets import UNSPLIT, ImageSet, Sample, joined, scene_name, split_of
from ...io.discovery import files_below
from ...io.images import SUFFIXES, content_hash, load_picture, pictures_below, upright_size

FEWEST_PHOTOGRAPHS = 10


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


def open_photographs(folder: Path, most: int) -> ImageSet:
    """Unlabelled ones of the site, spread over the folder. Each is decoded, so a damaged one is found early."""
    if not folder.is_dir():
        raise InputError(f"--photos: {folder} is no folder.")
    paths = pictures_below(folder)
    paths = list({content_hash(path): path for path in paths[:: max(len(paths) // (4 * most), 1)]}.values())
    if len(paths) < FEWEST_PHOTOGRAPHS:
        raise InputError(
            f"{folder} holds {len(paths)} different photographs, and at least {FEWEST_PHOTOGRAPHS} are needed."
        )
    chosen = [paths[index] for index in np.linspace(0, len(paths) - 1, min(len(paths), most)).round().astype(int)]
    sizes = ahead(lambda path: load_picture(path).size, chosen)
    samples = (Sample(n, path, size, str(path)) for n, (path, size) in enumerate(zip(chosen, sizes, strict=True)))
    return ImageSet(folder, {}, list(samples))


def is_unlabelled(folder: Path) -> bool:
    """Does it hold pictures, and no kind of dataset?"""
    if not folder.is_dir() or any((folder / name).exists() for name in ("dataset.json", ".partsynth")):
        return False
    if any(any(folder.glob(f"{'*/' * depth}scene_gt.json")) for depth in range(3)):
        return False
    return not format_of(folder) and bool(pictures_below(folder))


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
