"""Drop one part onto the floor and the parts at rest, with Blender's rigid bodies (Bullet).

Bullet is accurate only for bodies of about unit size, so each drop is simulated in units of the falling part.
Parts collide as convex hulls, because true triangles take minutes on a threaded screw. The result is then held
against the true triangles.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, bvhtree

from ..core.geometry import UNIT_BOX_CORNERS, Array, apply, even_directions, inverse, pose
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
_STILL_FRAMES, _FRAMES_PER_RELEASE, _RELEASES = 8, 48, 4
_BVH_TREE: Any = bvhtree.BVHTree  # its published stubs are wrong
_HULL_DIRECTIONS = even_directions(500)


class Physics:
    """One for each open file: Blender takes a deleted body out of every world, which corrupts the others."""

    def __init__(self) -> None:
        self._scene: Any = bpy.data.scenes.new("PartSynth physics")
        with bpy.context.temp_override(scene=self._scene):
            bpy.ops.rigidbody.world_add()
        world: Any = self._scene.rigidbody_world
        world.collection = bpy.data.collections.new("PartSynth bodies")
        world.substeps_per_frame, world.solver_iterations = 30, 10
        self._add_body("PASSIVE", "BOX", UNIT_BOX_CORNERS * [4 * _REACH, 4 * _REACH, 1], pose(translation=(0, 0, -1)))

    def drop(self, start: Placed, resting: Sequence[Placed]) -> Placed | None:
        part, size = start.part, start.part.size_m
        origin = np.array([*start.centre_m[:2], 0.0])
        near = [b for b in resting if np.abs(b.centre_m - origin)[:2].max() < (_REACH + 1) * size + b.part.size_m]
        obstacles = [(apply(body.world_from_model, _collision_points_m(body.part)) - origin) / size for body in near]
        # Bullet takes the origin for the centre of mass, and the axes for those of inertia.
        model_from_body = pose(part.tight_box[0][:3, :3], part.centre_of_mass_m)
        body_from_model = inverse(model_from_body)
        shape = _thickened(apply(body_from_model, _collision_points_m(part)) / size)

        rotation = start.world_from_model[:3, :3] @ model_from_body[:3, :3]
        turned = shape @ rotation.T
        top = max((points[:, 2].max() for points in obstacles if _boxes_meet(points[:, :2], turned[:, :2])), default=0)
        rest = self._simulate(shape, obstacles, pose(rotation, (0, 0, top + _DROP_HEIGHT - turned[:, 2].min())))
        if rest is None or np.abs(rest[:2, 3]).max() > _REACH:
            return None
        landed = Placed(part, pose(_orthonormal(rest[:3, :3]), origin + size * rest[:3, 3]) @ body_from_model)
        return _if_supported(landed, near)

    def _simulate(self, shape: Array, obstacles: Sequence[Array], start: Array) -> Array | None:
        bodies = [self._add_body("ACTIVE", "CONVEX_HULL", shape, start)]
        for points in obstacles:
            centre = points.mean(axis=0)
            bodies.append(self._add_body("PASSIVE", "CONVEX_HULL", points - centre, pose(translation=centre)))
        try:
            return self._resting_pose(bodies[0], start)
        finally:
            bpy.data.batch_remove([*bodies, *(body.data for body in bodies)])

    def _resting_pose(self, falling: Any, start: Array) -> Array | None:
        """A part that rolls or rocks for long is stopped and released again, as rolling friction would stop it."""
        poses = [start]
        for _ in range(_RELEASES):
            poses = poses[-1:]
            self._scene.frame_set(1)
            falling.matrix_world = Matrix(poses[0].tolist())
            self._scene.frame_set(1)
            for frame in range(2, _FRAMES_PER_RELEASE + 2):
                self._scene.frame_set(frame)
                poses.append(np.array(falling.matrix_world, dtype=float))
                if len(poses) > _STILL_FRAMES and np.ptp(poses[-_STILL_FRAMES - 1 :], axis=0).max() < _STILL:
                    return poses[-1]
        return None

    def _add_body(self, kind: str, shape: str, points: Array, placement: Array) -> Any:
        instance: Any = bpy.data.objects.new(shape, bpy.data.meshes.new(shape))
        fill_mesh(instance.data, points, np.empty((0, 3), int))
        instance.matrix_world = Matrix(placement.tolist())
        self._scene.collection.objects.link(instance)
        self._scene.rigidbody_world.collection.objects.link(instance)
        body = instance.rigid_body
        body.type, body.collision_shape, body.mesh_source = kind, shape, "BASE"
        body.use_margin, body.collision_margin = True, _MARGIN
        body.friction, body.linear_damping, body.angular_damping = 0.7, 0.1, 0.6
        return instance


@lru_cache(maxsize=256)
def _collision_points_m(part: Part) -> Array:
    hull = part.hull[0]
    if len(hull) < len(_HULL_DIRECTIONS) / 3:
        return hull
    return hull[np.unique([np.argmax(hull @ direction) for direction in _HULL_DIRECTIONS])]


def _thickened(points: Array) -> Array:
    """Thinner hulls tunnel and jitter."""
    for axis, half in enumerate(np.ptp(points, axis=0) / 2):
        if half < _THINNEST_HALF:
            padding = np.eye(3)[axis] * (_THINNEST_HALF - half)
            points = np.concatenate([points - padding, points + padding])
    return points


def _boxes_meet(points: Array, others: Array) -> Array:
    """Whether the box around `points` (or around each set of them) meets the box around `others`."""
    return ((points.max(axis=-2) >= others.min(axis=0)) & (points.min(axis=-2) <= others.max(axis=0))).all(axis=-1)


def _orthonormal(rotation: Array) -> Array:
    left, _, right = np.linalg.svd(rotation)
    return left @ right


def _if_supported(landed: Placed, others: Sequence[Placed]) -> Placed | None:
    """Refuse a rest that only the hulls explain: the part itself would hover, or reach into another."""
    size = landed.part.size_m
    lowest = float(apply(landed.world_from_model, landed.part.hull[0])[:, 2].min())
    lowered = landed.moved(pose(translation=(0, 0, -_CONTACT * size)))
    supports = [other for other in others if _intersect(lowered, other, hulls=True)]
    if not supports:
        seated = landed.moved(pose(translation=(0, 0, _FLOOR_GAP * size - lowest)))
        return seated if abs(lowest) < _CONTACT * size else None
    if lowest > 0 and all(_intersect(lowered, other) and not _intersect(landed, other) for other in supports):
        return landed
    return None


def _intersect(one: Placed, other: Placed, hulls: bool = False) -> bool:
    def shape(body: Placed) -> tuple[Array, Array]:
        vertices, faces = body.part.hull if hulls else (body.part.mesh.vertices_m, body.part.mesh.faces)
        # In the part's own units, for which BVHTree's fixed tolerances are made.
        return (apply(body.world_from_model, vertices) - one.centre_m) / one.part.size_m, faces

    def tree(vertices: Array, faces: Array, within: Array) -> Any:
        used, near = np.unique(faces[_boxes_meet(vertices[faces], within)], return_inverse=True)
        return _BVH_TREE.FromPolygons(vertices[used].tolist(), near.reshape(-1, 3).tolist(), all_triangles=True)

    first, second = shape(one), shape(other)
    return bool(_boxes_meet(first[0], second[0]) and tree(*first, second[0]).overlap(tree(*second, first[0])))
