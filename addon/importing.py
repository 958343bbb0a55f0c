"""Filling the list of parts: from a source file, which also appears in the viewport, or from selected objects."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..core.classes import chosen_products, part_frame_mesh
from ..core.errors import InputError
from ..core.geometry.mesh import UNCOLOURED, Mesh
from ..core.geometry.transforms import Array, apply, pose
from ..core.source import Component, Product, Source
from ..core.suffixes import stem_of
from ..io.category_list import listed_products
from ..io.sources import read_source
from ..recipe.settings import MeshSettings
from ..scene.meshes import new_mesh
from . import part_rows
from .fields import FIELDS, by_code
from .objects import evaluated_shapes


def import_source(settings: Any, path: Path, meshes: MeshSettings) -> None:
    """An earlier import is hidden, not deleted: the user may have worked on it."""
    source, scene = read_source(path, meshes), settings.id_data
    if settings.imported:
        settings.imported.hide_viewport = settings.imported.hide_render = True
    settings.imported = bpy.data.collections.new(stem_of(path))
    objects = _Hierarchy(settings.imported, scene.unit_settings.scale_length).show(source)
    scene.collection.children.link(settings.imported)

    part_rows.clear(settings)
    for product, listed in listed_products(source).items():
        first = listed.first
        texts = {"name": product.name, "path": first.path, "selector": listed.selector, "kind": first.kind}
        part_rows.add(settings, objects[product], first.extents_m, instances=listed.instances, **texts)
    FIELDS["source"].write(settings, path)
    FIELDS["meshes.files"].write(settings, meshes.files)
    settings.from_objects, settings.notes = False, "\n".join(source.notes)
    settings.has_assembly = sum(c.assembly_from_product is not None and bool(c.product.mesh) for c in source.walk()) > 1
    show_classes(settings, source, None)


def show_classes(settings: Any, source: Source, selectors: Mapping[str, Sequence[str]] | None) -> None:
    chosen = chosen_products(source, selectors) if selectors or source.stated_classes else {}
    listed = listed_products(source)
    by_path = {listed[product].first.path: name for name, products in chosen.items() for product in products}
    part_rows.assign(settings, {index: by_path.get(row.path, "") for index, row in enumerate(settings.rows)}, chosen)


def use_objects(settings: Any, objects: Sequence[Any]) -> None:
    """Objects that had a class keep it."""
    earlier = {member.object: row.category for row in settings.rows for member in row.members}
    with evaluated_shapes(settings.id_data, sorted(objects, key=lambda item: item.name)) as (shapes, _):
        if not shapes:
            raise InputError("None of the selected objects has a surface.")
    order = part_rows.class_names(settings)
    part_rows.clear(settings)
    with by_code():
        for shape in shapes:
            members = [item for item, _ in shape.placements]
            texts = dict.fromkeys(("name", "path", "selector"), members[0].name)
            category = next(filter(None, map(earlier.get, members)), "")
            extents = np.ptp(shape.mesh.bounds_m, axis=0)
            part_rows.add(settings, members, extents, kind="part", instances=len(members), category=category, **texts)
    settings.from_objects, settings.has_assembly = True, sum(len(shape.placements) for shape in shapes) > 1
    part_rows.assign(settings, {}, order)


class _Hierarchy:
    """An empty for each sub-assembly and an object for each part; all uses of a part share its mesh."""

    def __init__(self, collection: Any, metres_per_unit: float) -> None:
        self._collection = collection
        self._units_from_metres = np.diag([*[1 / metres_per_unit] * 3, 1])
        self._meshes: dict[Product, Any] = {}
        self._materials: dict[tuple[float, ...], Any] = {}
        self._objects: dict[Product, list[Any]] = {}

    def show(self, source: Source) -> dict[Product, list[Any]]:
        placed = [root for root in source.roots if root.assembly_from_product is not None]
        x_m = 0.0
        for root in placed:
            self._add(root, None, np.eye(4), np.asarray(root.assembly_from_product))
        for root in source.roots:
            if root.assembly_from_product is None:  # loose parts stand in a row
                low, high = part_frame_mesh(root).bounds_m
                self._add(root, None, np.eye(4), pose(translation=[x_m, 0, 0] - low))
                x_m += 1.2 * (high[0] - low[0])
        return self._objects

    def _add(self, component: Component, parent: Any, parent_placement: Array, placement: Array) -> None:
        product = component.product
        if product.mesh and product not in self._meshes:
            scaled = product.mesh.transformed(self._units_from_metres)
            self._meshes[product] = new_mesh(product.name, scaled, self._material(product.mesh))
        item: Any = bpy.data.objects.new(component.path.rpartition("/")[2], self._meshes.get(product))
        item.parent, item.empty_display_size = parent, 0.01 * self._units_from_metres[0, 0]
        local = np.linalg.inv(parent_placement) @ placement
        item.matrix_basis = Matrix((self._units_from_metres @ local @ np.linalg.inv(self._units_from_metres)).tolist())
        self._collection.objects.link(item)
        self._objects.setdefault(product, []).append(item)
        for child in component.children:
            self._add(child, item, placement, np.asarray(child.assembly_from_product))

    def _material(self, mesh: Mesh) -> Any:
        """Its main colour, for the solid view."""
        if mesh.colours is None:
            return None
        colour = tuple(np.median(mesh.colours, axis=0).round(3).tolist())
        if colour not in self._materials and colour != (UNCOLOURED,) * 3:
            material: Any = bpy.data.materials.new("CAD colour")
            material.diffuse_color = (*colour, 1)
            if material.node_tree and (shader := material.node_tree.nodes.get("Principled BSDF")):
                shader.inputs["Base Color"].default_value = (*colour, 1)
            self._materials[colour] = material
        return self._materials.get(colour)


def look_at(space: Any, collection: Any) -> None:
    """Frame an import without changing what is selected."""
    layer: Any = bpy.context.view_layer
    layer.update()
    corners = [apply(np.array(i.matrix_world), np.array(i.bound_box)) for i in collection.objects if i.type == "MESH"]
    low, high = np.min(corners, axis=(0, 1)), np.max(corners, axis=(0, 1))
    space.region_3d.view_location, space.region_3d.view_distance = (low + high) / 2, 1.6 * np.linalg.norm(high - low)
