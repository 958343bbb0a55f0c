"""Rigid transforms and directions. A matrix named `a_from_b` maps points in frame b to frame a."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from ..seeds import Random

Array = NDArray[Any]
MM_PER_M = 1000.0
UNIT_BOX_CORNERS = np.array([[x, y, z] for x in (-1.0, 1.0) for y in (-1.0, 1.0) for z in (-1.0, 1.0)])
UNIT_BOX_EDGES = np.array([(a, b) for a in range(8) for b in range(a) if (a ^ b).bit_count() == 1])


def pose(rotation: ArrayLike | None = None, translation: ArrayLike = (0, 0, 0)) -> Array:
    matrix = np.eye(4)
    if rotation is not None:
        matrix[:3, :3] = rotation
    matrix[:3, 3] = translation
    return matrix


def inverse(rigid: Array) -> Array:
    return pose(rigid[:3, :3].T, -rigid[:3, :3].T @ rigid[:3, 3])


def apply(matrix: Array, points: Array) -> Array:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def unit(vectors: Array) -> Array:
    """Scale to length 1; a zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)


def random_rotation(rng: Random) -> Array:
    return Rotation.from_quat(rng.standard_normal(4)).as_matrix()


def random_heading(rng: Random) -> Array:
    return Rotation.from_euler("z", rng.uniform(0, 2 * np.pi)).as_matrix()


def random_directions(rng: Random, elevation_deg: tuple[float, float], count: int) -> Array:
    """Directions spread evenly over the band of the sphere between two elevations."""
    azimuth, fraction = rng.random((2, count))
    low, high = np.sin(np.radians(elevation_deg))
    return _on_sphere(2 * np.pi * azimuth, low + fraction * (high - low))


def even_directions(count: int) -> Array:
    """A Fibonacci lattice over the whole sphere."""
    steps = np.arange(count) + 0.5
    return _on_sphere(steps * np.pi * (3 - np.sqrt(5)), 1 - 2 * steps / count)


def _on_sphere(azimuth: Array, height: Array) -> Array:
    ring = np.sqrt(1 - height**2)
    return np.stack([ring * np.cos(azimuth), ring * np.sin(azimuth), height], axis=-1)


def looking_along(forward: Array, roll_rad: float = 0.0) -> Array:
    """World-from-camera rotation in OpenCV's axes (x right, y down, z forward); upright at roll 0."""
    forward = unit(forward)
    up = np.array([0.0, 0.0, 1.0]) if abs(forward[2]) < 0.99999 else np.array([0.0, 1.0, 0.0])
    right = unit(np.cross(forward, up))
    upright = np.stack([right, np.cross(forward, right), forward], axis=1)
    return upright @ Rotation.from_euler("z", roll_rad).as_matrix()
