"""COCO: entries for one image, and the file of a whole split."""

import json
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from ...core.frame import Frame, Target
from ...core.geometry import UNIT_BOX_CORNERS, UNIT_BOX_EDGES
from ...core.task import SceneTask
from ...recipe.settings import Recipe
from ..encoding import encode_rle
from ..files import replacing

Entry = dict[str, Any]


def image_entry(frame: Frame, file_name: str) -> Entry:
    camera = frame.labels.camera
    return {"id": frame.image_id, "file_name": file_name, "width": camera.width, "height": camera.height}


def annotations(frame: Frame) -> list[Entry]:
    return [_annotation(frame, target) for target in frame.labels.visible_targets]


def with_keypoints(frame: Frame, entries: list[Entry]) -> list[Entry]:
    if not frame.keypoints:
        return entries
    completed = []
    for target, entry in zip(frame.labels.visible_targets, entries, strict=True):
        points = frame.keypoints[target.instance_id].tolist()
        flat = [number for x, y, state in points for number in (round(x, 3), round(y, 3), int(state))]
        completed.append(entry | {"keypoints": flat, "num_keypoints": sum(state > 0 for state in flat[2::3])})
    return completed


def keypoint_fields(recipe: Recipe) -> dict[int, Entry]:
    """What each class's category says about its keypoints. COCO counts a skeleton's points from 1."""
    corners = [f"{x}x{y}y{z}z" for x, y, z in np.where(UNIT_BOX_CORNERS > 0, "+", "-")]
    box: Entry = {"keypoints": corners, "skeleton": (UNIT_BOX_EDGES + 1).tolist()}
    fields = dict.fromkeys(recipe.class_ids.values(), box)
    for name, points in recipe.keypoints.points.items():
        fields[recipe.class_ids[name]] = {"keypoints": [f"p{index}" for index in range(len(points))], "skeleton": []}
    return fields if recipe.keypoints.enabled else {}


def _annotation(frame: Frame, target: Target) -> Entry:
    return {
        "image_id": frame.image_id,
        "category_id": target.part.category_id,
        "bbox": target.visible_box.xywh,
        "area": target.visible_px,
        "iscrowd": int(target.sliver),
        "visib_fract": target.visible_fraction,
        "segmentation": encode_rle(frame.labels.whole_picture(target, target.visible)),
    }


def scene_fields(task: SceneTask) -> Entry:
    return {"procedure": task.procedure, "scene_id": task.index}


def write_coco(
    path: Path,
    class_names: Mapping[int, str],
    images: Iterable[Entry],
    annotations: Iterable[Entry],
    more: Mapping[int, Entry] | None = None,
) -> None:
    """Streams its entries, so a large dataset takes no more memory than a small one. `more` adds to categories."""
    categories = [{"id": number, "name": name, "supercategory": "part"} for number, name in class_names.items()]
    categories = [entry | (more or {}).get(number, {}) for number, entry in zip(class_names, categories, strict=True)]
    head = {"info": {"description": "Rendered with PartSynth"}, "licenses": [], "categories": categories}
    ids = count(1)  # pycocotools reads an annotation id of 0 as "no match"
    with replacing(path) as temporary, temporary.open("w", encoding="ascii", newline="\n") as file:
        file.write(json.dumps(head).removesuffix("}"))
        _write_list(file, "images", images, lambda entry: entry)
        _write_list(file, "annotations", annotations, lambda entry: {"id": next(ids), **entry})
        file.write("}\n")


def _write_list(file: TextIO, key: str, entries: Iterable[Entry], complete: Callable[[Entry], Entry]) -> None:
    file.write(f',\n"{key}": [')
    for index, entry in enumerate(entries):
        file.write(("," if index else "") + "\n" + json.dumps(complete(entry)))
    file.write("]")
