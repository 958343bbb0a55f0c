"""Arrays as Blender meshes."""

from typing import Any

import bpy
import numpy as np

from ..core.geometry.mesh import Mesh
from ..core.geometry.shading import softened_edges
from ..core.geometry.transforms import Array
from ..core.memo import while_alive

COLOUR_ATTRIBUTE, EDGE_ATTRIBUTE, ROUNDED_ATTRIBUTE = "source_colour", "edge_distances", "rounded_normal"
_EDGE_DOMAINS = {EDGE_ATTRIBUTE: "CORNER", ROUNDED_ATTRIBUTE: "POINT"}
_softened_edges = while_alive(softened_edges)


def vertices_of(data: Any) -> Array:
    vertices = np.empty((len(data.vertices), 3), np.float32)
    data.vertices.foreach_get("co", vertices.ravel())
    return vertices.astype(float)


def triangles_of(data: Any) -> tuple[Array, Array]:
    """Vertices, and the faces that Cycles cuts the polygons into."""
    faces = np.empty((len(data.loop_triangles), 3), np.int32)
    data.loop_triangles.foreach_get("vertices", faces.ravel())
    return vertices_of(data), faces


def fill_mesh(data: Any, vertices: Array, faces: Array) -> None:
    data.clear_geometry()
    data.vertices.add(len(vertices))
    data.vertices.foreach_set("co", vertices.astype(np.float32).ravel())
    data.loops.add(faces.size)
    data.loops.foreach_set("vertex_index", faces.astype(np.int32).ravel())
    data.polygons.add(len(faces))
    data.polygons.foreach_set("loop_start", np.arange(0, faces.size, 3, dtype=np.int32))
    data.update(calc_edges=True)


def new_mesh(name: str, mesh: Mesh, material: Any = None, uv: Array | None = None) -> Any:
    data: Any = bpy.data.meshes.new(name)
    fill_mesh(data, mesh.vertices_m, mesh.faces)
    data.shade_smooth()
    data.normals_split_custom_set_from_vertices(mesh.normals.astype(np.float32))
    if material:
        data.materials.append(material)
    if mesh.colours is not None:
        opaque = np.column_stack([mesh.colours, np.ones(len(mesh.colours))]).astype(np.float32)
        data.color_attributes.new(COLOUR_ATTRIBUTE, "FLOAT_COLOR", "POINT").data.foreach_set("color", opaque.ravel())
    if uv is not None:
        add_uv(data, "UVMap", uv[mesh.faces])
    return data


def add_uv(data: Any, name: str, by_corner: Array) -> None:
    data.uv_layers.new(name=name).uv.foreach_set("vector", by_corner.astype(np.float32).ravel())


def add_edges(data: Any, mesh: Mesh) -> None:
    for (name, domain), values in zip(_EDGE_DOMAINS.items(), _softened_edges(mesh), strict=True):
        data.attributes.new(name, "FLOAT_VECTOR", domain).data.foreach_set("vector", values.astype(np.float32).ravel())
