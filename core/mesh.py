"""Triangle meshes, in metres."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .geometry import Array, apply, unit

UNCOLOURED = 0.5


@dataclass(frozen=True, eq=False)
class Mesh:
    """Vertices are split along sharp edges, so each has one normal and one (linear) colour."""

    vertices_m: Array
    faces: Array
    normals: Array
    colours: Array | None = None

    @cached_property
    def bounds_m(self) -> Array:
        return np.stack([self.vertices_m.min(axis=0), self.vertices_m.max(axis=0)])

    @property
    def triangles_m(self) -> Array:
        return self.vertices_m[self.faces]

    def transformed(self, matrix: Array) -> "Mesh":
        """Moved by a similarity; a mirror image keeps its faces pointing outwards."""
        linear = matrix[:3, :3]
        faces = self.faces if np.linalg.det(linear) > 0 else self.faces[:, ::-1].copy()
        return Mesh(apply(matrix, self.vertices_m), faces, unit(self.normals @ linear.T), self.colours)


def area_vectors(triangles: Array) -> Array:
    """Each triangle's normal, as long as the triangle's area."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


def join(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(mesh.vertices_m) for mesh in meshes[:-1])])
    colours = None
    if any(mesh.colours is not None for mesh in meshes):
        colours = np.concatenate(
            [np.full(mesh.vertices_m.shape, UNCOLOURED) if mesh.colours is None else mesh.colours for mesh in meshes]
        )
    return Mesh(
        np.concatenate([mesh.vertices_m for mesh in meshes]),
        np.concatenate([mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)]),
        np.concatenate([mesh.normals for mesh in meshes]),
        colours,
    )
