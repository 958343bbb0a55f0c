"""Formats with one file for each picture, which name their classes but number nothing: Pascal VOC and LabelMe."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from ....core.errors import InputError
from ....core.portable.names import folded
from ...discovery import files_below
from ...files import write_text
from ...images import SUFFIXES, pictures_below
from ..class_names import tidied
from ..label_files import Guard, entry_of, filled_lines, picture_size
from ..outlines import Size
from ..sets import UNSPLIT, ImageSet, Label, Sample, scene_name, split_of

Classes = Mapping[int, str]
Named = list[tuple[str, Label]]
_CLASS_LISTS = ("labelmap.txt", "labels.txt", "classes.txt")
_NO_CLASSES = ("background", "_background_", "__ignore__")
_LABEL_FOLDERS = ("annotations", "labels", "xml", "xmls", "json", "jsons")
_MASK_FOLDERS = {"SegmentationClass", "SegmentationObject", "Masks"}


@dataclass(frozen=True)
class Sidecar:
    """What a file states. `labels` takes the picture's size; `embedded` saves a picture that the file itself holds."""

    picture: str
    width: Any
    height: Any
    labels: Callable[[Size], Named]
    embedded: Callable[[], Path] | None = None


def files_in(folder: Path, suffix: str) -> list[Path]:
    return [file for file in files_below(folder) if file.suffix.lower() == suffix]


def read_sidecars(
    path: Path, suffix: str, parse: Callable[[Path], Sidecar | None], guard: Guard
) -> dict[str, ImageSet]:
    """`path` is a folder, or one picture's file. `parse` gives None for files that hold something else."""
    folder = path.absolute().parent if path.is_file() else path.absolute()
    root = folder.parent if folder.name.lower() in _LABEL_FOLDERS and not pictures_below(folder) else folder
    pictures, found, owners = _Pictures(root), dict[Path, tuple[Size, Named]](), dict[Path, Path]()
    for file in [path.absolute()] if path.is_file() else files_in(folder, suffix):
        with guard(file), entry_of(file):
            if (sidecar := parse(file)) is None:
                continue
            if owners.setdefault(picture := pictures.of(file, sidecar), file) != file:
                raise InputError(f"{owners[picture]} and {file} both label {picture}. Remove one of them.")
            size = picture_size(sidecar.width, sidecar.height, picture)
            named = [(tidied(name), label) for name, label in sidecar.labels(size) if not label.is_empty]
            if not all(name for name, _ in named):
                raise ValueError("an object has no name")
            found[picture] = size, named
    listed, folders = _listed_splits(root), {picture.parent for picture in owners}
    bare = [
        picture
        for picture in (pictures.all if path.is_dir() else ())
        if picture not in owners and picture.parent in folders and (picture.stem in listed or not listed)
    ]
    for picture in bare:
        with guard(picture):
            found[picture] = picture_size(0, 0, picture), []
    classes, ids = _classes([_listed_classes(root), *([name for name, _ in named] for _, named in found.values())])
    splits = defaultdict[str, list[Sample]](list)
    for number, (picture, (size, named)) in enumerate(sorted(found.items())):
        labels = tuple(replace(label, class_id=ids[name]) for name, label in named)
        folder_names = reversed(owners.get(picture, picture).relative_to(root).parent.parts)
        split = next(filter(UNSPLIT.__ne__, map(split_of, folder_names)), listed.get(picture.stem, UNSPLIT))
        splits[split].append(Sample(number, picture, size, scene_name(picture, path), labels))
    note = f"{len(bare)} of the pictures in {path} have no {suffix} file, and count as showing no object."
    return {split: ImageSet(path, classes, part, "names", (note,) * bool(bare)) for split, part in splits.items()}


def write_sidecars(out: Path, splits: Mapping[str, ImageSet], write: Callable[[Sample, Classes], None]) -> None:
    """Beside the pictures, where the labelling tools look for them."""
    classes = next(iter(splits.values())).classes
    for images in splits.values():
        for sample in images.samples:
            write(sample, classes)
    write_text(out / "labels.txt", "".join(f"{name}\n" for name in classes.values()))


