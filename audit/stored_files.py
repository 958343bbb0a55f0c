"""Holding a dataset's files against what was recorded when they were written, which finds damage in any format."""

import os
import re

from ..io.datasets.damage import EDITED, MISSING, WHOLE, condition_of
from ..io.datasets.scene_records import (
    SETTINGS_FILE,
    SHARED_FILE,
    changed_files,
    read_record,
    read_state,
    record_path,
    records_folder,
)
from ..procedures.schedule import dataset_tasks
from .dataset import Dataset
from .faults import Faults

_FORMATS = {
    "hdf5": {"hdf5"},
    "bop": {"bop"},
    "annotations": {"coco"},
    "images": {"coco", "yolo"},
    "mot": {"mot"},
    "labels": {"yolo"},
    "data.yaml": {"yolo"},
}


def check_stored_files(dataset: Dataset, faults: Faults) -> None:
    root, recipe, description = dataset.root, dataset.recipe, dataset.description
    if not recipe or not records_folder(root).parent.is_dir():
        return

    def note(name: str, condition: str, where: str = "dataset") -> None:
        if (formats := _FORMATS.get(name.partition("/")[0])) and formats.isdisjoint(dataset.formats):
            return
        if condition == EDITED:
            faults.edited.append(name)
        elif condition != WHOLE:
            faults.add_damage(name, "" if condition == MISSING else condition, where)

    def unreadable(name: str) -> None:
        note(name, "it is damaged" if (root / name).exists() else MISSING)

    shared = read_state(root / SHARED_FILE)
    if not read_state(root / SETTINGS_FILE):
        unreadable(SETTINGS_FILE)
    if not shared and "made_by" in description and "counts" in description:
        unreadable(SHARED_FILE)
    found = [path for pattern in ("*.json", "models*/*.ply", "models*/*.json") for path in root.glob(f"bop/{pattern}")]
    for name, written in (shared.get("files") or {faults.name_of(path): {} for path in found}).items():
        note(name, condition_of(root / name, written))
    for task in dataset_tasks(recipe, description.get("short_scenes", {})):
        if not (record := read_record(path := record_path(root, task))):
            if description.get("complete") or path.exists():
                unreadable(faults.name_of(path))
            continue
        for name, condition in changed_files(root, record, recipe).items():
            image = re.match(r"\d{6}", "" if name.startswith("mot/") else os.path.basename(name))  # frames count from 1
            note(name, condition, f"image {image[0] if image else task.image_ids.start:0>6}")
