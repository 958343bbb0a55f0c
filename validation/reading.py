"""From the path that a user gives to the sets that it holds."""

from pathlib import Path

from ..core.errors import InputError
from ..io.discovery import files_below
from ..io.images import SUFFIXES, pictures_below, upright_size
from .coco_sets import is_coco, read_coco_set
from .label_files import entry_of, image_id, read_document
from .sets import ImageSet, Sample, joined, scene_name
from .yolo_sets import describes_yolo, names_file_in, read_yolo_sets

UNSPLIT = "all"
_SPLITS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
_COCO_PLACES = ("annotations/instances_*.json", "*/_annotations.coco.json")


def open_splits(path: Path) -> dict[str, ImageSet]:
    """By train, val, test, or `UNSPLIT` for the rest."""
    splits: dict[str, list[ImageSet]] = {}
    for name, found in _named_sets(path).items():
        if found.samples:
            splits.setdefault(_SPLITS.get(name.lower().rstrip("0123456789"), UNSPLIT), []).append(found)
    if not splits:
        raise InputError(f"{path} holds no pictures ({', '.join(SUFFIXES)}).")
    return {split: joined(parts) for split, parts in splits.items()}


def open_all(path: Path) -> ImageSet:
    return joined(list(open_splits(path).values()))


def open_test(path: Path, split: str | None = None) -> ImageSet:
    return held_out_part(open_splits(path), path, split)


def held_out_part(splits: dict[str, ImageSet], path: Path, split: str | None = None) -> ImageSet:
    """Of several splits, the one that is furthest from training."""
    if split and split not in splits:
        raise InputError(f"{path} has no {split} split, only: {', '.join(splits)}.")
    return splits[split or next(name for name in ("test", "val", UNSPLIT, "train") if name in splits)]


def training_part(splits: dict[str, ImageSet], path: Path) -> ImageSet:
    if not (parts := [splits[name] for name in ("train", UNSPLIT) if name in splits]):
        raise InputError(f"{path} has no train split, only: {', '.join(splits)}.")
    return labelled(joined(parts))


def labelled(images: ImageSet) -> ImageSet:
    if not images.used_classes:
        raise InputError(f"{images.origin} has no labelled object. Give a COCO file or a YOLO set with boxes.")
    return images


def _named_sets(path: Path) -> dict[str, ImageSet]:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_file():
        if describes_yolo(path):
            return read_yolo_sets(path)
        if path.suffix.lower() == ".zip":
            raise InputError(f"{path} is an archive. Unpack it, and name its folder.")
        return {UNSPLIT: _unlabelled(path, [path]) if path.suffix.lower() in SUFFIXES else read_coco_set(path)}
    _refuse_unfinished(path)
    for pattern in _COCO_PLACES:
        if files := sorted(path.glob(pattern)):
            names = (file.parent.name if file.name[0] == "_" else file.stem[len("instances_") :] for file in files)
            return dict(zip(names, map(read_coco_set, files), strict=True))
    if names_file := names_file_in(path):
        return read_yolo_sets(names_file)
    files = [file for file in sorted(path.glob("[!.]*.json")) if is_coco(read_document(file))]
    if len(files) > 1:
        raise InputError(f"{path} holds several COCO files. Name one, such as {files[0]}.")
    if files:
        return {UNSPLIT: read_coco_set(files[0])}
    if any(file.name in ("data.yaml", "scene_gt.json") for file in files_below(path)):
        raise InputError(f"{path} is not itself a COCO or YOLO set. Name the labels, or the pictures' own folder.")
    return {UNSPLIT: _unlabelled(path, pictures_below(path))}


def _refuse_unfinished(folder: Path) -> None:
    if (file := folder / "dataset.json").is_file():
        with entry_of(file):
            description = read_document(file)
            if description.get("generator") == "partsynth" and not description["complete"]:
                raise InputError(f"{folder} is not finished. Run its `partsynth generate` command again.")


def _unlabelled(origin: Path, pictures: list[Path]) -> ImageSet:
    """Ids are the files' stems, as Ultralytics has them, unless two files share one."""
    ids = [image_id(path.stem) for path in pictures]
    if len(set(ids)) < len(ids):
        ids = [path.relative_to(origin).as_posix() for path in pictures]
    samples = (Sample(key, p, upright_size(p), scene_name(p, origin)) for key, p in zip(ids, pictures, strict=True))
    return ImageSet(origin, {}, list(samples))
