"""Closed surfaces as points and triangles, from which clutter is made."""

import numpy as np
from scipy.spatial import ConvexHull

from ...core.geometry.mesh import area_vectors
from ...core.geometry.transforms import Array, unit

Solid = tuple[Array, Array]
ROUND = 14


def circle(corners: int) -> Array:
    angles = np.arange(corners) * 2 * np.pi / corners
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


def tube(spine: Array, tangents: Array, radii: Array, outline: Array) -> Solid:
    """The outline, scaled by each radius and carried along the spine. A spine that turns back makes a hollow."""
    across = [np.array([0.0001, 0.0002, 1.0])]
    for tangent in tangents:  # carried along, so that the tube does not twist
        across.append(unit(across[-1] - tangent * (across[-1] @ tangent)))
    first = np.array(across[1:])
    rings = spine + radii[:, None] * np.tensordot(outline, np.stack([first, np.cross(tangents, first)]), 1)
    ends = np.broadcast_to(spine[[0, -1]], (len(outline), 2, 3))
    points = np.concatenate([ends[:, :1], rings, ends[:, 1:]], axis=1)
    grid = np.arange(points.size // 3).reshape(points.shape[:2])
    a, b, c, d = grid[:, :-1], np.roll(grid, -1, axis=0)[:, :-1], np.roll(grid, -1, axis=0)[:, 1:], grid[:, 1:]
    return points.reshape(-1, 3), np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def wire(spine: Array, radius: float) -> Solid:
    return tube(spine, unit(np.gradient(spine, axis=0)), np.full(len(spine), radius), circle(8))


def turned(along: Array, radii: Array, outline: Array) -> Solid:
    """About the x axis."""
    return tube(np.outer(along, [1, 0, 0]), np.tile([1.0, 0, 0], (len(along), 1)), radii, outline)


def around_sphere(directions: Array) -> Array:
    hull = ConvexHull(directions)
    faces = hull.simplices
    inwards = np.sum(area_vectors(directions[faces]) * hull.equations[:, :3], axis=1) < 0
    faces[inwards] = faces[inwards, ::-1]
    return faces
