"""A plan's lamps as Blender's lights."""

from typing import Any

import numpy as np
from mathutils import Matrix

from ..core.geometry.transforms import Array, looking_along, pose
from ..core.plan import Lamp

LIGHT_TYPES: dict[str, Any] = {"sun": "SUN", "point": "POINT", "plane": "AREA", "strip": "AREA", "ring": "AREA"}
_OPENCV_FROM_BLENDER = np.diag([1.0, -1, -1, 1])
_AMBIENT_IRRADIANCE = np.pi  # from surroundings whose mean radiance is 1
_STRIP_WIDTH = 0.12


def blender_pose(world_from_opencv: Array) -> Matrix:
    return Matrix((world_from_opencv @ _OPENCV_FROM_BLENDER).tolist())


def set_lamp(instance: Any, lamp: Lamp, world_from_rig: Array, scale: float = 1.0) -> None:
    light, width = instance.data, scale * lamp.width_m
    distance = scale * float(np.linalg.norm(lamp.aim_m - lamp.position_m))
    irradiance = lamp.strength * _AMBIENT_IRRADIANCE
    light.color = lamp.colour
    if lamp.kind == "sun":
        light.energy, light.angle = irradiance, width / distance
    elif lamp.kind == "point":
        light.energy, light.shadow_soft_size = irradiance * 4 * np.pi * distance**2, width / 2
    else:
        light.shape = {"plane": "SQUARE", "strip": "RECTANGLE", "ring": "DISK"}[lamp.kind]
        light.energy, light.size, light.size_y = irradiance * np.pi * distance**2, width, _STRIP_WIDTH * width
    instance.visible_camera = False  # it is in no label, so it must be in no picture
    aimed = pose(looking_along(lamp.aim_m - lamp.position_m), scale * lamp.position_m)
    instance.matrix_world = blender_pose(world_from_rig @ aimed)
