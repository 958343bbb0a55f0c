"""Mesh files, through trimesh."""

from pathlib import Path

import numpy as np
import trimesh

from ..core.colour import to_linear, to_srgb
from ..core.errors import InputError
from ..core.geometry import MM_PER_M
from ..core.mesh import Mesh, area_vectors, join
from ..core.shading import shaded_mesh

METRES_PER_UNIT = {"mm": 0.001, "cm": 0.01, "m": 1.0, "inch": 0.0254}


def read_mesh(path: Path, unit: str = "auto") -> Mesh:
    if unit == "auto":  # glTF states metres. The others state nothing, and CAD systems write millimetres.
        unit = "m" if path.suffix.lower() in (".glb", ".gltf") else "mm"
    try:
        scene = trimesh.load_scene(path, process=False)
    except Exception as error:  # its parsers raise whatever the damage happens to cause
        raise InputError(f"{path} is not a readable mesh; it may be cut short ({error}).") from None
    pieces = []
    for node in scene.graph.nodes_geometry:
        placement, name = scene.graph[node]
        piece = scene.geometry[name]
        if not isinstance(piece, trimesh.Trimesh) or not len(piece.faces):
            continue
        vertices, faces = np.asarray(piece.vertices) * METRES_PER_UNIT[unit], np.asarray(piece.faces)
        if not np.isfinite(vertices).all() or not 0 <= faces.min() <= faces.max() < len(vertices):
            raise InputError(f"{path} is damaged: it has vertices that are missing or not numbers.")
        if area_vectors(vertices[faces]).any():
            coloured = isinstance(piece.visual, trimesh.visual.ColorVisuals) and piece.visual.kind
            colours = to_linear(np.asarray(piece.visual.vertex_colors)[:, :3] / 255) if coloured else None  # type: ignore[union-attr]
            stated_normals = piece._cache.cache.get("vertex_normals")  # the property would make some up
            pieces.append(shaded_mesh(vertices, faces, colours, stated_normals).transformed(placement))
    if not pieces:
        raise InputError(f"{path} has no surface: it is empty, cut short, or holds only points or lines.")
    return join(pieces)


def encode_ply(mesh: Mesh) -> bytes:
    """Binary, in millimetres, with vertex normals and any colours."""
    colours = None if mesh.colours is None else np.rint(255 * to_srgb(mesh.colours)).astype(np.uint8)
    exported = trimesh.Trimesh(
        mesh.vertices_m * MM_PER_M, mesh.faces, vertex_normals=mesh.normals, vertex_colors=colours, process=False
    )
    return trimesh.exchange.ply.export_ply(exported, vertex_normal=True)
