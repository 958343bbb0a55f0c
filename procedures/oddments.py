"""Random shapes. They are irregular on purpose: a box or a cylinder could be a target's unlabelled twin."""

from functools import cache

import numpy as np
from scipy.spatial import ConvexHull

from ..core.geometry import Array, even_directions, unit
from ..core.mesh import area_vectors
from ..core.parts import Part
from ..core.seeds import Random
from ..core.shading import shaded_mesh

NAME = "clutter"
_OF_EACH_KIND = 48
_AROUND = 14


def random_oddment(rng: Random, compact: bool = False) -> Part:
    """It spans -1 to 1 along each axis, to be stretched to any size. A compact one has no long, thin limbs."""
    return _oddment(int(rng.integers(3 if compact else len(_KINDS))), int(rng.integers(_OF_EACH_KIND)))


@cache
def _oddment(kind: int, number: int) -> Part:
    points, faces = _KINDS[kind](np.random.default_rng([kind, number]))
    return Part.centred(NAME, shaded_mesh(2 * points / np.ptp(points, axis=0), faces))


def _rock(rng: Random) -> tuple[Array, Array]:
    points = unit(rng.standard_normal((rng.integers(10, 24), 3)))
    return points, _around_sphere(points)


def _blob(rng: Random) -> tuple[Array, Array]:
    directions = even_directions(240)
    waves = np.sin(directions @ rng.normal(0, 1.6, (3, 5)) + rng.uniform(0, 2 * np.pi, 5))
    return directions * (1 + 0.11 * waves.sum(axis=1, keepdims=True)), _around_sphere(directions)


def _vessel(rng: Random) -> tuple[Array, Array]:
    """Stepped and bent, like a dented bottle or a tool's housing."""
    along = np.sort(rng.uniform(-1, 1, 10))
    radii = np.repeat(rng.uniform(0.3, 1, 5), 2) * rng.uniform(0.9, 1.1, 10)
    spine = np.stack([along, 0.25 * np.sin(2 * along + rng.uniform(0, 6)), 0 * along], axis=1)
    return _tube(spine, np.tile([1.0, 0, 0], (10, 1)), radii, int(rng.choice([4, 5, _AROUND])))


def _cable(rng: Random) -> tuple[Array, Array]:
    along = np.linspace(-1, 1, 40)
    spine = np.sin(along[:, None] * rng.uniform(1.5, 5, 3) + rng.uniform(0, 2 * np.pi, 3))
    spine[:, 0] = 0.4 * spine[:, 0] + along
    return _tube(spine, unit(np.gradient(spine, axis=0)), np.full(40, rng.uniform(0.04, 0.12)), 8)


def _tube(spine: Array, tangents: Array, radii: Array, sides: int) -> tuple[Array, Array]:
    across = [np.array([0.01, 0.02, 1.0])]
    for tangent in tangents:  # carried along, so that the tube does not twist
        across.append(unit(across[-1] - tangent * (across[-1] @ tangent)))
    first = np.array(across[1:])
    angles = np.arange(sides)[:, None, None] * 2 * np.pi / sides
    rings = spine + radii[:, None] * (np.cos(angles) * first + np.sin(angles) * np.cross(tangents, first))
    ends = np.broadcast_to(spine[[0, -1]], (sides, 2, 3))
    points = np.concatenate([ends[:, :1], rings, ends[:, 1:]], axis=1)
    grid = np.arange(points.size // 3).reshape(points.shape[:2])
    a, b, c, d = grid[:, :-1], np.roll(grid, -1, axis=0)[:, :-1], np.roll(grid, -1, axis=0)[:, 1:], grid[:, 1:]
    return points.reshape(-1, 3), np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def _around_sphere(directions: Array) -> Array:
    hull = ConvexHull(directions)
    faces = hull.simplices
    inwards = np.sum(area_vectors(directions[faces]) * hull.equations[:, :3], axis=1) < 0
    faces[inwards] = faces[inwards, ::-1]
    return faces


_KINDS = (_rock, _blob, _vessel, _cable)
