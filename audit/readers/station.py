"""HDF5's poses in the station's frame, held against the recipe: the mount, the places and the belt's travel."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.geometry.transforms import MM_PER_M, Array
from ...recipe.settings import Recipe
from ..dataset import Dataset
from ..faults import Faults
from ..index import Item
from .reading import is_rotation

_SLACK_MM, _SLACK_DEG = 1e-3, 1e-2


def check_station(dataset: Dataset, item: Item, data: Mapping[str, Any], faults: Faults) -> None:
    if not dataset.recipe or item.procedure != "station":
        return
    recipe, world_from_camera = dataset.recipe.for_procedure("station"), data["world_from_camera"]
    camera, cameras = recipe.camera, 1 + len(recipe.camera.rig)
    if not faults.expect(is_rotation(world_from_camera[:3, :3]), "camera", "HDF5's world_from_camera is no rotation"):
        return
    if camera.mount_m and item.number % cameras == 0:
        off_mm = MM_PER_M * (np.abs(world_from_camera[:3, 3] - camera.mount_m).max() - camera.jitter_m)
        faults.expect(off_mm < _SLACK_MM, "camera", f"HDF5's world_from_camera is {off_mm:.3g} mm from the mount")
    poses = _in_station(data)
    if recipe.station.feed == "placed":
        for number, world_from_part in poses.items():
            at_mm = np.round(world_from_part[:3, 3] * MM_PER_M, 2).tolist()
            detail = f"HDF5's instance {number}, at {at_mm} mm, is not within the tolerance of a place"
            faults.expect(_is_at_a_place(world_from_part, recipe), "pose", detail)
    if recipe.is_sequence(item.procedure) and item.number >= cameras:
        _check_travel(_earlier_poses(dataset, item.image_id - cameras), poses, recipe, faults)


def _in_station(data: Mapping[str, Any]) -> dict[int, Array]:
    poses = data["world_from_camera"][()] @ data["poses"][()]
    return dict(zip(data["pose_instance_ids"][()].tolist(), poses, strict=True))


def _earlier_poses(dataset: Dataset, image_id: int) -> dict[int, Array]:
    import h5py  # here, because it does not load inside every Blender

    try:
        with h5py.File(dataset.root / f"hdf5/{image_id:06d}.hdf5", locking=False) as file:
            return _in_station(file)
    except (OSError, KeyError, ValueError):  # that is its own image's fault
        return {}


def _is_at_a_place(world_from_part: Array, recipe: Recipe) -> bool:
    station = recipe.station
    limits_mm = np.array([1, 1, 0]) * (station.tolerance_mm + station.scenery_tolerance_mm) + _SLACK_MM
    offsets_mm = np.array([place["position_mm"] for place in station.places]) - world_from_part[:3, 3] * MM_PER_M
    for index in np.flatnonzero((np.abs(offsets_mm) <= limits_mm).all(axis=1)).tolist():
        nominal = Rotation.from_euler("xyz", station.places[index]["rotation_deg"], degrees=True).as_matrix()
        turn_deg = Rotation.from_matrix(world_from_part[:3, :3] @ nominal.T).as_rotvec(degrees=True)
        if (np.abs(turn_deg) <= np.array([0, 0, station.tolerance_deg]) + _SLACK_DEG).all():
            return True
    return False


def _check_travel(before: Mapping[int, Array], now: Mapping[int, Array], recipe: Recipe, faults: Faults) -> None:
    """Where the recipe leaves the speed open, all parts must still share one."""
    steps = {number: now[number] - before[number] for number in now if number in before}
    if not steps:
        return
    usual_mm = (
        recipe.station.belt_mm_per_frame or np.median([step[:3, 3] for step in steps.values()], axis=0) * MM_PER_M
    )
    for number, step in steps.items():
        rides = np.abs(step[:3, 3] * MM_PER_M - usual_mm).max() < _SLACK_MM and np.abs(step[:3, :3]).max() < 1e-6
        detail = f"track {number} moved {np.round(step[:3, 3] * MM_PER_M, 2).tolist()} mm or turned, unlike the belt"
        faults.expect(rides, "track", detail)
