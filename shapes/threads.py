"""Cuts threads into the plain cylinders that CAD draws for them. They are geometry, so every label has them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from ..core.errors import InputError, suggestion
from ..core.geometry.mesh import Mesh, join
from ..core.geometry.shading import shaded_mesh
from ..core.geometry.transforms import MM_PER_M, Array, apply, inverse, pose
from ..core.parts import Library, Part, Placed
from ..core.portable.names import folded
from ..recipe.materials import COARSE_PITCHES_MM
from .cylinders import Cylinder, find_cylinders

_STEPS_IN_A_TURN = 32
_MOST_TURNS = 4000  # in one part: a million triangles
# ISO 68-1's basic profile, which unified threads share: places within one pitch, and depths below the major diameter.
_DEPTH = 0.5413
_PROFILE = np.array([0, 2, 7, 11]) / 16, np.array([0, 0, _DEPTH, _DEPTH])


@dataclass(frozen=True)
class _Thread:
    diameter_m: float
    pitch_m: float
    length_m: float
    left_hand: bool


def with_threads(library: Library, threads: Mapping[str, Mapping[str, Any]]) -> Library:
    made, notes, known = dict[Part, Part](), list(library.notes), dict[str, None]()
    stated_for = {folded(name): (name, stated) for name, stated in threads.items()}
    for part in dict.fromkeys([*library.parts, *(body.part for body in library.assembly)]):
        names = part.name, library.class_names.get(part.category_id, part.name)
        known |= dict.fromkeys(names)
        if found := next(filter(None, (stated_for.get(folded(name)) for name in names)), None):
            made[part], note = _threaded(part, *found)
            notes += [note] * (note not in notes)
    for name in threads:
        if folded(name) not in map(folded, known):
            raise InputError(f"materials.threads: there is no class or part '{name}'. {suggestion(name, known)}")

    def placed(body: Placed) -> Placed:
        shift = pose(translation=made[body.part].centre_in_part_m - body.part.centre_in_part_m)
        return Placed(made[body.part], body.world_from_model @ shift, body.path)

    assembly = tuple(placed(body) if body.part in made else body for body in library.assembly)
    return Library(library.class_names, tuple(made.get(p, p) for p in library.parts), assembly, tuple(notes))


def _threaded(part: Part, name: str, stated: Mapping[str, Any]) -> tuple[Part, str]:
    """And a note on what was cut."""
    if part.bop or part.mesh.submeshes:
        what = "a BOP model, which must stay as it is" if part.bop else "a mesh with its own materials"
        raise InputError(f"materials.threads: '{name}' is {what}. Use its CAD file, or an STL.")
    cylinders, thread = _chosen(find_cylinders(part.mesh), name, stated)
    if sum(min(one.length_m, thread.length_m) for one in cylinders) > _MOST_TURNS * thread.pitch_m:
        raise InputError(f"materials.threads: '{name}' would have over {_MOST_TURNS} turns. Give a length_mm.")
    kept = np.setdiff1d(np.arange(len(part.mesh.faces)), np.concatenate([one.faces for one in cylinders]))
    meshes = [_cut(part.mesh, one, thread) for one in cylinders]
    origins = [np.full(len(mesh.faces), one.faces[0]) for one, mesh in zip(cylinders, meshes, strict=True)]
    mesh = join([part.mesh.of_faces(kept), *meshes]).transformed(pose(translation=part.centre_in_part_m))
    centred = Part.centred(part.name, mesh)
    numbers = None if part.face_materials is None else part.face_materials[np.concatenate([kept, *origins])]
    where = f"{len(cylinders)} {'hole' if cylinders[0].is_hole else 'shank'}{'s' * (len(cylinders) > 1)}"
    return (
        replace(part, mesh=centred.mesh, centre_in_part_m=centred.centre_in_part_m, face_materials=numbers),
        f"'{name}' gets a thread of {_mm(thread.diameter_m)} x {_mm(thread.pitch_m)} mm on {where}.",
    )


def _mm(length_m: float) -> str:
    return f"{length_m * MM_PER_M:.3g}"


def _chosen(cylinders: list[Cylinder], name: str, stated: Mapping[str, Any]) -> tuple[list[Cylinder], _Thread]:
    """Without a size: the slenderest cylinder, which is a screw's shank or a nut's bore, and all that are like it."""
    if not cylinders:
        raise InputError(f"materials.threads: '{name}' has no plain round shank or hole to cut a thread into.")
    if not (diameter_mm := stated.get("diameter_mm")):
        first = max(cylinders, key=lambda one: one.length_m / one.radius_m)
        cylinders = [one for one in cylinders if one.is_hole == first.is_hole]
        cylinders = [one for one in cylinders if math.isclose(one.radius_m, first.radius_m, rel_tol=0.02)]
        diameter_mm = _nominal_mm(2 * MM_PER_M * first.radius_m, first.is_hole)
    coarse_mm = COARSE_PITCHES_MM[min(COARSE_PITCHES_MM, key=lambda size: abs(size - diameter_mm))]
    pitch_mm = stated.get("pitch_mm", min(coarse_mm, diameter_mm / 4))
    if pitch_mm > 0.4 * diameter_mm:
        raise InputError(f"materials.threads: a pitch of {pitch_mm:g} mm is too coarse for '{name}'.")
    least_mm, most_mm = 0.98 * (diameter_mm - 1.25 * pitch_mm), 1.02 * diameter_mm
    if not (fitting := [one for one in cylinders if least_mm <= 2 * MM_PER_M * one.radius_m <= most_mm]):
        sizes = ", ".join(dict.fromkeys(_mm(2 * one.radius_m) for one in sorted(cylinders, key=lambda c: c.radius_m)))
        raise InputError(
            f"materials.threads: '{name}' has no shank or hole for a thread of {diameter_mm:g} mm, only of {sizes} mm."
        )
    lengths_m = np.divide([diameter_mm, pitch_mm, stated.get("length_mm", np.inf)], MM_PER_M).tolist()
    return fitting, _Thread(lengths_m[0], lengths_m[1], lengths_m[2], stated.get("left_hand", False))


def _nominal_mm(drawn_mm: float, is_hole: bool) -> float:
    """A hole is drawn at its thread's size or at its tapping drill's."""
    sizes = [(size, size) for size in COARSE_PITCHES_MM]
    sizes += [(size - 1.04 * pitch, size) for size, pitch in COARSE_PITCHES_MM.items() if is_hole]
    near_mm, size_mm = min(sizes, key=lambda pair: abs(pair[0] - drawn_mm))
    return size_mm if math.isclose(near_mm, drawn_mm, rel_tol=0.019) else drawn_mm


def _cut(mesh: Mesh, cylinder: Cylinder, thread: _Thread) -> Mesh:
    """What takes the place of the cylinder's faces. It is made as a shank in millimetres, for trimesh's tolerances."""
    from trimesh.intersections import slice_faces_plane  # trimesh loads slowly

    mesh_from_local = cylinder.mesh_from_cylinder @ np.diag([*[1 / MM_PER_M] * 3, 1])
    points = apply(inverse(cylinder.mesh_from_cylinder), mesh.vertices_m) * MM_PER_M
    faces = mesh.faces[cylinder.faces][:, :: -1 if cylinder.is_hole else 1]
    (low, high), pitch, length = np.multiply(cylinder.span_m, MM_PER_M), thread.pitch_m * MM_PER_M, thread.length_m
    if length < cylinder.length_m:  # from the tip, which is the end with less of the part beyond it
        is_tip_low = low - points[:, 2].min() <= points[:, 2].max() - high
        low, high = (low, low + length * MM_PER_M) if is_tip_low else (high - length * MM_PER_M, high)
    step = min(0.02 * pitch, (high - low) / 10)
    radii = cylinder.radius_m * MM_PER_M, thread.diameter_m * MM_PER_M / 2
    helix = _helix(low + 2 * step, high - 2 * step, pitch, *radii)
    triangles = [helix := helix[:, ::-1] * (1, -1, 1) if thread.left_hand else helix]
    for level, side in ((low + step, -1), (high - step, 1)):
        vertices, left = slice_faces_plane(points, faces, np.array([0, 0, side]), np.array([0, 0, level]))[:2]
        end = np.where(np.abs(vertices[:, 2:] - level) < 1e-7, vertices.round(7), vertices)[left]
        rings = _ring(helix, level - side * step), _ring(end, level)
        triangles += [end, _band(*rings[::side])]
    corners = apply(mesh_from_local, np.concatenate(triangles).reshape(-1, 3))
    corners = _snapped(corners, mesh.vertices_m[mesh.faces[cylinder.faces]].reshape(-1, 3), 1e-6 * cylinder.radius_m)
    colours = None if mesh.colours is None else np.tile(mesh.colours[faces[0, 0]], (len(corners), 1))
    made = shaded_mesh(corners, np.arange(len(corners)).reshape(-1, 3), colours)
    return replace(made, faces=made.faces[:, ::-1].copy(), normals=-made.normals) if cylinder.is_hole else made


def _helix(low: float, high: float, pitch: float, drawn: float, major: float) -> Array:
    """Triangles that face outwards. At both ends the thread runs out into the `drawn` radius."""
    (places, depths), steps = _PROFILE, _STEPS_IN_A_TURN
    turns = math.ceil((high - low) / pitch) + 2
    along = np.arange((turns + 1) * steps + 1)[:, None]
    heights = np.clip(low + pitch * (along / steps - 1 + places), low, high)
    depth = np.clip(np.minimum(heights - low, high - heights) / (0.3 * pitch), 0, 1)
    radii, angles = drawn + depth * (major - pitch * depths - drawn), 2 * np.pi * (along % steps) / steps
    grid = np.stack([radii * np.cos(angles), radii * np.sin(angles), heights], axis=2)
    grid = np.concatenate([grid[:-steps], grid[steps:, :1]], axis=1)  # each turn ends where the next begins
    here, ahead, above, across = grid[:-1, :-1], grid[1:, :-1], grid[:-1, 1:], grid[1:, 1:]
    return np.stack([here, ahead, across, here, across, above], axis=2).reshape(-1, 3, 3)


def _ring(triangles: Array, level: float) -> Array:
    """Their corners at that height, anticlockwise."""
    points = triangles.reshape(-1, 3)
    points = np.unique(points[np.abs(points[:, 2] - level) < 1e-7], axis=0)
    return points[np.argsort(np.arctan2(points[:, 1], points[:, 0]))]


def _band(lower: Array, upper: Array) -> Array:
    """Triangles that join two rings, whatever their numbers of points."""
    points = np.concatenate([lower, upper])
    is_upper = np.argsort(np.arctan2(points[:, 1], points[:, 0]), kind="stable") >= len(lower)
    below, above = np.cumsum(~is_upper) - 1, np.cumsum(is_upper) - 1
    before = np.where(is_upper[:, None], upper[(above - 1) % len(upper)], lower[(below - 1) % len(lower)])
    return np.stack([before, lower[below], upper[above]], axis=1)


def _snapped(points: Array, exact: Array, tolerance: float) -> Array:
    """Onto the mesh's own vertices, so that the part stays closed."""
    gaps, nearest = cKDTree(exact).query(points, distance_upper_bound=tolerance)
    return np.where(np.isfinite(gaps)[:, None], exact[nearest % len(exact)], points)
