"""One image's HDF5 file."""

import json
from typing import Any

import numpy as np

from ...core.geometry.camera import Camera
from ...core.geometry.transforms import Array, apply, inverse
from ...io.datasets.outlines import decoded_mask
from ..dataset import Dataset
from ..faults import DISAGREE, Faults
from ..index import Item
from .reading import Instance, Reading, box_of, is_rotation
from .station import check_station

_IMAGES = ("depth", "instance_segmaps", "class_segmaps")


def read_hdf5(dataset: Dataset, item: Item, faults: Faults) -> Reading | None:
    import h5py  # here, because it does not load inside every Blender

    path = dataset.root / f"hdf5/{item.image_id:06d}.hdf5"
    with faults.reading(path):
        with h5py.File(path, locking=False) as file:
            data = {key: file[key][()] for key in file if key != "category_id_segmaps"}
            if file["category_id_segmaps"] != file["class_segmaps"]:
                same = np.array_equal(file["category_id_segmaps"], data["class_segmaps"])
                faults.expect(same, DISAGREE, "HDF5's class_segmaps and category_id_segmaps differ")
        if any(data[key].shape != data["colors"].shape[:2] for key in _IMAGES) or data["colors"].dtype != np.uint8:
            raise ValueError("its arrays differ in size, or its colors are not bytes")
        reading = _reading(dataset, data, faults)
        check_station(dataset, item, data, faults)
        return reading
    return None


def _reading(dataset: Dataset, data: dict[str, Any], faults: Faults) -> Reading:
    instance_map, depth = data["instance_segmaps"], data["depth"]
    categories = {0: 0} | {entry["idx"]: entry["category_id"] for entry in json.loads(data["instance_attribute_maps"])}
    table = np.full(max(instance_map.max(), *categories) + 1, -1, np.int32)
    table[list(categories)] = list(categories.values())
    agree = np.array_equal(table[instance_map], data["class_segmaps"])
    faults.expect(agree, "wrong class", "HDF5's class map is not what its instance map and attributes give")
    has_depth = np.isfinite(depth).all() and depth.min() >= 0 and depth[instance_map > 0].all()
    faults.expect(has_depth, "depth", "HDF5's depth is negative, not a number, or 0 on a part")

    assert dataset.recipe
    camera = dataset.recipe.camera.lens
    projection = data.get("projection", b"pinhole").decode()
    same_model = projection == camera.projection
    faults.expect(same_model, "camera", f"HDF5's projection is {projection}, not the recipe's")
    distortion = data["distortion"]
    same_lens = distortion.shape == camera.coefficients.shape and np.allclose(distortion, camera.coefficients)
    faults.expect(same_lens, "camera", f"HDF5's distortion is {distortion.tolist()}, not the recipe's")
    poses, instances = dict(zip(data["pose_instance_ids"].tolist(), data["poses"], strict=True)), []
    clear_masks = json.loads(data.get("clear_masks", "{}"))
    for number, category_id in categories.items():
        mask = owned = instance_map == number if category_id else np.zeros((), bool)
        if code := clear_masks.get(str(number)):
            mask = decoded_mask(code, instance_map.shape).astype(bool)
            faults.expect((mask >= owned).all(), DISAGREE, f"HDF5's clear mask {number} lacks pixels of its id")
        if mask.any():
            instance = Instance(category_id, box_of(mask), mask, pose_m=poses.get(number), track_id=number)
            instances.append(instance)
            known = category_id in dataset.description["classes"]
            faults.expect(known, "unknown class", f"HDF5 has {category_id}")
            posed = instance.pose_m is not None and is_rotation(instance.pose_m[:3, :3])
            faults.expect(posed, "pose", f"HDF5's instance {number} has no pose, or one that is no rotation")
            if posed and known and owned.any():
                _fit_bounds(instance, owned, dataset.description["bounds_m"][str(category_id)], depth, camera, faults)
    return Reading(
        "HDF5", instances, data["colors"], None, depth, 0, data["cam_K"], instance_map, data.get("sensor_image")
    )


def _fit_bounds(instance: Instance, mask: Array, candidates: Any, depth: Array, camera: Camera, faults: Faults) -> None:
    """Without BOP there are no models, but the surface that is seen must still lie in the posed part's box."""
    assert instance.pose_m is not None
    rows, columns = np.divmod(pixels := np.flatnonzero(mask), depth.shape[1])
    some = slice(None, None, 1 + len(pixels) // 500)
    points = apply(inverse(instance.pose_m), camera.points(columns[some], rows[some], depth[rows[some], columns[some]]))
    boxes: Array = np.array(candidates)
    below, above, extents = (
        boxes[:, 0] - points.min(axis=0),
        points.max(axis=0) - boxes[:, 1],
        boxes[:, 1] - boxes[:, 0],
    )
    outside, sizes = np.maximum(below, above).max(axis=1), np.linalg.norm(extents, axis=1)
    fitting = outside <= 1e-3 * sizes + 1e-4 * depth[rows[0], columns[0]]
    instance.bounds_m = boxes[np.lexsort((sizes, ~fitting))[0]]
    detail = f"HDF5's depth at {list(instance.box)} lies {1000 * outside.min():.3g} mm outside the posed part's box"
    faults.expect(fitting.any(), "pose", detail)
