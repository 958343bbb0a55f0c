"""Drop one part onto the floor and the parts at rest, with Blender's rigid bodies (Bullet).

Bullet is accurate only for bodies of about unit size, so each drop is simulated in units of the falling part.
That part collides as its convex hull; those at rest collide as their true triangles, so it can land in a hollow.
"""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
import trimesh
from mathutils import Matrix
from mathutils.bvhtree import BVHTree

from ..core.geometry import Array, apply, even_directions, inverse, pose
from ..core.parts import Part, Placed
from .meshes import fill_mesh

# Lengths are in units of the falling part's size.
_REACH = 2.0
_DROP_HEIGHT = 0.1
_MARGIN = 0.002
_THINNEST_HALF = 0.004
_CONTACT = 0.009
_FLOOR_GAP = 0.0004  # a sheet without thickness must not lie in the floor's own plane
_STILL = 0.0015
_MOST_HULL_POINTS = 400
_STILL_FRAMES, _FRAMES_PER_RELEASE, _RELEASES = 8, 48, 6
_NO_FACES = np.empty((0, 3), int)


class Physics:
    def __init__(self) -> None:
        self._scene: Any = bpy.data.scenes.new("PartSynth physics")
        with bpy.context.temp_override(scene=self._scene):
            bpy.ops.rigidbody.world_add()
        world = self._scene.rigidbody_world
        world.collection = bpy.data.collections.new("PartSynth bodies")
        world.substeps_per_frame, world.solver_iterations = 40, 10
        floor = self._add_body("PASSIVE", "BOX")
        slab = trimesh.creation.box((8 * _REACH, 8 * _REACH, 2))
        fill_mesh(floor.data, slab.vertices, slab.faces)
        floor.location.z = -1
        self._obstacles = self._add_body("PASSIVE", "MESH")
        self._falling = self._add_body("ACTIVE", "CONVEX_HULL")

    def drop(self, start: Placed, resting: Sequence[Placed]) -> Placed | None:
        part, size = start.part, start.part.size_m
        origin = np.array([*start.centre_m[:2], 0.0])
        # Bullet takes the origin for the centre of mass, and the axes for those of inertia.
        model_from_body = pose(part.tight_box[0][:3, :3], part.centre_of_mass_m)
        body_from_model = inverse(model_from_body)
        shape = _collision_points(apply(body_from_model, part.hull[0]) / size)
        triangles = (_triangles_near(origin, (_REACH + 1) * size, resting) - origin) / size

        rotation = start.world_from_model[:3, :3] @ model_from_body[:3, :3]
        turned = shape @ rotation.T
        below = triangles[_overlapping_in_plan(triangles, turned.min(axis=0), turned.max(axis=0))]
        height = below[..., 2].max(initial=0) + _DROP_HEIGHT - turned[:, 2].min()
        rest = self._simulate(shape, triangles, pose(rotation, (0, 0, height)))
        if rest is None or np.abs(rest[:2, 3]).max() > _REACH:
            return None

        landed = Placed(part, pose(_orthonormal(rest[:3, :3]), origin + size * rest[:3, 3]) @ body_from_model)
        return _if_supported(landed, triangles * size + origin)

    def _simulate(self, shape: Array, triangles: Array, start: Array) -> Array | None:
        """A part that rolls or rocks for long is stopped and released again, as rolling friction would stop it."""
        if not len(triangles):
            triangles = np.array([[[0.0, 0, -5], [1, 0, -5], [0, 1, -5]]])  # Bullet needs one
        fill_mesh(self._obstacles.data, triangles.reshape(-1, 3), np.arange(3 * len(triangles)).reshape(-1, 3))
        fill_mesh(self._falling.data, shape, _NO_FACES)
        poses = [start]
        for _ in range(_RELEASES):
            poses = poses[-1:]
            self._scene.frame_set(1)
            self._falling.matrix_world = Matrix(poses[0].tolist())
            self._scene.frame_set(1)
            for frame in range(2, _FRAMES_PER_RELEASE + 2):
                self._scene.frame_set(frame)
                poses.append(np.array(self._falling.matrix_world, dtype=float))
                if len(poses) > _STILL_FRAMES and np.ptp(poses[-_STILL_FRAMES - 1 :], axis=0).max() < _STILL:
                    return poses[-1]
        return None

    def _add_body(self, kind: str, shape: str) -> Any:
        instance: Any = bpy.data.objects.new(shape, bpy.data.meshes.new(shape))
        self._scene.collection.objects.link(instance)
        self._scene.rigidbody_world.collection.objects.link(instance)
        body = instance.rigid_body
        body.type, body.collision_shape, body.mesh_source = kind, shape, "BASE"
        body.use_margin, body.collision_margin = True, _MARGIN
        body.friction, body.linear_damping, body.angular_damping = 0.7, 0.1, 0.6
        return instance


