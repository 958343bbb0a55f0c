"""One image's BOP files."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ...core.geometry.transforms import MM_PER_M, Array, pose
from ...io.datasets.outlines import decoded_mask
from ...io.files import read_json
from ...io.overlays import projected_wire
from ..dataset import Dataset
from ..faults import DISAGREE, Faults
from ..index import Item
from ..posed_models import check_posed_model
from .reading import Instance, Pictures, Reading, box_of, is_rotation, read_pixels

_scene_file = lru_cache(maxsize=8)(read_json)


@cache
def _models_info(models: Path | None) -> dict[str, Any]:
    try:
        return dict(read_json(models / "models_info.json")) if models else {}
    except (OSError, ValueError, TypeError):  # reported once, with the files of the whole dataset
        return {}


def read_bop(dataset: Dataset, item: Item, pictures: Pictures, faults: Faults) -> Reading | None:
    """Scenes from elsewhere may lack depth, masks and scene_gt_info.json."""
    recipe, stem = dataset.recipe, f"{item.image_id:06d}"
    folder = dataset.root / f"bop/{item.split}_pbr/{item.scene:06d}" if recipe else dataset.bop_scenes[item.origin]
    usual = [f"{kind}/{stem}.{suffix}" for kind in ("rgb", "gray") for suffix in ("png", "jpg", "tif")]
    names = [f"rgb/{stem}.{recipe.files.picture}"] if recipe else usual
    picture_path = next((folder / name for name in names if (folder / name).exists()), folder / names[0])
    reading, entries = Reading("BOP", [], pictures.read(picture_path), picture_path), {}
    before = faults.counts.total()
    for name in ("camera", "gt", "gt_info"):
        if recipe or (folder / f"scene_{name}.json").exists():
            with faults.reading(path := folder / f"scene_{name}.json"):
                entries[name] = _scene_file(path)[str(item.image_id)]
    if "camera" in entries:
        with faults.reading(folder / "scene_camera.json"):
            reading.camera_matrix = np.reshape(entries["camera"]["cam_K"], (3, 3)).astype(float)
            reading.depth_step_m = float(entries["camera"].get("depth_scale", 1)) / MM_PER_M
    if recipe or (folder / f"depth/{stem}.png").exists():
        with faults.reading(path := folder / f"depth/{stem}.png"):
            reading.depth_m = read_pixels(path) * np.float32(reading.depth_step_m)
    masks: dict[tuple[str, int], Array] = {}
    for key in ((kind, number) for number in range(len(entries.get("gt", ()))) for kind in ("mask", "mask_visib")):
        path = folder / f"{key[0]}/{stem}_{key[1]:06d}.png"
        if recipe or (key[0] == "mask_visib" and path.exists()):
            with faults.reading(path):
                masks[key] = read_pixels(path, "L") > 0
    if faults.counts.total() > before:
        return None
    with faults.reading(folder / "scene_gt.json"):
        _add_instances(dataset, item, reading, entries, masks, faults)
        if recipe:
            with faults.reading(folder / "scene_gt_coco.json"):
                _check_scene_coco(_scene_file(folder / "scene_gt_coco.json"), item, entries["gt"], masks, faults)
        return reading
    return None


def _add_instances(
    dataset: Dataset, item: Item, reading: Reading, entries: dict[str, Any], masks: Any, faults: Faults
) -> None:
    infos = entries.get("gt_info", [{}] * len(entries["gt"]))
    shared: Array = np.zeros_like(np.asarray(reading.depth_m), bool)
    if dataset.recipe and dataset.recipe.materials.has_clear:
        shared |= sum(masks["mask_visib", number] for number in range(len(infos))) > 1
    for number, (entry, info) in enumerate(zip(entries["gt"], infos, strict=True)):
        model, mask = _models_info(dataset.models).get(str(entry["obj_id"]), {}), masks.get(("mask_visib", number))
        instance = Instance(model.get("category_id", entry["obj_id"]), (0, 0, 0, 0), mask, info.get("visib_fract"))
        instance.pose_m = pose(np.reshape(entry["cam_R_m2c"], (3, 3)), np.ravel(entry["cam_t_m2c"]) / MM_PER_M)
        if "min_x" in model:
            low, size = (np.array([model[f"{name}_{axis}"] for axis in "xyz"]) / MM_PER_M for name in ("min", "size"))
            instance.bounds_m = np.stack([low, low + size])
            instance.model_in_part_m = np.array(model.get("centre_in_drafting_frame", [0, 0, 0])) / MM_PER_M
        instance.box = _box(instance, info, reading.camera_matrix)
        if dataset.recipe and dataset.models and mask is not None:
            limits = dataset.slivers(item.image_id, item.procedure)
            instance.ignored = limits.is_ignored(int(np.count_nonzero(mask)), info["visib_fract"], mask.size)
            _check_info(number, instance, masks["mask", number], info, reading, faults)
            posed = is_rotation(instance.pose_m[:3, :3])
            faults.expect(posed, "pose", f"BOP's instance {number} is no rotation")
            if faults.expect(model, "unknown class", f"BOP has the obj_id {entry['obj_id']}") and posed:
                path = dataset.models / f"obj_{entry['obj_id']:06d}.ply"
                with faults.reading(path):
                    check_posed_model(number, path, instance, masks["mask", number], shared, info, reading, faults)
        if instance.box[2] > 0:
            reading.instances.append(instance)


def _box(instance: Instance, info: Any, camera_matrix: Array | None) -> tuple[float, ...]:
    if instance.mask is not None:
        return box_of(instance.mask)
    if "bbox_visib" in info:
        return tuple(np.add(info["bbox_visib"], [0, 0, 1, 1]).tolist())
    points = np.reshape(projected_wire(camera_matrix, instance.pose_m, instance.bounds_m), (-1, 2))
    return (*points.min(axis=0).tolist(), *np.ptp(points, axis=0).tolist()) if len(points) else (0, 0, 0, 0)


def _check_info(number: int, instance: Instance, whole: Array, info: Any, reading: Reading, faults: Faults) -> None:
    assert instance.mask is not None and reading.depth_m is not None
    count = np.count_nonzero(instance.mask)
    expected = {
        "px_count_visib": count,
        "px_count_valid": np.count_nonzero(reading.depth_m[whole]),
        "bbox_visib": np.subtract(instance.box, [0, 0, 1, 1]).tolist() if count else [-1] * 4,
        "visib_fract": count / max(info["px_count_all"], 1),
    }
    for key, value in expected.items():
        detail = f"instance {number} has {key} {info[key]}, but its mask gives {value}"
        faults.expect(np.allclose(info[key], value, rtol=0, atol=1e-3), "scene_gt_info", detail)
    if (instance.mask > whole).any():
        faults.add("mask", f"BOP's instance {number} is visible outside its silhouette")


def _check_scene_coco(coco: Any, item: Item, poses: Any, masks: Any, faults: Faults) -> None:
    notes = [note for note in coco["annotations"] if note["image_id"] == item.image_id]
    seen = [number for number in range(len(poses)) if masks["mask_visib", number].any()]
    agree = len(notes) == len(seen) and all(
        note["category_id"] == poses[number]["obj_id"]
        and tuple(note["bbox"]) == box_of(masks["mask", number])
        and np.array_equal(decoded_mask(note["segmentation"], masks["mask", number].shape), masks["mask_visib", number])
        for note, number in zip(notes, seen, strict=True)
    )
    faults.expect(agree, DISAGREE, "scene_gt_coco.json does not hold the instances of scene_gt.json")
