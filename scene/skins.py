"""Blender data for what a part is drawn with: its bare mesh, a textured one, or one from a .blend."""

from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ..core.errors import InputError
from ..core.mesh import UNCOLOURED, BlendMesh, Mesh, TexturedMesh
from .images import new_image
from .meshes import new_mesh
from .shaders import part_material

_APPENDED_KINDS = ("meshes", "materials", "images", "node_groups", "objects")


def skin_data(content: BlendMesh | TexturedMesh | Mesh, plain_material: Any) -> list[Any]:
    """The mesh, and after it all else that was made for it."""
    if isinstance(content, BlendMesh):
        return _appended(content)
    if isinstance(content, TexturedMesh):
        image = new_image("Part texture", content.pixels)
        material = part_material(image)
        return [new_mesh("Part", content.mesh, material, content.uv), material, image]
    if content.colours is None:  # it may be a piece of a part that wears its own look
        content = replace(content, colours=np.full(content.vertices_m.shape, UNCOLOURED))
    return [new_mesh("Part", content, plain_material)]


def data_blocks(kinds: tuple[str, ...]) -> set[Any]:
    return {block for kind in kinds for block in getattr(bpy.data, kind)}


def _appended(content: BlendMesh) -> list[Any]:
    before = data_blocks(_APPENDED_KINDS)
    try:
        loading: Any = bpy.data.libraries.load(str(content.path))  # type: ignore[func-returns-value]
        with loading as (_, wanted):
            wanted.meshes = [content.name]
    except OSError as error:
        raise InputError(f"Cannot read {content.path}: {error}") from None
    (mesh,) = wanted.meshes
    if mesh is None:
        raise InputError(f"{content.path} has no mesh '{content.name}'.")
    others = data_blocks(_APPENDED_KINDS) - before - {mesh}
    for block in others:
        if isinstance(block, bpy.types.Image) and not block.size[0]:
            raise InputError(f"A material's texture cannot be read: {block.filepath or block.name}")
        if isinstance(block, bpy.types.Material):
            block.displacement_method = "BUMP"  # true displacement would move the surface off its labels
    return [mesh, *others]
