"""Holding a rest that was simulated with convex hulls against the parts' true triangles."""

from collections.abc import Sequence
from typing import Any

import bpy  # noqa: F401  mathutils comes with it
import numpy as np
from mathutils import bvhtree

from ..core.geometry.transforms import Array, apply, pose
from ..core.parts import Placed

# Lengths are in units of the falling part's size.
_CONTACT = 0.009
_FLOOR_GAP = 0.0004  # a sheet without thickness must not lie in the floor's plane
_SLIDE_STEP, _LONGEST_SLIDE = 0.03, 0.5
_BVH_TREE: Any = bvhtree.BVHTree  # its published stubs are wrong


def boxes_meet(points: Array, others: Array) -> Array:
    """Whether the box around `points` (or around each set of them) meets the box around `others`."""
    return ((points.max(axis=-2) >= others.min(axis=0)) & (points.min(axis=-2) <= others.max(axis=0))).all(axis=-1)


def if_supported(landed: Placed, others: Sequence[Placed]) -> Placed | None:
    """Refuse a rest that only the hulls explain: the part itself would hover, or reach into another."""
    size = landed.part.size_m
    lowest = float(apply(landed.world_from_model, landed.part.hull[0])[:, 2].min())
    lowered = landed.moved(pose(translation=(0, 0, -_CONTACT * size)))
    supports = [other for other in others if _intersect(lowered, other, hulls=True)]
    if not supports:
        on_floor = landed.moved(pose(translation=(0, 0, _FLOOR_GAP * size - lowest)))
        return on_floor if abs(lowest) < _CONTACT * size else None
    if lowest > 0 and all(_intersect(lowered, other) and not _intersect(landed, other) for other in supports):
        return landed
    return None


def slid_into_contact(landed: Placed, others: Sequence[Placed]) -> Placed | None:
    """In a pile, few rests are explained by the hulls. So the part is lowered until it touches what lies beneath."""
    size = landed.part.size_m

    def lowered(depth: float) -> Placed:
        return landed.moved(pose(translation=(0, 0, -depth * size)))

    def touches(depth: float) -> bool:
        return any(_intersect(lowered(depth), other) for other in others)

    free, blocked = 0.0, _CONTACT
    if touches(free):
        return None if touches(-_CONTACT / 2) else lowered(-_CONTACT / 2)
    while not touches(blocked):
        free, blocked = blocked, blocked + _SLIDE_STEP
        if free > _LONGEST_SLIDE:
            return None
    while blocked - free > _CONTACT:
        middle = (free + blocked) / 2
        free, blocked = (free, middle) if touches(middle) else (middle, blocked)
    return lowered(free)


def _radius_m(body: Placed) -> float:
    return float(np.linalg.norm(np.abs(body.part.mesh.bounds_m).max(axis=0)))


def _intersect(one: Placed, other: Placed, hulls: bool = False) -> bool:
    def shape(body: Placed) -> tuple[Array, Array]:
        vertices, faces = body.part.hull if hulls else (body.part.mesh.vertices_m, body.part.mesh.faces)
        # In units of the part's size, for which BVHTree's fixed tolerances are made.
        return (apply(body.world_from_model, vertices) - one.centre_m) / one.part.size_m, faces

    def tree(vertices: Array, faces: Array, within: Array) -> Any:
        used, near = np.unique(faces[boxes_meet(vertices[faces], within)], return_inverse=True)
        return _BVH_TREE.FromPolygons(vertices[used].tolist(), near.reshape(-1, 3).tolist(), all_triangles=True)

    if np.linalg.norm(one.centre_m - other.centre_m) > _radius_m(one) + _radius_m(other):
        return False
    first, second = shape(one), shape(other)
    return bool(boxes_meet(first[0], second[0]) and tree(*first, second[0]).overlap(tree(*second, first[0])))
