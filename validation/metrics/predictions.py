"""A detector's output, as COCO results or YOLO text files, tied to the pictures and classes of a set."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from ...core.errors import InputError, suggestion
from ...core.geometry.transforms import Array
from ...io.datasets.class_names import same_ids
from ...io.datasets.formats.yolo import NAME_FILES, names_file_in, read_class_names
from ...io.datasets.formats.yolo_lines import read_scored
from ...io.datasets.label_files import entry_of, finite, image_id, pixel_box, read_document, whole
from ...io.datasets.sets import ImageSet
from ...io.discovery import files_below
from ...io.files import write_json

Row = tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Detections:
    """`pictures` are positions among a set's samples, `boxes` x, y, width and height, and `masks` run lengths."""

    pictures: Array
    class_ids: Array
    boxes: Array
    scores: Array
    masks: Array | None = None

    @classmethod
    def of(cls, rows: Iterable[Row], masks: Sequence[object] = ()) -> "Detections":
        table = np.fromiter(rows, np.dtype((float, 7)))
        codes = np.array(masks, object) if masks else None
        return cls(table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2:6], table[:, 6], codes)

    @classmethod
    def joined(cls, parts: Sequence["Detections"]) -> "Detections":
        columns = zip(*((part.pictures, part.class_ids, part.boxes, part.scores) for part in parts), strict=True)
        pictures, class_ids, boxes, scores = map(np.concatenate, columns)
        masks = [part.masks for part in parts if part.masks is not None]  # a part without detections has none
        return cls(pictures, class_ids, boxes, scores, np.concatenate(masks) if masks else None)

    def __getitem__(self, chosen: Array) -> "Detections":
        masks = None if self.masks is None else self.masks[chosen]
        return Detections(self.pictures[chosen], self.class_ids[chosen], self.boxes[chosen], self.scores[chosen], masks)

    def by_picture(self, count: int) -> list["Detections"]:
        """For each of so many pictures, best first."""
        order = np.lexsort((-self.scores, self.pictures))
        return [self[part] for part in np.split(order, np.searchsorted(self.pictures[order], np.arange(1, count)))]


def read_predictions(
    path: Path, truth: ImageSet, names: Mapping[int, str] | None = None, with_masks: bool = False
) -> Detections:
    """`names` say what the detector's class numbers mean. Masks are as the file has them, or None."""
    if path.is_dir():
        return Detections.of(_yolo_rows(path, truth, names or _names_near(path, truth)))
    if not with_masks:
        return Detections.of(row for row, _ in _coco_rows(path, truth, names))
    pairs = list(_coco_rows(path, truth, names))
    masks = np.fromiter((entry.get("segmentation") or None for _, entry in pairs), object)
    return replace(Detections.of(row for row, _ in pairs), masks=masks)


def predicted_classes(path: Path, names: Mapping[int, str] | None) -> dict[int, str]:
    """For pictures without labels, which list none. A class that nothing names is called by its number."""
    if names or path.is_dir():
        return dict(names or _names_near(path, ImageSet(path, {}, ())))
    with entry_of(f"{path}: a prediction"):
        listed = {whole(entry["category_id"]): entry.get("category_name") for entry in _coco_results(path)}
    return {number: str(listed[number] or f"class {number}") for number in sorted(listed)}


def write_predictions(path: Path, found: Detections, images: ImageSet, times_s: Sequence[float] = ()) -> None:
    """With names beside the ids, so that they also fit labels which are numbered otherwise. Frames have times."""
    columns = found.pictures, found.class_ids, found.boxes.round(2), found.scores.round(7)
    entries = [
        {
            "image_id": images.samples[picture].id,
            "category_id": class_id,
            "bbox": box,
            "score": score,
            "file_name": images.samples[picture].path.name,
            "category_name": images.classes[class_id],
            **({"time_s": times_s[picture]} if times_s else {}),
        }
        for picture, class_id, box, score in zip(*(column.tolist() for column in columns), strict=True)
    ]
    if found.masks is not None:
        entries = [entry | {"segmentation": mask} for entry, mask in zip(entries, found.masks, strict=True)]
    write_json(path, entries)


def refuse_other_file(path: Path) -> None:
    """Earlier predictions may be replaced, but not labels that were named by mistake."""
    if path.exists():
        entries = read_document(path) if path.is_file() and path.suffix.lower() == ".json" else None
        if not isinstance(entries, list) or not all(isinstance(entry, dict) and "score" in entry for entry in entries):
            raise InputError(f"{path} does not hold predictions, and was left as it is. Name another file with -o.")


