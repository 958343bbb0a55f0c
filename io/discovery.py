"""Finding the input files below a folder, without what PartSynth itself has written there."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from ..core.errors import InputError

MAX_FILES = 300_000
OUTPUT_MARKER = ".partsynth-output"
_MARKERS = {OUTPUT_MARKER, ".partsynth", ".partsynth-report"}
# By these a folder is known that has no marker: 0.1.0 wrote none, and copying can lose hidden files.
_RECORDS = dict.fromkeys(("dataset.json", "model.json", "study.json"), rb'"generator": "partsynth"') | {
    "mix.json": rb'"synthetic_images"',
    "data.js": rb"^showReport\(",
}
_SET_START = rb'^\{"info": \{("yolo": "\w+")?\}, "licenses": \[\], "categories": \[\{"id": \d+, "name": '
_OVERLAY = re.compile(r"(sheet_\d{3}|\d{6})\.png|\..*")


def files_below(folder: Path) -> list[Path]:
    """In a fixed order, through links, and without hidden files such as those that macOS leaves in archives.

    An output folder is left out, unless it is `folder` or holds it.
    """
    found, visited = list[Path](), set[str]()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        if real in visited or (visited and _is_other_output(Path(parent), {*folders, *names}, folder)):
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        found += [Path(parent, name) for name in names if not name.startswith(".")]
        if len(found) > MAX_FILES:
            raise InputError(f"{folder} holds more than {MAX_FILES:,} files. Name a folder with only what is needed.")
    return sorted(found, key=Path.as_posix)


def _is_other_output(folder: Path, names: set[str], named: Path) -> bool:
    """Within an output that was named, such as `occlude`'s, an unmarked set is a part of it."""
    if names & _MARKERS or _is_overlays(names):
        return True
    if not _is_output(folder, names):
        return False
    above = named.resolve()
    return not any(_is_output(path, _names_in(path)) for path in (above, *above.parents))


def _is_output(folder: Path, names: set[str]) -> bool:
    return bool(
        names & _MARKERS
        or any(_holds(folder / name, _RECORDS[name]) for name in names & _RECORDS.keys())
        or ({"annotations", "images", "labels", "data.yaml"} <= names and _is_set(folder))
        or _is_covered(folder, names)
        or ({"Classes", "Structure"} <= names and _is_export(folder))
    )


def _is_overlays(names: Collection[str]) -> bool:
    return "sheet_001.png" in names and all(map(_OVERLAY.fullmatch, names))


def _is_covered(folder: Path, names: Collection[str]) -> bool:
    shown = all(name.startswith(("covered_", ".")) for name in names)
    return shown and any(_is_set(folder / name) for name in names)


def _is_set(folder: Path) -> bool:
    return any(_holds(file, _SET_START) for file in folder.glob("annotations/instances_*.json"))


def _is_export(folder: Path) -> bool:
    sides = (file for kind in ("Classes", "Structure") for file in folder.glob(f"{kind}/*.json"))
    return any(_holds(file, rb'^\{\s+"name": .*\s+"category": .*\s+"category_id": ') for file in sides)


def _holds(path: Path, pattern: bytes) -> bool:
    try:
        with path.open("rb") as file:
            return bool(re.search(pattern, file.read(4096)))
    except OSError:
        return False


def _names_in(folder: Path) -> set[str]:
    try:
        return set(os.listdir(folder))
    except OSError:  # a folder above may be closed to us
        return set()
