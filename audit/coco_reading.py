"""One image's COCO entries."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from ..core.geometry import MM_PER_M, Array, pose
from ..io.meshes.mesh_file import read_mesh
from .dataset import Dataset
from .faults import Faults
from .index import Index, Item
from .reading import Instance, Pictures, Reading, box_of


def read_coco(
    dataset: Dataset, index: Index, item: Item, categories: Mapping[int, Any], pictures: Pictures, faults: Faults
) -> Reading | None:
    images = index.coco_entries("image", item)
    if not faults.expect(images, "missing image", f"the COCO file of {item.split} does not list it"):
        return None
    image, file = images[0], dataset.coco_files[item.origin]
    with faults.reading(file):
        path = _picture_path(dataset, file, str(image["file_name"]).replace("\\", "/"))
        picture = pictures.read(path)
        size = (image["height"], image["width"]) if "height" in image or picture is None else picture.shape[:2]
        if picture is not None:
            faults.expect(picture.shape[:2] == size, "picture size", f"COCO says {size[1]} x {size[0]}")
        if dataset.recipe:
            faults.expect(
                path.stem == f"{item.image_id:06d}", "formats disagree", f"COCO names the picture {path.name}"
            )
            same_scene = (image["scene_id"], image["procedure"]) == (item.scene, item.procedure)
            faults.expect(
                same_scene, "scene in two splits", f"COCO puts it in scene {image['scene_id']}, not {item.scene}"
            )
        instances = [
            _instance(dataset, item, entry, size, categories, faults)
            for entry in index.coco_entries("annotation", item)
        ]
        matrix = np.reshape(image["cam_K"], (3, 3)) if "cam_K" in image else None
        return Reading("COCO", instances, picture, path, camera_matrix=matrix)
    return None


def decoded_mask(code: Any, size: tuple[int, ...]) -> Array:
    """From polygons, plain run lengths or compressed ones."""
    if isinstance(code, list):
        code = coco_mask.merge(coco_mask.frPyObjects([ring for ring in code if len(ring) >= 6], *size))
    elif tuple(code["size"]) != size:
        raise ValueError(f"a mask is {code['size']} in a picture of {list(size)}")
    elif isinstance(code["counts"], list):
        code = coco_mask.frPyObjects(code, *size)
    return np.ascontiguousarray(coco_mask.decode(code)).view(bool)


def _instance(
    dataset: Dataset, item: Item, entry: Any, size: tuple[int, ...], categories: Mapping[int, Any], faults: Faults
) -> Instance:
    x, y, width, height = map(float, entry["bbox"])
    code = entry.get("segmentation")
    has_mask = any(len(ring) >= 6 for ring in code) if isinstance(code, list) else bool(code)
    mask, category_id = decoded_mask(code, size) if has_mask else None, int(entry["category_id"])
    visible = None if entry.get("visib_fract") is None else float(entry["visib_fract"])
    instance = Instance(category_id, (x, y, width, height), mask, visible, bool(entry.get("iscrowd")))
    faults.expect(category_id in categories, "unknown class", f"COCO has the class id {category_id}")
    if "cam_R_m2c" in entry:
        instance.pose_m = pose(np.reshape(entry["cam_R_m2c"], (3, 3)), np.array(entry["cam_t_m2c"]) / MM_PER_M)
        instance.bounds_m = _model_bounds_m(dataset.root / categories.get(category_id, {}).get("model", ""))
    if dataset.recipe:
        if mask is None or visible is None:
            raise KeyError("a mask or visib_fract")
        area, limits = int(np.count_nonzero(mask)), dataset.slivers(item.image_id, item.procedure)
        detail = f"COCO has {entry['bbox']} and {entry['area']} px for a mask at {list(box_of(mask))} of {area} px"
        faults.expect(instance.box == box_of(mask) and entry["area"] == area, "box is not the mask's", detail)
        is_sliver = limits.is_sliver(area, visible, mask.size)
        faults.expect(
            instance.sliver == is_sliver, "sliver", f"COCO's iscrowd is {entry['iscrowd']} at {entry['bbox']}"
        )
    return instance


@cache
def _model_bounds_m(path: Path) -> Array | None:
    return read_mesh(path, "mm").mesh.bounds_m if path.is_file() else None


def _picture_path(dataset: Dataset, file: Path, name: str) -> Path:
    """COCO does not say what `file_name` is relative to, so the usual places are tried."""
    if dataset.recipe or dataset.picture_folder:
        return (dataset.picture_folder or dataset.root) / name
    split = file.stem.removeprefix("instances_")
    places = [base / sub / name for base in file.parents[:2] for sub in ("", "images", split, f"images/{split}")]
    return next(filter(Path.is_file, places), places[0])
