"""Rigid parts ready for scenes, and the library of them that a recipe selects."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull, QhullError
from scipy.spatial.distance import cdist

from .geometry.mesh import Mesh, area_vectors, is_closed
from .geometry.transforms import Array, even_directions, pose, unit
from .source import BopModel

SURFACE_SAMPLES = 48
_HALF_SPHERE = np.split(even_directions(200)[:100], 5)


class Stated(NamedTuple):
    """A material as the recipe gives it; an empty `choice` leaves it open. One that is `clear` hides nothing."""

    choice: Mapping[str, Any]
    clear: bool = False


@dataclass(frozen=True, eq=False)
class Part:
    """A mesh in its model frame: the part frame, shifted to the centre of the bounding box.

    If it has several `materials`, `face_materials` holds each face's position among them.
    """

    name: str
    mesh: Mesh
    centre_in_part_m: Array
    category_id: int = 0
    model_id: int = 0
    bop: BopModel | None = None
    materials: tuple[Stated, ...] = ()
    face_materials: Array | None = None

    @classmethod
    def centred(
        cls, name: str, in_part_frame: Mesh, category_id: int = 0, model_id: int = 0, bop: BopModel | None = None
    ) -> "Part":
        centre = in_part_frame.bounds_m.mean(axis=0)
        return cls(name, in_part_frame.transformed(pose(translation=-centre)), centre, category_id, model_id, bop)

    def scaled(self, factors: ArrayLike) -> "Part":
        """As a passive part: a target's poses would no longer be true."""
        part = Part.centred(self.name, self.mesh.transformed(np.diag([*np.broadcast_to(factors, 3), 1])))
        return replace(part, materials=self.materials, face_materials=self.face_materials)

    @cached_property
    def meshes_by_material(self) -> tuple[Mesh, ...]:
        if self.face_materials is None:
            return (self.mesh,)
        return tuple(self.mesh.of_faces(self.face_materials == number) for number in range(len(self.materials)))

    @cached_property
    def opaque(self) -> Mesh | None:
        """The faces that hide what lies behind them."""
        if not (clear := np.array([stated.clear for stated in self.materials], bool)).any():
            return self.mesh
        return None if clear.all() else self.mesh.of_faces(~clear[self.face_materials])

    @property
    def is_target(self) -> bool:
        return self.category_id > 0

    @property
    def model_from_part(self) -> Array:
        return pose(translation=-self.centre_in_part_m)

    @property
    def as_drawn(self) -> "Placed":
        return Placed(self, pose(translation=self.centre_in_part_m))

    @property
    def bop_from_model(self) -> Array:
        """BOP's model is the centred one, unless it came from a BOP source with another frame."""
        return pose(translation=self.centre_in_part_m) if self.bop else np.eye(4)

    @cached_property
    def hull(self) -> tuple[Array, Array]:
        """Vertices and triangles of the convex hull."""
        points = self.mesh.vertices_m
        try:
            hull = ConvexHull(points)
        except QhullError:  # a flat part has a hull only once its points are joggled
            points = np.concatenate([points, points])
            hull = ConvexHull(points, qhull_options="QJ")
        used, faces = np.unique(hull.simplices, return_inverse=True)
        return points[used], faces.reshape(-1, 3)

    @cached_property
    def size_m(self) -> float:
        """The diameter to within about 1%, cheaply; `diameter_m` is exact."""
        points = self.hull[0]
        return max(float(np.ptp(some @ points.T, axis=1).max()) for some in _HALF_SPHERE)

    @cached_property
    def diameter_m(self) -> float:
        points = self.hull[0]
        radii = np.linalg.norm(points, axis=1)
        ends = points[radii + radii.max() >= self.size_m * (1 - 1e-9)]  # no other point can end the longest chord
        return max(float(cdist(ends[i : i + 256], ends[i:]).max()) for i in range(0, len(ends), 256))

    @cached_property
    def tight_box(self) -> tuple[Array, Array]:
        """Model-from-box pose and half extents of a close box, whichever way the part was drawn."""
        points, faces = self.hull
        areas = area_vectors(points[faces])
        largest = np.argsort(-np.linalg.norm(areas, axis=1), kind="stable")[:8]
        corners, normals = points[faces[largest]], unit(areas[largest]).repeat(3, axis=0)
        edges = unit(corners - np.roll(corners, 1, axis=1)).reshape(-1, 3)
        candidates = np.concatenate([[np.eye(3)], np.stack([edges, np.cross(normals, edges), normals], axis=2)])
        proper = candidates[np.abs(candidates.transpose(0, 2, 1) @ candidates - np.eye(3)).max(axis=(1, 2)) < 1e-9]
        volumes = [np.prod(np.ptp(axes.T @ points.T, axis=1) + 0.01 * self.size_m) for axes in proper]
        axes = proper[np.argmin(volumes)]
        low, high = (points @ axes).min(axis=0), (points @ axes).max(axis=0)
        return pose(axes, axes @ (low + high) / 2), (high - low) / 2

    @property
    def is_flat(self) -> bool:
        thickness, width, _ = np.sort(self.tight_box[1])
        return bool(thickness < 0.2 * width)

    @cached_property
    def fullness(self) -> float:
        """Mean silhouette over size squared (by Cauchy's formula): 0.5 for a cube, 0.04 for a thin rod."""
        return float(np.linalg.norm(area_vectors(self.mesh.triangles_m), axis=1).sum()) / 4 / self.size_m**2

    @cached_property
    def centre_of_mass_m(self) -> Array:
        """Of the solid at even density, or of the surface where that encloses nothing."""
        triangles = self.mesh.triangles_m
        areas = area_vectors(triangles)
        weights = np.linalg.norm(areas, axis=1)
        volumes = np.sum(areas * triangles[:, 0], axis=1) / 3
        if is_closed(areas) and volumes.sum() > 1e-5 * weights.sum() * self.size_m:
            return volumes @ triangles.sum(axis=1) / 4 / volumes.sum()
        return weights @ triangles.mean(axis=1) / weights.sum()

    @cached_property
    def surface_samples(self) -> tuple[Array, Array]:
        """Points spread by area over the surface, and their normals."""
        triangles = self.mesh.triangles_m
        areas = area_vectors(triangles)
        running = np.cumsum(np.linalg.norm(areas, axis=1))
        chosen = np.searchsorted(running, (np.arange(SURFACE_SAMPLES) + 0.5) / SURFACE_SAMPLES * running[-1])
        weights = np.random.default_rng(0).dirichlet(np.ones(3), SURFACE_SAMPLES)
        return np.einsum("sc,scx->sx", weights, triangles[chosen]), unit(areas[chosen])


@dataclass(frozen=True, eq=False)
class Placed:
    """One instance of a part, in an assembly or a scene."""

    part: Part
    world_from_model: Array
    path: str = ""

    @property
    def centre_m(self) -> Array:
        return self.world_from_model[:3, 3]

    def moved(self, matrix: Array) -> "Placed":
        return Placed(self.part, matrix @ self.world_from_model, self.path)


@dataclass(frozen=True)
class Library:
    class_names: Mapping[int, str]
    parts: tuple[Part, ...]
    assembly: tuple[Placed, ...]
    notes: tuple[str, ...] = ()

    @property
    def targets(self) -> list[Part]:
        return [part for part in self.parts if part.is_target]

    @property
    def passive(self) -> list[Part]:
        return [part for part in self.parts if not part.is_target]

    @property
    def flat_fraction(self) -> float:
        """Of the classes."""
        return float(np.mean([all(part.is_flat for part in self.shapes_of(number)) for number in self.class_names]))

    def shapes_of(self, category_id: int) -> list[Part]:
        return [part for part in self.parts if part.category_id == category_id]
