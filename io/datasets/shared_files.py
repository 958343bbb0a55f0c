"""The files that span a dataset, put together from every scene's record."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from ...core.errors import PartSynthError
from ...core.geometry.camera import Camera
from ...core.parts import Library
from ...core.task import SceneTask
from ...recipe.settings import SPLITS, Recipe
from ..files import write_json, write_json_list
from .formats import coco
from .formats.bop_models import ModelPlan, write_bop_models
from .formats.yolo import keypoint_count, write_data_yaml
from .scene_records import read_record, record_path


def write_shared_files(
    out: Path, recipe: Recipe, library: Library, tasks: Sequence[SceneTask], target: Path, models: ModelPlan
) -> None:
    """From the records in `out`, into `target`."""
    splits = [split for split in SPLITS if any(task.split == split for task in tasks)]

    def listed(key: str, split: str) -> Iterator[Any]:
        return _listed(out, [task for task in tasks if task.split == split], key)

    if "coco" in recipe.outputs:
        for split in splits:
            path = target / f"annotations/instances_{split}.json"
            entries = listed("images", split), listed("annotations", split)
            coco.write_coco(path, library.class_names, *entries, coco.keypoint_fields(recipe))
    if "yolo" in recipe.outputs:
        write_data_yaml(target, splits, library.class_names, keypoint_count(recipe))
    if "bop" in recipe.outputs:
        write_bop_models(target, recipe, library, models)
        coarsest = max(_listed(out, tasks, "depth_scales"))
        _write_bop_root(target, recipe.camera.pinhole, coarsest, splits[-1])
        write_json_list(target / "bop/test_targets_bop19.json", listed("bop_targets", splits[-1]))
        images = groupby(
            listed("bop_targets", splits[-1]), lambda one: {key: one[key] for key in ("scene_id", "im_id")}
        )
        write_json_list(target / "bop/test_targets_bop24.json", (image for image, _ in images))


def count_contents(out: Path, library: Library, tasks: Sequence[SceneTask]) -> dict[str, Any]:
    """Images by split and procedure, and each class's instances without slivers."""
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


def _write_bop_root(out: Path, camera: Camera, depth_scale: float, split: str) -> None:
    """`split` is the one to score on."""
    write_json(out / "bop/camera.json", vars(camera) | {"depth_scale": depth_scale}, indent=2)
    write_json(
        out / "bop/dataset_info.json", {"description": "Rendered with PartSynth", "targets_split": split}, indent=2
    )


def _listed(out: Path, tasks: Sequence[SceneTask], key: str) -> Iterator[Any]:
    for task in tasks:
        if not (record := read_record(path := record_path(out, task))):  # in another shard's share
            raise PartSynthError(f"{path} is damaged. Run the command without --shard to make that scene again.")
        yield from record[key]
