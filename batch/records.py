"""Which scenes a folder holds, and clearing away what belongs to none of them."""

import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ..core.task import SceneTask
from ..io.dataset import record_path
from ..io.files import HALF_WRITTEN, names_in

_IMAGE_FOLDERS = ("hdf5", "images", "labels", "crops", "bop")


def records_folder(out: Path) -> Path:
    return record_path(out, SceneTask(0, "", "", range(1))).parent


def image_count(tasks: Iterable[SceneTask]) -> int:
    return sum(len(task.image_ids) for task in tasks)


def unfinished(out: Path, tasks: Iterable[SceneTask]) -> list[SceneTask]:
    names = names_in(records_folder(out))
    return [task for task in tasks if not names or record_path(out, task).name not in names]


def tidy(out: Path, tasks: Sequence[SceneTask]) -> list[SceneTask]:
    """Removes what killed workers and failed scenes left, and returns the scenes that are there.

    A picture whose labels were never written would be taught as background.
    """
    names = names_in(records_folder(out))
    kept, lost_images, lost_scenes = [], set[str](), set[str]()
    for task in tasks:
        # The last scene of a dataset that was extended may be there with fewer images.
        prefixes = (replace(task, image_ids=task.image_ids[:count]) for count in range(len(task.image_ids), 0, -1))
        if found := next((prefix for prefix in prefixes if record_path(out, prefix).name in names), None):
            kept.append(found)
            names.remove(record_path(out, found).name)
        else:
            lost_scenes.add(f"{task.index:06d}")
        lost_images.update(f"{image_id:06d}" for image_id in task.image_ids[len(found.image_ids) if found else 0 :])
    for name in names:
        (records_folder(out) / name).unlink(missing_ok=True)
    for folder in (*out.glob(".report-*/"), *(one for one in out.glob("bop/*_pbr/*/") if one.name in lost_scenes)):
        shutil.rmtree(folder)
    for parent, _, files in os.walk(out):
        holds_images = lost_images and os.path.relpath(parent, out).split(os.sep)[0] in _IMAGE_FOLDERS
        for name in files:
            if HALF_WRITTEN.fullmatch(name) or (holds_images and name[:6] in lost_images):
                Path(parent, name).unlink(missing_ok=True)
    return kept