class _Lookup:
    def __init__(self, truth: ImageSet) -> None:
        self._truth, self._class_ids = truth, dict[str, int | None]()
        numbered = truth.samples if truth.known_by == "ids" else ()
        self._by_id = {sample.id: place for place, sample in enumerate(numbered)}
        self._by_stem: dict[int | str, list[int]] = defaultdict(list)
        for place, sample in enumerate(truth.samples):
            self._by_stem[image_id(sample.path.stem)].append(place)

    def picture(self, where: str, key: int | str | None, stem: str | None) -> int:
        if stem is None and key in self._by_id:
            return self._by_id[key]
        by_name = stem is not None or isinstance(key, str) or not self._by_id
        places = self._by_stem.get(image_id(key if stem is None else stem), []) if by_name else []
        if len(places) == 1:
            return places[0]
        if key is not None and self._by_id.get(key) in places:
            return self._by_id[key]
        what = f"image id {key}" if stem is None else f"picture '{stem}'"
        problem = "is the name of several pictures" if places else "is not"
        raise InputError(f"{where}: the {what} {problem} in {self._truth.origin}. Were these predictions made for it?")

    def class_id(self, where: str, number: int, name: str | None) -> int | None:
        """None for a class that cannot be scored."""
        classes, origin = self._truth.classes, self._truth.origin
        if name is None and self._truth.known_by == "names":
            raise InputError(f"{where} has no category_name, and {origin} has no class ids. Give a list with --names.")
        if name is None and number not in classes:
            listed = ", ".join(f"{key} {text}" for key, text in list(classes.items())[:20])
            raise InputError(
                f"{where}: the category id {number} is not in {origin}, which has {listed}. "
                "If the detector counts its classes otherwise, give its list with --names."
            )
        if name is None:
            return number
        if name not in self._class_ids:
            self._class_ids[name] = same_ids({0: name}, classes).get(0)
            if self._class_ids[name] is None:
                message = f"{where}: the class '{name}' is not in {origin}. {suggestion(name, classes.values())}"
                if self._truth.known_by != "names":  # those sets know only the classes that they show
                    raise InputError(message)
                print(f"Not scored: {message}", file=sys.stderr)
        return self._class_ids[name]


def _coco_results(path: Path) -> list[Any]:
    if not isinstance(entries := read_document(path), list):
        raise InputError(f"{path} does not hold COCO results: a list of image_id, category_id, bbox and score.")
    return entries


def _coco_rows(path: Path, truth: ImageSet, names: Mapping[int, str] | None) -> Iterator[tuple[Row, Any]]:
    entries, lookup = _coco_results(path), _Lookup(truth)
    if names := names or (truth.classes if truth.known_by == "order" else None):
        names = _as_counted(names, entries, path)
    for number, entry in enumerate(entries, 1):
        with entry_of(where := f"{path}: prediction number {number}"):
            stem = PurePosixPath(entry["file_name"].replace("\\", "/")).stem if "file_name" in entry else None
            picture = lookup.picture(where, image_id(entry["image_id"]), stem)
            class_id = lookup.class_id(where, whole(entry["category_id"]), _class_name(entry, names))
            if class_id is not None:
                yield (picture, class_id, *pixel_box(entry["bbox"]), finite(entry["score"])), entry


def _as_counted(names: Mapping[int, str], entries: list[Any], path: Path) -> Mapping[int, str]:
    """In JSON, some versions of Ultralytics count classes from 0, and some from 1."""
    with entry_of(f"{path}: a prediction"):
        used = {whole(entry["category_id"]) for entry in entries if "category_name" not in entry}
    if used and not used & {0, len(names)}:
        raise InputError(f"{path}: its category ids could count from 0 or from 1. Give YOLO text files instead.")
    return names if 0 in used else dict(enumerate(names.values(), 1))


def _class_name(entry: Mapping[str, Any], names: Mapping[int, str] | None) -> str | None:
    if "category_name" in entry:
        return str(entry["category_name"])
    if names and whole(entry["category_id"]) not in names:
        raise ValueError(f"its category id {entry['category_id']} has no name in the detector's list")
    return names[whole(entry["category_id"])] if names else None


def _names_near(folder: Path, truth: ImageSet) -> Mapping[int, str]:
    if file := names_file_in(folder):
        return read_class_names(file)
    if truth.known_by == "order":
        return truth.classes
    raise InputError(f"YOLO predictions number their classes. Name the detector's data.yaml for {folder} with --names.")


def _yolo_rows(folder: Path, truth: ImageSet, names: Mapping[int, str]) -> Iterator[Row]:
    lookup, seen = _Lookup(truth), dict[int, Path]()
    files = [file for file in files_below(folder) if file.suffix.lower() == ".txt" and file.name not in NAME_FILES]
    if not files:
        raise InputError(f"{folder} holds no YOLO predictions (.txt). For no detections, give a JSON file with [].")
    for file in files:
        picture = lookup.picture(str(file), None, file.stem)
        if seen.setdefault(picture, file) != file:
            raise InputError(f"{seen[picture]} and {file} are for the same picture. Name the folder of one run.")
        for line, label, score in read_scored(file, names, truth.samples[picture].size):
            if (class_id := lookup.class_id(f"{file}, line {line}", 0, names[label.class_id])) is not None:
                yield picture, class_id, *label.box, score
