"""Blender data for what a part is drawn with: its bare mesh, one with its file's material, or one from a .blend."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.geometry.mesh import UNCOLOURED, BlendMesh, MaterialMesh, Mesh, Submesh
from ..core.plan import Instance, Material, Style
from .blend_files import appending, data_blocks
from .environment import rendered_meshes
from .meshes import add_edges, add_uv, new_mesh
from .shaders.parts import file_material

_APPENDED_KINDS = ("meshes", "materials", "images", "node_groups", "objects")


def submeshes_of(instance: Instance) -> list[tuple[Submesh, Material]]:
    """Each is one Blender object."""
    part, materials = instance.body.part, (instance.material, *instance.other_materials)
    meshes = part.meshes_by_material if instance.other_materials else (part.mesh,)
    return [
        (submesh, material)
        for mesh, material in zip(meshes, materials, strict=True)
        for submesh in (material.source_colours and mesh.submeshes) or [Submesh(mesh, np.eye(4))]
    ]


def submesh_data(content: BlendMesh | MaterialMesh | Mesh, style: Style, material: Any) -> list[Any]:
    """The mesh, and after it all else that was made for it."""
    if isinstance(content, BlendMesh):
        return (
            [rendered_meshes(content.path)[int(content.name)].data.copy()] if content.evaluated else _appended(content)
        )
    if isinstance(content, MaterialMesh):
        material, images = file_material(content)
        data = new_mesh("Part", content.mesh, material)
        for name, texture in content.textures.items():
            add_uv(data, name, texture.uv[content.mesh.faces])
        return [data, material, *images]
    # One without colours may be a piece of a part that keeps its source's look.
    colours = np.full(content.vertices_m.shape, UNCOLOURED) if content.colours is None else content.colours
    data = new_mesh("Part", replace(content, colours=colours), material)
    if style in ("worked", "detailed", "clear"):
        add_edges(data, content)
    return [data]


def _appended(content: BlendMesh) -> list[Any]:
    before = data_blocks(_APPENDED_KINDS)
    with appending(content.path) as (_, wanted):
        wanted.meshes = [content.name]
    (mesh,) = wanted.meshes
    if mesh is None:
        raise InputError(f"{content.path} has no mesh '{content.name}'.")
    return [mesh, *data_blocks(_APPENDED_KINDS) - before - {mesh}]
