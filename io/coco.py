"""COCO: entries for one image, and the file of a whole split."""

import json
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any, TextIO

from ..core.frame import Frame, Target
from ..core.task import SceneTask
from .files import replacing
from .pictures import encode_rle

Entry = dict[str, Any]


def image_entry(frame: Frame, file_name: str) -> Entry:
    camera = frame.labels.camera
    return {"id": frame.image_id, "file_name": file_name, "width": camera.width, "height": camera.height}


def annotation(frame: Frame, target: Target) -> Entry:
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
    path: Path, class_names: Mapping[int, str], images: Iterable[Entry], annotations: Iterable[Entry]
) -> None:
    """Streams its entries, so a large dataset takes no more memory than a small one."""
    categories = [{"id": number, "name": name, "supercategory": "part"} for number, name in class_names.items()]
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