class _Pictures:
    def __init__(self, root: Path) -> None:
        self.all = [path for path in pictures_below(root) if _MASK_FOLDERS.isdisjoint(path.relative_to(root).parts)]
        self._by_stem = defaultdict[str, list[Path]](list)
        self._beside = defaultdict[tuple[Path, str], list[Path]](list)
        for path in self.all:
            self._by_stem[path.stem].append(path)
            self._beside[path.parent, path.stem].append(path)

    def of(self, file: Path, sidecar: Sidecar) -> Path:
        """The file's name goes first, since the name inside it stays behind when files are renamed."""
        stated = PurePosixPath(sidecar.picture.replace("\\", "/"))
        stem = Path(file.stem).stem if Path(file.stem).suffix.lower() in SUFFIXES else file.stem
        if not (near := self._beside.get((file.parent, stem))):
            if stated.stem == stem and (file.parent / stated).is_file() and not stated.is_absolute():
                return Path(os.path.normpath(file.parent / stated))
            near = self._by_stem.get(stem) or self._by_stem.get(stated.stem)
        if not near:
            return sidecar.embedded() if sidecar.embedded else file.with_name(stem + (stated.suffix or ".jpg"))

        def likeness(picture: Path) -> tuple[int, bool, bool]:
            shared = (Counter(picture.parent.parts) & Counter(file.parent.parts)).total()
            usual = any(name.lower() in ("jpegimages", "images") for name in picture.parent.parts[-2:])
            return shared, usual, picture.name == stated.name

        best, *others = sorted(near, key=likeness, reverse=True)
        if others and likeness(others[0]) == likeness(best):
            raise InputError(f"{file} may label {best} or {others[0]}. Put it beside its picture, with the same name.")
        return best


def _listed_splits(root: Path) -> dict[str, str]:
    """By the picture's stem, from VOC's ImageSets. Its lists for single classes have a second column, and a `_`."""
    splits: dict[str, str] = {}
    lists = [file for file in files_in(root / "ImageSets/Main", ".txt") if "_" not in file.stem]
    for file in sorted(lists, key=lambda file: (UNSPLIT, "train", "val", "test").index(split_of(file.stem))):
        names = (PurePosixPath(line.replace("\\", "/")) for _, line in filled_lines(file))
        splits |= {name.stem if name.suffix.lower() in SUFFIXES else name.name: split_of(file.stem) for name in names}
    return splits


def _listed_classes(root: Path) -> list[str]:
    if (file := next(filter(Path.is_file, (root / name for name in _CLASS_LISTS)), None)) is None:
        return []
    lines = [line for _, line in filled_lines(file)]
    if file.name == "labelmap.txt":  # CVAT's, with colours after the names
        lines = [line.partition(":")[0] for line in lines if not line.startswith("#")]
    return [name for name in map(tidied, lines) if name and name not in _NO_CLASSES]


def _classes(lists: Sequence[Iterable[str]]) -> tuple[dict[int, str], dict[str, int]]:
    """Also each spelling's id. Names are typed anew for each picture, so case counts only where one file uses it."""
    spellings, told_apart = Counter[str](), set[str]()
    for names in map(Counter, lists):
        spellings.update(names)
        told_apart |= {key for key, count in Counter(map(folded, names)).items() if count > 1}
    usual = {folded(name): name for name, _ in reversed(spellings.most_common())}
    usual |= {folded(name): name for name in lists[0]}
    meant = {name: name if folded(name) in told_apart else usual[folded(name)] for name in spellings}
    ids = {name: number for number, name in enumerate(dict.fromkeys([*lists[0], *sorted(meant.values())]), 1)}
    return {number: name for name, number in ids.items()}, {name: ids[other] for name, other in meant.items()}
