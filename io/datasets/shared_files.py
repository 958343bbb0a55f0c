"""The files that span a dataset, put together from every scene's record."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ...core.errors import PartSynthError
from ...core.parts import Library
from ...core.task import SceneTask
from ...recipe.settings import SPLITS, Recipe
from .format_writer import Contents
from .formats.bop_models import ModelPlan
from .registry import writers_for
from .scene_records import read_record, record_path


def write_shared_files(
    out: Path, recipe: Recipe, library: Library, tasks: Sequence[SceneTask], target: Path, models: ModelPlan
) -> None:
    """From the records in `out`, into `target`."""
    splits = [split for split in SPLITS if any(task.split == split for task in tasks)]

    def listed(key: str, *wanted: str) -> Iterator[Any]:
        return _listed(out, [task for task in tasks if task.split in wanted], key)

    for writer in writers_for(recipe):
        writer.write_shared(target, Contents(recipe, library, models, splits, listed))


def count_contents(out: Path, library: Library, tasks: Sequence[SceneTask]) -> dict[str, Any]:
    """Images by split and procedure, and each class's instances without ignore regions."""
    by_split: Counter[str] = Counter()
    by_procedure: Counter[str] = Counter()
    for task in tasks:
        by_split[task.split] += len(task.image_ids)
        by_procedure[task.procedure] += len(task.image_ids)
    instances = Counter(entry["category_id"] for entry in _listed(out, tasks, "annotations") if not entry["iscrowd"])
    return {
        "images": by_split.total(),
        "scenes": len(tasks),
        "splits": dict(by_split),
        "procedures": dict(by_procedure),
        "instances": {name: instances[number] for number, name in library.class_names.items()},
    }


def _listed(out: Path, tasks: Sequence[SceneTask], key: str) -> Iterator[Any]:
    for task in tasks:
        if not (record := read_record(path := record_path(out, task))):  # made by another shard
            raise PartSynthError(f"{path} is damaged. Run the command without --shard to make that scene again.")
        yield from record[key]
