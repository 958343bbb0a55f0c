"""A plan's lamps as Blender's lights, or as meshes that glow."""

from collections.abc import Callable
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix
from scipy.spatial import ConvexHull

from ..core.geometry.transforms import UNIT_BOX_CORNERS, Array, even_directions, looking_along, pose
from ..core.plan import Lamp
from .meshes import fill_mesh
from .shaders.backdrops import GlowShader

_LIGHT_TYPES: dict[str, Any] = {"sun": "SUN", "point": "POINT", "plane": "AREA", "strip": "AREA", "ring": "AREA"}
_OPENCV_FROM_BLENDER = np.diag([1.0, -1, -1, 1])
_AMBIENT_IRRADIANCE = np.pi  # from surroundings whose mean radiance is 1


def blender_pose(world_from_opencv: Array) -> Matrix:
    return Matrix((world_from_opencv @ _OPENCV_FROM_BLENDER).tolist())


def lamp_data(lamp: Lamp, shader: Callable[[], GlowShader]) -> Any:
    """A mesh has a width of 1."""
    if not lamp.glow:
        return bpy.data.lights.new("Lamp", _LIGHT_TYPES[lamp.kind])
    data = bpy.data.meshes.new("Lamp")
    if lamp.kind == "dome":
        faces = ConvexHull(points := even_directions(2000) / 2).simplices
        fill_mesh(data, points, faces[points[faces, 2].max(axis=1) < 0.1])  # its skirt reaches down to the floor
    else:
        fill_mesh(data, UNIT_BOX_CORNERS[::2] * [0.5, 0.5, 0], np.array([[0, 2, 3], [0, 3, 1]]))
    shader().show(lamp.glow)
    data.materials.append(shader().owner)
    return data


def set_lamp(instance: Any, lamp: Lamp, world_from_rig: Array, scale: float = 1.0) -> None:
    width, axes = scale * lamp.width_m, looking_along(lamp.aim_m - lamp.position_m)
    if lamp.along is not None:
        across, down, _ = lamp.along @ axes
        axes = looking_along(lamp.aim_m - lamp.position_m, np.arctan2(down, across))
    if lamp.glow:
        axes, instance.visible_shadow, instance.display_type = axes * width, False, "WIRE"
    else:
        _set_light(instance.data, lamp, width, scale * float(np.linalg.norm(lamp.aim_m - lamp.position_m)))
    instance.visible_camera = lamp.kind == "panel"  # no other lies on a surface that the labels know
    instance.matrix_world = blender_pose(world_from_rig @ pose(axes, scale * lamp.position_m))


def _set_light(light: Any, lamp: Lamp, width: float, distance: float) -> None:
    irradiance = lamp.strength * _AMBIENT_IRRADIANCE
    light.color = lamp.colour
    if lamp.kind == "sun":
        light.energy, light.angle = irradiance, width / distance
    elif lamp.kind == "point":
        light.energy, light.shadow_soft_size = irradiance * 4 * np.pi * distance**2, width / 2
    else:
        light.shape = {"plane": "SQUARE", "strip": "RECTANGLE", "ring": "DISK"}[lamp.kind]
        light.energy, light.size, light.size_y = irradiance * np.pi * distance**2, width, lamp.breadth * width
