"""A shot's camera as Blender's.

Cycles has no line-scan camera. An orthographic one looks at a ray portal instead, which sends each ray on from where
the line was at that row. Unlike a camera written in OSL, that works on every device.
"""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..core.geometry.transforms import UNIT_BOX_CORNERS, Array, inverse, pose
from ..core.plan import Shot
from .lamps import blender_pose
from .meshes import fill_mesh
from .shaders.nodes import Tree

_SENSOR_WIDTH_MM = 36.0
_PORTAL_GAP = 1e-3  # behind the line, as a fraction of the working distance


def set_lens(scene: Any, shot: Shot) -> None:
    camera, render, lens = shot.camera, scene.render, scene.camera.data
    aspect, world_from_camera = camera.fx / camera.fy, inverse(shot.camera_from_world)
    render.resolution_x, render.resolution_y = camera.width, camera.height
    render.pixel_aspect_x, render.pixel_aspect_y = max(1, 1 / aspect), max(1, aspect)
    lens.type, lens.sensor_fit = "ORTHO" if any(camera.parallel) else "PERSP", "HORIZONTAL"
    lens.shift_x = -(camera.cx - (camera.width - 1) / 2) / camera.width
    lens.shift_y = aspect * (camera.cy - (camera.height - 1) / 2) / camera.width
    lens.clip_start, lens.clip_end = 0.1 * shot.depth_range_m[0], 100 * shot.depth_range_m[1]
    lens.dof.use_dof, lens.dof.focus_distance = shot.defocus_px > 0.3 and lens.type == "PERSP", shot.focus_m
    if lens.type == "ORTHO":
        lens.ortho_scale = camera.width / camera.fx * _reference_m(shot)
    else:
        lens.sensor_width = _SENSOR_WIDTH_MM * max(1, camera.width / camera.fx / 18)  # Blender's least lens is 1 mm
        lens.lens = camera.fx * lens.sensor_width / camera.width
    if lens.dof.use_dof:
        lens.dof.aperture_fstop = lens.lens / 1000 / (shot.defocus_px / camera.fx * shot.focus_m)
    if camera.projection == "line_scan":
        lens.clip_start = (gap_m := _PORTAL_GAP * _reference_m(shot)) / 2
        world_from_camera = world_from_camera @ pose(translation=(0, 0, -2 * gap_m))
    scene.camera.matrix_world = blender_pose(world_from_camera)


def portal_data() -> tuple[Any, Any]:
    """A mesh and its material. In the portal's frame the working distance is 1."""
    mesh, material = bpy.data.meshes.new("Line scan"), bpy.data.materials.new("Line scan")
    fill_mesh(mesh, UNIT_BOX_CORNERS[::2] * [1, 1, _PORTAL_GAP], np.array([[0, 2, 3], [0, 3, 1]]))
    mesh.materials.append(material)
    tree = Tree(material)
    place = tree.node("TexCoord").outputs["Object"]

    def in_world(kind: str, kept: tuple[int, ...], added: tuple[int, ...]) -> Any:
        local = tree.vector("MULTIPLY_ADD", place, kept, added)
        return tree.node("VectorTransform", {0: local}, vector_type=kind, convert_from="OBJECT", convert_to="WORLD")

    start, direction = in_world("POINT", (0, 1, 0), (0, 0, 0)), in_world("VECTOR", (1, 0, 0), (0, 0, 1))
    sockets = {"Color": (1, 1, 1, 1), "Position": start.outputs[0], "Direction": direction.outputs[0]}
    tree.node("OutputMaterial", {0: tree.node("BsdfRayPortal", sockets).outputs[0]})
    return mesh, material


def portal_pose(shot: Shot) -> Matrix:
    """Scaled to cover the picture, with the pixel filter's reach."""
    camera = shot.camera
    reach: Array = np.add(np.abs([camera.cx, camera.cy]), (camera.width, camera.height)) / (camera.fx, camera.fy)
    return Matrix((inverse(shot.camera_from_world) @ pose(np.diag([*reach, 1]) * _reference_m(shot))).tolist())


def _reference_m(shot: Shot) -> float:
    return float(shot.camera.scales(np.zeros(1)).max())
