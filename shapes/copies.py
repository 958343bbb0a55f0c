"""Products that are the same shape under another name, or in another part frame."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.classes import Copy, part_frame_mesh
from ..core.geometry.mesh import Mesh, area_vectors
from ..core.geometry.transforms import Array, pose
from ..core.source import Component, Product, Source
from .alignment import alignments, fits
from .surface import Surface

TOLERANCE = 3e-4  # of the part's size, beside what its faceting explains
_MEASURES_AGREE = 0.02
_MOST_COMPARISONS = 8


def find_copies(source: Source, chosen: Sequence[Product], by_look: bool, among_passive: bool) -> dict[Product, Copy]:
    """For each product that copies a chosen one, which that is. Of several chosen copies, the first stands for all.

    With `by_look`, parts that differ in texture or material are not copies.
    """
    first: dict[Product, Component] = {}
    for component in source.walk():
        first.setdefault(component.product, component)
    originals, copies, is_chosen = _Originals(by_look), {}, set(chosen)
    for product in dict.fromkeys(chosen):
        if not product.bop and (copy := originals.match(first[product], keep=True)):  # a BOP model keeps its id
            copies[product] = copy

    def visit(components: Sequence[Component]) -> None:
        for component in components:
            product = component.product
            if product in is_chosen or first[product] is not component or not component.has_surface:
                continue
            holds_chosen = any(inner.product in is_chosen for inner in component.walk())
            if not holds_chosen and (copy := originals.match(component, keep=among_passive and bool(product.mesh))):
                copies[product] = copy
            else:
                visit(component.children)

    visit(source.roots)
    return copies


class _Originals:
    """Shapes seen so far, filed by area, so that a product is compared with few of them."""

    def __init__(self, by_look: bool) -> None:
        self._by_look = by_look
        self._by_area: dict[int, list[tuple[Component, Mesh, Array]]] = defaultdict(list)
        self._areas: dict[Product, float] = {}
        self._surfaces: dict[Product, Surface] = {}

    def match(self, component: Component, keep: bool) -> Copy | None:
        shelf = round(np.log(self._area(component)) / _MEASURES_AGREE)
        similar = [entry for near in (shelf - 1, shelf, shelf + 1) for entry in self._by_area[near]]
        if not similar and not keep:
            return None
        mesh = part_frame_mesh(component)
        surface = Surface(mesh)
        measures = np.array([*surface.spreads_m, surface.scale_m, np.sqrt(surface.area_m2)])
        known = np.reshape([entry[2] for entry in similar], (-1, 5))
        gaps = np.abs(known - measures).max(axis=1) / surface.spreads_m[2]
        for index in np.argsort(gaps, kind="stable")[:_MOST_COMPARISONS]:
            original, original_mesh, _ = similar[index]
            if gaps[index] < _MEASURES_AGREE and not (self._by_look and mesh.look != original_mesh.look):
                if original.product not in self._surfaces:
                    self._surfaces[original.product] = Surface(original_mesh)
                if (motion := _motion(self._surfaces[original.product], mesh)) is not None:
                    return Copy(original, motion)
        if keep:
            self._by_area[shelf].append((component, mesh, measures))
        return None

    def _area(self, component: Component) -> float:
        if (product := component.product) not in self._areas:
            area = np.linalg.norm(area_vectors(product.mesh.triangles_m), axis=1).sum() if product.mesh else 0
            self._areas[product] = float(area + sum(self._area(child) for child in component.children))
        return self._areas[product]


def _motion(original: Surface, mesh: Mesh) -> Array | None:
    """Copy-from-original in metres, or None if the shapes differ."""
    copy = Surface(mesh, original.scale_m)
    motion = next(chain(_vertex_for_vertex(original, copy), alignments(original, copy, TOLERANCE, shift=True)), None)
    if motion is None:
        return None
    in_metres = pose(motion[:3, :3], copy.centre_m + original.scale_m * motion[:3, 3])
    return in_metres @ pose(translation=-original.centre_m)


def _vertex_for_vertex(original: Surface, copy: Surface) -> Iterator[Array]:
    """Most copies were meshed alike, and then their vertices give the motion at once."""
    ours, theirs = original.mesh.vertices_m, copy.mesh.vertices_m
    if ours.shape == theirs.shape:
        motion = pose(Rotation.align_vectors(theirs, ours)[0].as_matrix())
        same_faces = np.array_equal(original.mesh.faces, copy.mesh.faces)
        alike = same_faces and np.abs(ours @ motion[:3, :3].T - theirs).max() < 1e-5
        if alike or fits(original, copy, motion, TOLERANCE):
            yield motion
