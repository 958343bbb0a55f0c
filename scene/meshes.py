"""Arrays as Blender meshes."""

from typing import Any

import bpy
import numpy as np

from ..core.geometry import Array
from ..core.mesh import Mesh

COLOUR_ATTRIBUTE = "own_colour"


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
        data.uv_layers.new().uv.foreach_set("vector", uv[mesh.faces].astype(np.float32).ravel())
    return data
