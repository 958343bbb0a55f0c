"""How far from a part the camera stands, and how it is turned to put that part on a chosen pixel."""

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.geometry.camera import Camera
from ...core.geometry.transforms import MM_PER_M, Array, inverse, looking_along, pose, unit
from ...core.seeds import Random
from ...recipe.camera import CameraSettings
from ...recipe.kinds import Range

_CLOSEST_IN_SIZES = 0.7  # with a wide lens, any closer would touch the part


def distance_range_m(settings: CameraSettings, size_m: float) -> Range:
    if settings.distance_m:
        return settings.distance_m
    if settings.working_distance_mm:
        return (max(settings.working_distance_mm / MM_PER_M, _CLOSEST_IN_SIZES * size_m),) * 2
    small, large = settings.subject_px or settings.subject_size
    field = 1 / settings.pinhole.fx if settings.subject_px else settings.pinhole.narrow_field
    return size_m * max(1 / (field * large), _CLOSEST_IN_SIZES), size_m * max(1 / (field * small), _CLOSEST_IN_SIZES)


def aim(camera: Camera, eye_m: Array, point_m: Array, pixel: Array, roll_rad: float) -> Array:
    """Camera-from-world for a camera at the eye that sees the point at that pixel.

    Along an axis whose rays are parallel, the camera steps aside instead of turning.
    """
    ray = unit(np.array([*camera.slopes(*pixel), 1.0]))
    axis = np.cross(ray, [0, 0, 1])
    ray_to_axis = Rotation.from_rotvec(unit(axis) * np.arctan2(np.linalg.norm(axis), ray[2])).as_matrix()
    aside = pose(translation=camera.points(pixel[:1], pixel[1:], np.zeros(1))[0])
    return aside @ inverse(pose(looking_along(point_m - eye_m, roll_rad) @ ray_to_axis, eye_m))


def mount_pose(settings: CameraSettings) -> Array:
    """Camera-from-world for the fixed mount."""
    forward = np.subtract(settings.look_at_m, place := np.array(settings.mount_m))
    return inverse(pose(looking_along(forward, np.radians(settings.mount_roll_deg)), place))


def mounted(rng: Random, settings: CameraSettings) -> Array:
    """Camera-from-world for the fixed mount, a little off."""
    upright = mount_pose(settings)[:3, :3].T
    turn = Rotation.from_euler("xyz", settings.jitter_deg * rng.uniform(-1, 1, 3), degrees=True).as_matrix()
    return inverse(pose(upright @ turn, settings.jitter_m * rng.uniform(-1, 1, 3) + np.array(settings.mount_m)))


def rig_poses(settings: CameraSettings, first: Array) -> list[Array]:
    """Camera-from-world for each camera of the rig, given the first one's."""
    others = (
        pose(Rotation.from_euler("xyz", camera["rotation_deg"], degrees=True).as_matrix(), camera["position_m"])
        for camera in settings.rig
    )
    return [first, *(inverse(first_from_other) @ first for first_from_other in others)]
