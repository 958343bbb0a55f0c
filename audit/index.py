"""A dataset's images and COCO entries in a scratch database, so that memory stays flat however large it is."""

import json
import os
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ijson

from ..io.files import read_json
from ..procedures.schedule import scene_tasks
from .dataset import Dataset
from .faults import Faults

_TABLES = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE item (key INTEGER PRIMARY KEY, image_id, split, scene, procedure, origin);
CREATE TABLE coco_image (file, image_id, entry);
CREATE TABLE coco_annotation (file, image_id, id, entry);
"""


@dataclass(frozen=True)
class Item:
    """One image. `origin` is its place in the dataset's list of COCO files or BOP scenes."""

    key: int
    image_id: Any
    split: str
    scene: int
    procedure: str
    origin: int


class Index:
    def __init__(self, path: Path) -> None:
        self.database = sqlite3.connect(path)

    def __len__(self) -> int:
        return self.database.execute("SELECT count(*) FROM item").fetchone()[0]

    def items(self, keys: range) -> list[Item]:
        query = "SELECT * FROM item WHERE key >= ? AND key < ? ORDER BY key"
        return [Item(*row) for row in self.database.execute(query, (keys.start, keys.stop))]

    def coco_entries(self, table: str, item: Item) -> list[Any]:
        query = f"SELECT entry FROM coco_{table} WHERE image_id = ? AND file = ? ORDER BY rowid"
        return [json.loads(entry) for (entry,) in self.database.execute(query, (item.image_id, item.origin))]


def build_index(dataset: Dataset, path: Path, faults: Faults) -> tuple[Index, list[dict[int, Any]]]:
    """Also gives each COCO file's categories by id."""
    index = Index(path)
    database = index.database
    database.executescript(_TABLES)
    categories: list[dict[int, Any]] = []
    for number, file in enumerate(dataset.coco_files):
        categories.append({})
        with faults.reading(file):
            categories[-1] = {int(entry["id"]): entry for entry in _listed(file, "categories")}
            images = ((number, entry["id"], json.dumps(entry)) for entry in _listed(file, "images"))
            database.executemany("INSERT INTO coco_image VALUES (?, ?, ?)", images)
            notes = ((number, e["image_id"], e.get("id"), json.dumps(e)) for e in _listed(file, "annotations"))
            database.executemany("INSERT INTO coco_annotation VALUES (?, ?, ?, ?)", notes)
    for table in ("image", "annotation"):
        database.execute(f"CREATE INDEX by_{table} ON coco_{table} (image_id, file)")
    rows = (
        (key, *row) for key, row in enumerate(_own_items(dataset) if dataset.recipe else _items(dataset, index, faults))
    )
    database.executemany("INSERT INTO item VALUES (?, ?, ?, ?, ?, ?)", rows)
    database.commit()
    return index, categories


def _listed(file: Path, key: str) -> Iterator[Any]:
    with file.open("rb") as stream:
        if stream.read(3) != b"\xef\xbb\xbf":  # Windows tools begin JSON with this mark
            stream.seek(0, os.SEEK_SET)
        yield from ijson.items(stream, f"{key}.item", use_float=True)


def _own_items(dataset: Dataset) -> Iterator[tuple[Any, ...]]:
    """The recipe says which images there must be, and where."""
    recipe = dataset.recipe
    assert recipe and recipe.procedures
    files = {file.stem.removeprefix("instances_"): number for number, file in enumerate(dataset.coco_files)}
    for task in scene_tasks(recipe.procedures, recipe.split, recipe.images, recipe.views_per_scene):
        for image_id in task.image_ids:
            yield image_id, task.split, task.index, task.procedure, files.get(task.split, -1)


def _items(dataset: Dataset, index: Index, faults: Faults) -> Iterator[tuple[Any, ...]]:
    for number, image_id, text in index.database.execute("SELECT * FROM coco_image ORDER BY rowid"):
        entry, split = json.loads(text), dataset.coco_files[number].stem.removeprefix("instances_")
        yield image_id, split, str(entry.get("scene_id", "")), str(entry.get("procedure", "")), number
    for number, folder in enumerate(dataset.bop_scenes):
        with faults.reading(folder / "scene_gt.json"):
            for image_id in sorted(map(int, read_json(folder / "scene_gt.json"))):
                yield image_id, folder.parent.name, folder.name, "", number
