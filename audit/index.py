"""A dataset's images and COCO entries in a scratch database, so that memory stays flat however large it is."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ijson

from ..io.datasets.class_names import same_ids
from ..io.datasets.formats import coco
from ..io.datasets.formats.coco_entries import annotation, categories_of
from ..io.datasets.generated import failed_scenes
from ..io.datasets.label_files import image_id, whole
from ..io.datasets.registry import read_sets
from ..io.datasets.sets import ImageSet
from ..io.files import read_json
from ..procedures.schedule import dataset_tasks
from .dataset import Dataset
from .faults import Faults

_TABLES = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE item (key INTEGER PRIMARY KEY, image_id, split, scene, procedure, origin, number);
CREATE TABLE coco_image (file, image_id, entry);
CREATE TABLE coco_annotation (file, image_id, id, entry);
"""


@dataclass(frozen=True)
class Item:
    """One image. `origin` is its place in the dataset's list of COCO files or BOP scenes.

    `number` is a generated image's place in its scene.
    """

    key: int
    image_id: Any
    split: str
    scene: int
    procedure: str
    origin: int
    number: int = 0


class Index:
    def __init__(self, path: Path) -> None:
        self.database = sqlite3.connect(path)

    def __len__(self) -> int:
        """One more than the last key. Generated images have their ids as keys, so a failed scene leaves a gap."""
        return self.database.execute("SELECT coalesce(max(key) + 1, 0) FROM item").fetchone()[0]

    def items(self, keys: range) -> list[Item]:
        query = "SELECT * FROM item WHERE key >= ? AND key < ? ORDER BY key"
        return [Item(*row) for row in self.database.execute(query, (keys.start, keys.stop))]

    def coco_entries(self, table: str, item: Item) -> list[Any]:
        query = f"SELECT entry FROM coco_{table} WHERE image_id = ? AND file = ? ORDER BY rowid"
        return [json.loads(entry) for (entry,) in self.database.execute(query, (item.image_id, item.origin))]


def build_index(dataset: Dataset, path: Path, faults: Faults) -> tuple[Index, list[dict[int, Any]]]:
    """Also gives each COCO file's categories, by an id that a class has in all files."""
    index = Index(path)
    database = index.database
    database.executescript(_TABLES)
    categories: list[dict[int, Any]] = []
    splits = [coco.split_name(file) for file in dataset.coco_files]
    for number, file in enumerate(dataset.coco_files):
        categories.append({})
        with faults.reading(file):
            categories[-1] = {whole(entry["id"]): entry for entry in categories_of(list(_listed(file, "categories")))}
            _insert(database, number, _listed(file, "images"), _listed(file, "annotations"))
    if dataset.label_set:
        with faults.reading(dataset.label_set):
            for split, images in (read_sets(dataset.label_set, faults.reading) or {}).items():
                splits.append(split)
                categories.append({key: {"id": key, "name": name} for key, name in images.classes.items()})
                _insert(database, len(splits) - 1, *_entries(images, dataset.root))
    for table in ("image", "annotation"):
        database.execute(f"CREATE INDEX by_{table} ON coco_{table} (image_id, file)")
    if dataset.recipe:
        rows = ((row[0], *row) for row in _generated_items(dataset))
    else:
        rows = ((key, *row, 0) for key, row in enumerate(_items(dataset, index, splits, faults)))
    database.executemany("INSERT INTO item VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
    database.commit()
    return index, categories if dataset.recipe else _numbered_alike(categories)


def _insert(database: sqlite3.Connection, number: int, images: Iterable[Any], annotations: Iterable[Any]) -> None:
    rows = ((number, image_id(entry["id"]), json.dumps(entry)) for entry in images)
    database.executemany("INSERT INTO coco_image VALUES (?, ?, ?)", rows)
    notes = ((number, image_id(entry["image_id"]), entry.get("id"), json.dumps(entry)) for entry in annotations)
    database.executemany("INSERT INTO coco_annotation VALUES (?, ?, ?, ?)", notes)


def _entries(images: ImageSet, root: Path) -> tuple[Iterator[Any], Iterator[Any]]:
    """The pictures' names are their ids, by which the user can find them."""
    named = {_name_of(sample.path, root): sample for sample in images.samples}
    return (
        (coco.picture_entry(name, str(sample.path), sample.size) for name, sample in named.items()),
        (annotation(name, label) for name, sample in named.items() for label in sample.labels),
    )


def _name_of(picture: Path, root: Path) -> str:
    return Path(os.path.relpath(picture, root) if picture.anchor == root.anchor else picture.name).as_posix()


def _numbered_alike(categories: list[dict[int, Any]]) -> list[dict[int, Any]]:
    """Files from elsewhere may each number the classes differently."""
    known, renumbered = dict[int, str](), []
    for listed in categories:
        names = {key: str(entry.get("name", key)) for key, entry in listed.items()}
        ids = same_ids(names, known)
        for key in [key for key in names if key not in ids]:
            ids[key] = max(*known, *names) + 1 if key in known else key
            known[ids[key]] = names[key]
        renumbered.append({ids[key]: entry for key, entry in listed.items()})
    return renumbered


def _listed(file: Path, key: str) -> Iterator[Any]:
    with file.open("rb") as stream:
        if stream.read(3) != b"\xef\xbb\xbf":  # Windows tools begin JSON with this mark
            stream.seek(0, os.SEEK_SET)
        yield from ijson.items(stream, f"{key}.item", use_float=True)


def _generated_items(dataset: Dataset) -> Iterator[tuple[Any, ...]]:
    """The recipe says which images there must be, and where."""
    recipe = dataset.recipe
    assert recipe and recipe.procedures
    files = {file.stem.removeprefix("instances_"): number for number, file in enumerate(dataset.coco_files)}
    failed = failed_scenes(dataset.description)  # reported once, as an unfinished dataset
    for task in dataset_tasks(recipe, dataset.description.get("short_scenes", {})):
        for key in task.image_ids if task.index not in failed else ():
            yield key, task.split, task.index, task.procedure, files.get(task.split, -1), key - task.image_ids.start


def _items(dataset: Dataset, index: Index, splits: list[str], faults: Faults) -> Iterator[tuple[Any, ...]]:
    for number, key, text in index.database.execute("SELECT * FROM coco_image ORDER BY rowid"):
        entry = json.loads(text)
        yield key, splits[number], str(entry.get("scene_id", "")), str(entry.get("procedure", "")), number
    for number, folder in enumerate(dataset.bop_scenes):
        with faults.reading(folder / "scene_gt.json"):
            for key in sorted(map(int, read_json(folder / "scene_gt.json"))):
                yield key, folder.parent.name, folder.name, "", number
