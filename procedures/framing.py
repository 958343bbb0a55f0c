"""How far from a part the camera stands, and how it is turned to put that part on a chosen pixel."""

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.camera import Camera
from ..core.geometry import Array, inverse, looking_along, pose, unit
from ..recipe.settings import CameraSettings, Range

_CLOSEST_IN_SIZES = 0.7  # with a wide lens, any closer would touch the part


def distance_range_m(settings: CameraSettings, size_m: float) -> Range:
    if settings.distance_m:
        return settings.distance_m
    small, large = settings.subject_size
    field = settings.pinhole.narrow_field
    return size_m * max(1 / (field * large), _CLOSEST_IN_SIZES), size_m * max(1 / (field * small), _CLOSEST_IN_SIZES)


def aim(camera: Camera, eye_m: Array, point_m: Array, pixel: Array, roll_rad: float) -> Array:
    """Camera-from-world for a camera at the eye that sees the point at that pixel."""
    ray = unit(np.array([*camera.slopes(*pixel), 1.0]))
    axis = np.cross(ray, [0, 0, 1])
    ray_to_axis = Rotation.from_rotvec(unit(axis) * np.arctan2(np.linalg.norm(axis), ray[2])).as_matrix()
    return inverse(pose(looking_along(point_m - eye_m, roll_rad) @ ray_to_axis, eye_m))
