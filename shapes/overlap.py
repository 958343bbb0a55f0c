"""Whether bodies reach into each other, by rays against their true triangles."""

from collections.abc import Sequence

import numpy as np

from ..core.geometry.mesh import Mesh
from ..core.geometry.rays import distances, hit_normals
from ..core.geometry.transforms import Array, apply, even_directions, inverse
from ..core.memo import while_alive
from ..core.parts import Part, Placed

_DIRECTIONS, _DENSE_DIRECTIONS = even_directions(14), even_directions(40)
_SKIN_POINTS = 1000
_INSIDE_FRACTION = 0.8  # of the rays, which meet the surface from behind: a mesh need not be quite closed


def are_inside(mesh: Mesh, points_m: Array) -> Array:
    """Which points lie in the mesh's material."""
    inside = _in_box(mesh, points_m)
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


def near(body: Placed, others: Sequence[Placed], margin_m: float = 0.0) -> list[Placed]:
    """The others whose boxes meet its box."""
    low, high = bounds_m(body) + np.array([[-margin_m], [margin_m]])
    boxes = np.reshape([bounds_m(other) for other in others], (-1, 2, 3))
    meeting = ((boxes[:, 0] <= high) & (boxes[:, 1] >= low)).all(axis=1)
    return [others[index] for index in np.flatnonzero(meeting).tolist() if others[index] is not body]


@while_alive
def bounds_m(body: Placed) -> Array:
    """The lowest and the highest corner of its box, in the world's axes."""
    points = apply(body.world_from_model, body.part.hull[0])
    return np.stack([points.min(axis=0), points.max(axis=0)])


def surfaces_cross(one: Placed, other: Placed) -> bool:
    """Whether an edge of either passes through a triangle of the other."""
    return _pierces(one, other) or _pierces(other, one)


def cut_depth_m(one: Placed, other: Placed) -> float:
    """How far the surface of either lies within the other's material, or a little more."""
    return max(_depth_m(one, other), _depth_m(other, one))


def _depth_m(body: Placed, other: Placed) -> float:
    mesh, points = other.part.mesh, apply(inverse(other.world_from_model) @ body.world_from_model, _skin_m(body.part))
    points = points[_in_box(mesh, points)]
    if len(points):  # one ray rules out nearly all
        upwards = np.broadcast_to(_DIRECTIONS[0], points.shape)
        points = points[hit_normals(mesh, points, upwards) @ _DIRECTIONS[0] > 0]
    if not len(points := points[are_inside(mesh, points)]):
        return 0.0
    return float(distances(mesh, *np.broadcast_arrays(points[:, None], _DENSE_DIRECTIONS)).min(axis=1).max())


@while_alive
def _skin_m(part: Part) -> Array:
    """Points all over its surface, and on its corners and edges, which cut first."""
    rng, ends = np.random.default_rng(0), _edges_m(part.mesh)
    lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    start, end = ends[rng.choice(len(ends), _SKIN_POINTS, p=lengths / lengths.sum())].transpose(1, 0, 2)
    corners = rng.permutation(np.unique(part.mesh.vertices_m, axis=0))[:_SKIN_POINTS]
    return np.concatenate([corners, start + rng.random((_SKIN_POINTS, 1)) * (end - start)])


def _pierces(body: Placed, other: Placed) -> bool:
    mesh, ends = other.part.mesh, _edges_m(body.part.mesh)
    start, end = apply(inverse(other.world_from_model) @ body.world_from_model, ends.transpose(1, 0, 2))
    close = ((np.maximum(start, end) >= mesh.bounds_m[0]) & (np.minimum(start, end) <= mesh.bounds_m[1])).all(axis=1)
    return bool(close.any() and (distances(mesh, start[close], (end - start)[close]) <= 1).any())


def _in_box(mesh: Mesh, points_m: Array) -> Array:
    return ((points_m > mesh.bounds_m[0]) & (points_m < mesh.bounds_m[1])).all(axis=1)


@while_alive
def _edges_m(mesh: Mesh) -> Array:
    pairs = np.sort(np.stack([mesh.faces, np.roll(mesh.faces, 1, axis=1)], axis=2).reshape(-1, 2), axis=1)
    return mesh.vertices_m[np.unique(pairs, axis=0)]
