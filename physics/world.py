"""Blender's rigid body world (Bullet), with a floor at z = 0. Lengths are of about unit size, as Bullet needs."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..core.geometry.transforms import UNIT_BOX_CORNERS, Array, pose
from ..scene.meshes import fill_mesh

MARGIN = 0.002
_FLOOR_REACH = 8.0
_THINNEST_HALF = 0.004


class World:
    """One for each open file: Blender takes a deleted body out of every world, which corrupts the others."""

    def __init__(self) -> None:
        scene: Any = bpy.data.scenes.new("PartSynth physics")
        self.scene = scene
        with bpy.context.temp_override(scene=self.scene):
            bpy.ops.rigidbody.world_add()
        self.scene.rigidbody_world.collection = bpy.data.collections.new("PartSynth bodies")
        self.add_floor(_FLOOR_REACH)

    def set_pace(self, substeps: int, iterations: int, time_scale: float = 1) -> None:
        """A frame lasts `time_scale` / 24 seconds."""
        world = self.scene.rigidbody_world
        world.substeps_per_frame, world.solver_iterations, world.time_scale = substeps, iterations, time_scale

    def add_floor(self, reach: float) -> Any:
        return self.add("PASSIVE", "BOX", collision_mesh(UNIT_BOX_CORNERS * [reach, reach, 1]), pose(None, (0, 0, -1)))

    def add(self, kind: str, shape: str, data: Any, placement: Array, parent: Any = None) -> Any:
        instance: Any = bpy.data.objects.new(shape, data)
        instance.matrix_world, instance.parent = Matrix(placement.tolist()), parent
        self.scene.collection.objects.link(instance)
        self.scene.rigidbody_world.collection.objects.link(instance)
        body = instance.rigid_body
        body.type, body.collision_shape, body.mesh_source = kind, shape, "BASE"
        body.use_margin, body.collision_margin = True, MARGIN
        body.friction, body.linear_damping, body.angular_damping = 0.7, 0.1, 0.6
        return instance


def collision_mesh(points: Array, are_triangles: bool = False) -> Any:
    data = bpy.data.meshes.new("Collision")
    fill_mesh(data, points.reshape(-1, 3), np.arange(points.size // 3 * are_triangles).reshape(-1, 3))
    return data


def remove(bodies: list[Any]) -> None:
    bpy.data.batch_remove([*bodies, *dict.fromkeys(body.data for body in bodies)])


def thickened(points: Array) -> Array:
    """Thinner hulls tunnel and jitter."""
    for axis, half in enumerate(np.ptp(points, axis=0) / 2):
        if half < _THINNEST_HALF:
            padding = np.eye(3)[axis] * (_THINNEST_HALF - half)
            points = np.concatenate([points - padding, points + padding])
    return points


def orthonormal(rotation: Array) -> Array:
    left, _, right = np.linalg.svd(rotation)
    return left @ right