def _collision_points(hull: Array) -> Array:
    if len(hull) > _MOST_HULL_POINTS:
        hull = hull[np.unique([np.argmax(hull @ direction) for direction in even_directions(3 * _MOST_HULL_POINTS)])]
    for axis, half in enumerate(np.ptp(hull, axis=0) / 2):
        if half < _THINNEST_HALF:  # thinner hulls tunnel and jitter
            padding = np.eye(3)[axis] * (_THINNEST_HALF - half)
            hull = np.concatenate([hull - padding, hull + padding])
    return hull


def _overlapping_in_plan(triangles: Array, low: Array, high: Array) -> Array:
    return ((triangles[..., :2].max(axis=1) >= low[:2]) & (triangles[..., :2].min(axis=1) <= high[:2])).all(axis=1)


def _triangles_near(point_m: Array, reach_m: float, bodies: Sequence[Placed]) -> Array:
    found = [np.empty((0, 3, 3))]
    for body in bodies:
        if np.abs(body.centre_m - point_m)[:2].max() < reach_m + body.part.size_m:
            triangles = apply(body.world_from_model, body.part.mesh.vertices_m)[body.part.mesh.faces]
            found.append(triangles[_overlapping_in_plan(triangles, point_m - reach_m, point_m + reach_m)])
    return np.concatenate(found)


def _orthonormal(rotation: Array) -> Array:
    left, _, right = np.linalg.svd(rotation)
    return left @ right


def _if_supported(landed: Placed, obstacles_m: Array) -> Placed | None:
    """Refuse a rest that only the hull explains: the part itself would hover, or lie within another."""
    part: Part = landed.part
    size, hull_faces = part.size_m, part.hull[1]
    hull = apply(landed.world_from_model, part.hull[0])
    lowest, lowering = float(hull[:, 2].min()), np.array([0, 0, _CONTACT * size])
    near = obstacles_m[_overlapping_in_plan(obstacles_m, hull.min(axis=0), hull.max(axis=0))]
    obstacles = _tree(near.reshape(-1, 3), np.arange(3 * len(near)).reshape(-1, 3), landed)
    if not len(near) or not obstacles.overlap(_tree(hull - lowering, hull_faces, landed)):
        seated = landed.moved(pose(translation=(0, 0, _FLOOR_GAP * size - lowest)))
        return seated if abs(lowest) < _CONTACT * size else None
    vertices = apply(landed.world_from_model, part.mesh.vertices_m)
    touches = obstacles.overlap(_tree(vertices - lowering, part.mesh.faces, landed))
    pierces = lowest < 0 or obstacles.overlap(_tree(vertices, part.mesh.faces, landed))
    return landed if touches and not pierces else None


def _tree(vertices_m: Array, faces: Array, unit: Placed) -> BVHTree:
    """In the part's own units, for which BVHTree's fixed tolerances are made."""
    scaled = (vertices_m - unit.centre_m) / unit.part.size_m
    return BVHTree.FromPolygons(scaled.tolist(), faces.tolist(), all_triangles=True)
