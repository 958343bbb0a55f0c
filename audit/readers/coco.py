"""One image's COCO entries."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ...core.geometry.transforms import MM_PER_M, Array, pose
from ...io.datasets.formats import coco
from ...io.datasets.formats.coco_entries import read_label
from ...io.datasets.label_files import picture_size, whole
from ...io.datasets.outlines import decoded_mask
from ...io.datasets.sets import Label
from ...io.meshes.mesh_file import read_mesh
from ..dataset import Dataset
from ..faults import DISAGREE, LEAK, Faults
from ..index import Index, Item
from .reading import Instance, Pictures, Reading, box_of


def read_coco(
    dataset: Dataset, index: Index, item: Item, categories: Mapping[int, Any], pictures: Pictures, faults: Faults
) -> Reading | None:
    images = index.coco_entries("image", item)
    if not faults.expect(images, "missing image", f"the COCO file of {item.split} does not list it"):
        return None
    image, file = images[0], dataset.label_set or dataset.coco_files[item.origin]
    with faults.reading(file):
        path = _picture_path(dataset, file, image)
        size = picture_size(image.get("width"), image.get("height"), path)[::-1]
        picture = pictures.read(path, size[::-1])
        if picture is not None:
            faults.expect(picture.shape[:2] == size, "picture size", f"its labels are for {size[1]} x {size[0]}")
        if dataset.recipe:
            faults.expect(path.stem == f"{item.image_id:06d}", DISAGREE, f"COCO names the picture {path.name}")
            same_scene = (image["scene_id"], image["procedure"]) == (item.scene, item.procedure)
            faults.expect(same_scene, LEAK, f"COCO puts it in scene {image['scene_id']}, not {item.scene}")
        ids, instances = {whole(entry["id"]): key for key, entry in categories.items()}, []
        for entry in index.coco_entries("annotation", item):
            label = read_label(entry, size[::-1])
            if dataset.recipe or not label.is_empty:
                faults.expect(label.class_id in ids, "unknown class", f"COCO has the class id {label.class_id}")
                label = replace(label, class_id=ids.get(label.class_id, label.class_id))
                instances.append(
                    _instance(dataset, item, entry, label, size, categories.get(label.class_id, {}), faults)
                )
        matrix = np.reshape(image["cam_K"], (3, 3)) if "cam_K" in image else None
        return Reading("COCO", instances, picture, path, camera_matrix=matrix)
    return None


def _instance(
    dataset: Dataset, item: Item, entry: Any, label: Label, size: tuple[int, ...], category: Any, faults: Faults
) -> Instance:
    mask = None if label.outline is None else decoded_mask(label.outline, size)
    instance = Instance(label.class_id, label.box, mask, label.visible, label.ignored)
    if "cam_R_m2c" in entry:
        instance.pose_m = pose(np.reshape(entry["cam_R_m2c"], (3, 3)), np.array(entry["cam_t_m2c"]) / MM_PER_M)
        instance.bounds_m = _model_bounds_m(dataset.root / category.get("model", ""))
    if dataset.recipe:
        if dataset.recipe.is_sequence(item.procedure):
            instance.track_id = entry["track_id"]
        if mask is None or label.visible is None:
            raise KeyError("a mask or visib_fract")
        area, limits = int(np.count_nonzero(mask)), dataset.slivers(item.image_id, item.procedure)
        detail = f"COCO has {entry['bbox']} and {entry['area']} px for a mask at {list(box_of(mask))} of {area} px"
        fits = (*entry["bbox"], entry["area"]) == (*box_of(mask), area)
        faults.expect(fits and area, "box is not the mask's", detail)
        flagged_right = label.ignored == limits.is_ignored(area, label.visible, mask.size)
        faults.expect(flagged_right, "sliver", f"COCO's iscrowd is {entry['iscrowd']} at {entry['bbox']}")
    return instance


@cache
def _model_bounds_m(path: Path) -> Array | None:
    return read_mesh(path, "mm").mesh.bounds_m if path.is_file() else None


def _picture_path(dataset: Dataset, file: Path, image: Any) -> Path:
    if dataset.recipe or dataset.label_set:
        return dataset.root / image["file_name"]
    folders = [dataset.picture_folder] if dataset.picture_folder else coco.picture_folders(file)
    return coco.picture_path(image, folders, dataset.picture_folder or file.parent)
