"""Triangle meshes, in metres."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from .transforms import Array, apply, unit

UNCOLOURED = 0.5
_MOST_CAD_COLOURS = 64

Quantity = Literal["colour", "metalness", "roughness", "transmission", "ior"]
Wrap = Literal["REPEAT", "EXTEND", "MIRROR"]


@dataclass(frozen=True)
class BlendMesh:
    """A mesh with its materials, in a .blend. An `evaluated` one is named by its number among those that render."""

    path: Path
    name: str
    materials: str
    evaluated: bool = False


@dataclass(frozen=True, eq=False)
class Texture:
    """`pixels` are bytes, top row first: three sRGB channels for a colour, or one linear one. `uv` is by vertex."""

    pixels: Array
    uv: Array
    wrap: Wrap = "REPEAT"


@dataclass(frozen=True, eq=False)
class MaterialMesh:
    """A mesh with a material from its file. A texture multiplies the value of its name, or the mesh's colours."""

    mesh: "Mesh"
    values: Mapping[Quantity, float]
    textures: Mapping[Quantity, Texture]

    @cached_property
    def look(self) -> object:
        pictures = frozenset((name, zlib.crc32(texture.pixels.tobytes())) for name, texture in self.textures.items())
        return self.mesh.mean_colour, frozenset(self.values.items()), pictures


@dataclass(frozen=True, eq=False)
class Submesh:
    """What is drawn for a piece of a mesh when it keeps its source's look. It has that piece's surface exactly."""

    content: "BlendMesh | MaterialMesh | Mesh"
    mesh_from_content: Array


@dataclass(frozen=True, eq=False)
class Mesh:
    """Vertices are split along sharp edges, so each has one normal and one (linear) colour."""

    vertices_m: Array
    faces: Array
    normals: Array
    colours: Array | None = None
    submeshes: tuple[Submesh, ...] = ()

    @cached_property
    def has_source_look(self) -> bool:
        """Textures, materials or a scan's colours, as against the few flat colours of a CAD file."""
        return bool(self.submeshes) or self.is_patterned

    @cached_property
    def is_patterned(self) -> bool:
        """A texture or a scan's colours, which tell apart poses that the shape does not."""
        sample = np.empty((0, 3)) if self.colours is None else self.colours[:: 1 + len(self.colours) // 5000]
        is_textured = any(
            isinstance(submesh.content, MaterialMesh) and submesh.content.textures for submesh in self.submeshes
        )
        return is_textured or len(np.unique(sample, axis=0)) > _MOST_CAD_COLOURS

    @property
    def mean_colour(self) -> tuple[float, ...]:
        return tuple(np.mean(np.asarray(self.colours), axis=0).round(2))

    @cached_property
    def look(self) -> object:
        """Equal for meshes that have the same textures, materials or scanned colours, or none."""
        if not self.submeshes:
            return self.has_source_look and self.mean_colour
        contents = (submesh.content for submesh in self.submeshes)
        return {content.materials if isinstance(content, BlendMesh) else content.look for content in contents}

    @cached_property
    def bounds_m(self) -> Array:
        return np.stack([self.vertices_m.min(axis=0), self.vertices_m.max(axis=0)])

    @property
    def triangles_m(self) -> Array:
        return self.vertices_m[self.faces]

    def of_faces(self, chosen: Array) -> "Mesh":
        """Without submeshes."""
        used, faces = np.unique(self.faces[chosen], return_inverse=True)
        colours = None if self.colours is None else self.colours[used]
        return Mesh(self.vertices_m[used], faces.reshape(-1, 3), self.normals[used], colours)

    def transformed(self, matrix: Array) -> "Mesh":
        """Moved, turned or scaled; a mirror image keeps its faces pointing outwards."""
        linear = matrix[:3, :3]
        faces = self.faces if np.linalg.det(linear) > 0 else self.faces[:, ::-1].copy()
        submeshes = tuple(Submesh(submesh.content, matrix @ submesh.mesh_from_content) for submesh in self.submeshes)
        normals = unit(self.normals @ np.linalg.inv(linear))
        return Mesh(apply(matrix, self.vertices_m), faces, normals, self.colours, submeshes)


def area_vectors(triangles: Array) -> Array:
    """Each triangle's normal, as long as the triangle's area."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


def is_closed(areas: Array) -> bool:
    """By its triangles' area vectors, which cancel on a closed surface."""
    return bool(np.linalg.norm(areas.sum(axis=0)) < 1e-4 * np.linalg.norm(areas, axis=1).sum())


def join(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(mesh.vertices_m) for mesh in meshes[:-1])])
    colours = None
    if any(mesh.colours is not None for mesh in meshes):
        colours = np.concatenate(
            [np.full(mesh.vertices_m.shape, UNCOLOURED) if mesh.colours is None else mesh.colours for mesh in meshes]
        )
    submeshes = [submesh for mesh in meshes for submesh in mesh.submeshes or [Submesh(mesh, np.eye(4))]]
    return Mesh(
        np.concatenate([mesh.vertices_m for mesh in meshes]),
        np.concatenate([mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)]),
        np.concatenate([mesh.normals for mesh in meshes]),
        colours,
        tuple(submeshes) if any(mesh.submeshes for mesh in meshes) else (),
    )
