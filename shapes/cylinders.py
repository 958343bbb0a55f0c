"""Finds the shanks and holes of a mesh: where its surface is a whole cylinder."""

from dataclasses import dataclass

import numpy as np

from ..core.geometry.mesh import Mesh, area_vectors
from ..core.geometry.shading import CREASE_COSINE, joined_by, shared_edges, welded_vertices
from ..core.geometry.transforms import Array, apply, inverse, looking_along, pose, unit

_MOST_AXES = 16
_OBLIQUE = (0.31, 0.53, 0.79)  # square to no axis that a part is likely to have
_SQUARE_TO_THE_AXIS = 0.02
_ROUNDNESS = 0.01  # of the radius


@dataclass(frozen=True, eq=False)
class Cylinder:
    """About the z of its frame. Between the ends of `span_m` its `faces` go all the way round."""

    mesh_from_cylinder: Array
    radius_m: float
    span_m: tuple[float, float]
    is_hole: bool
    faces: Array

    @property
    def length_m(self) -> float:
        return self.span_m[1] - self.span_m[0]


def find_cylinders(mesh: Mesh) -> list[Cylinder]:
    normals = unit(areas := area_vectors(mesh.triangles_m))
    one, other = shared_edges(welded_vertices(mesh.vertices_m)[mesh.faces])
    cosines = np.sum(normals[one // 3] * normals[other // 3], axis=1)
    one, other, is_bent = (values[cosines > CREASE_COSINE] for values in (one, other, cosines < 1 - 1e-5))
    edges = (np.roll(mesh.triangles_m, -1, axis=1) - mesh.triangles_m).reshape(-1, 3)
    found, is_free = [], np.ones(len(mesh.faces), bool)
    # A cylinder stands square on a flat face, or its facets meet in long edges along its axis.
    for axis in (*_main_directions(areas), *_main_directions(edges[one[is_bent]])):
        runs_along = is_free & (np.abs(normals @ axis) < _SQUARE_TO_THE_AXIS)
        joined = runs_along[one // 3] & runs_along[other // 3]
        patches = joined_by(one[joined] // 3, other[joined] // 3, len(mesh.faces))
        is_border = np.ones(mesh.faces.size, bool)
        is_border[one[joined]] = is_border[other[joined]] = False
        order = np.argsort(patches, kind="stable")
        sizes = np.bincount(patches)
        for end, size in zip(np.cumsum(sizes)[sizes >= 20], sizes[sizes >= 20], strict=True):
            faces = order[end - size : end]
            if cylinder := _fitted(mesh, faces, is_border.reshape(-1, 3)[faces]):
                found.append(cylinder)
                is_free[faces] = False
    shanks = [one for one in found if not one.is_hole]
    return [one for one in found if one.is_hole or not any(_is_within(one, other) for other in shanks)]


def _is_within(inner: Cylinder, outer: Cylinder) -> bool:
    """Some programs export a screw with both its core and the outline of its thread."""
    middle = apply(
        inverse(outer.mesh_from_cylinder) @ inner.mesh_from_cylinder, np.array([0, 0, np.mean(inner.span_m)])
    )
    fits = np.hypot(*middle[:2]) + inner.radius_m < 0.99 * outer.radius_m
    return bool(fits and outer.span_m[0] < middle[2] < outer.span_m[1])


def _main_directions(vectors: Array) -> Array:
    """Those along which, either way, the vectors' lengths add up to most."""
    directions = unit(vectors)
    lines = np.round(directions * np.sign(directions @ _OBLIQUE)[:, None], 3) + 0.0
    _, first, line = np.unique(lines, axis=0, return_index=True, return_inverse=True)
    totals = np.bincount(line.ravel(), np.linalg.norm(vectors, axis=1))
    return directions[first[np.argsort(-totals, kind="stable")[:_MOST_AXES]]]


def _fitted(mesh: Mesh, faces: Array, is_border: Array) -> Cylinder | None:
    triangles = mesh.vertices_m[mesh.faces[faces]]
    areas = area_vectors(triangles)
    axis = np.linalg.eigh(areas.T @ unit(areas))[1][:, 0]
    frame = pose(looking_along(axis * np.sign(axis[np.argmax(np.abs(axis))])), triangles.mean(axis=(0, 1)))
    local = apply(inverse(frame), triangles)
    across = local[..., :2].reshape(-1, 2)
    terms = np.column_stack([2 * across, np.ones(len(across))])
    centre = np.linalg.lstsq(terms, np.sum(across**2, axis=1))[0][:2]
    radii = np.linalg.norm(across - centre, axis=1)
    if np.ptp(radii) > 2 * _ROUNDNESS * radii.mean():
        return None
    # The longest stretch that no border, such as a keyway's or a cross hole's, reaches into.
    borders = np.sort(np.stack([local[..., 2], np.roll(local[..., 2], -1, axis=1)], axis=2)[is_border], axis=1)
    borders = borders[np.argsort(borders[:, 0])]
    starts, ends = np.maximum.accumulate(borders[:-1, 1]), borders[1:, 0]
    if not len(ends) or (ends - starts).max() < 0.05 * radii.mean():
        return None
    longest = np.argmax(ends - starts)
    is_hole = np.sum(area_vectors(local)[:, :2] * (local[:, 0, :2] - centre)) < 0
    span_m = float(starts[longest]), float(ends[longest])
    return Cylinder(frame @ pose(translation=(*centre, 0)), float(radii.mean()), span_m, bool(is_hole), faces)
