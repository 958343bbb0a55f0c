"""Whether bodies reach into each other, by rays against their true triangles."""

from collections.abc import Sequence

import numpy as np

from ..core.geometry.mesh import Mesh
from ..core.geometry.rays import distances, hit_normals
from ..core.geometry.transforms import Array, apply, even_directions, inverse
from ..core.memo import while_alive
from ..core.parts import Part, Placed

_DIRECTIONS = even_directions(14)
_INSIDE_FRACTION = 0.8  # of the rays, which meet the surface from behind: a mesh need not be quite closed


def are_inside(mesh: Mesh, points_m: Array) -> Array:
    """Which points lie in the mesh's material."""
    inside = ((points_m > mesh.bounds_m[0]) & (points_m < mesh.bounds_m[1])).all(axis=1)
    if inside.any():
        origins, directions = np.broadcast_arrays(points_m[inside, None], _DIRECTIONS)
        normals = hit_normals(mesh, origins, directions).reshape(directions.shape)
        inside[inside] = np.mean(np.sum(normals * directions, axis=2) > 0, axis=1) > _INSIDE_FRACTION
    return inside


def are_in_any(bodies: Sequence[Placed], points_m: Array) -> Array:
    inside = np.zeros(len(points_m), bool)
    for body in bodies:
        inside |= are_inside(body.part.mesh, apply(inverse(body.world_from_model), points_m))
    return inside


@while_alive
def inner_points_m(part: Part) -> Array:
    """Halfway from points of the surface to the wall behind each. A sheet's stay on it."""
    points, normals = part.surface_samples
    walls_m = distances(part.mesh, points - 1e-5 * part.size_m * normals, -normals)
    return points - normals * np.where(np.isfinite(walls_m), walls_m / 2, 0)[:, None]


def surfaces_cross(body: Placed, other: Mesh) -> bool:
    """Whether an edge of either passes through a triangle of the other. `other` is in the world's frame."""
    mesh, model_from_world = body.part.mesh, inverse(body.world_from_model)
    hull, ends = apply(body.world_from_model, body.part.hull[0]), _edges_m(other)
    near = ends[((ends.max(axis=1) >= hull.min(axis=0)) & (ends.min(axis=1) <= hull.max(axis=0))).all(axis=1)]
    return _pierce(apply(model_from_world, near), mesh) or _pierce(apply(body.world_from_model, _edges_m(mesh)), other)


def _pierce(ends_m: Array, mesh: Mesh) -> bool:
    return bool(len(ends_m) and (distances(mesh, ends_m[:, 0], ends_m[:, 1] - ends_m[:, 0]) <= 1).any())


@while_alive
def _edges_m(mesh: Mesh) -> Array:
    pairs = np.sort(np.stack([mesh.faces, np.roll(mesh.faces, 1, axis=1)], axis=2).reshape(-1, 2), axis=1)
    return mesh.vertices_m[np.unique(pairs, axis=0)]
