"""Mesh files with their colours and textures, through trimesh."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from PIL import Image

from ...core.colour import to_linear, to_srgb
from ...core.errors import InputError
from ...core.geometry import MM_PER_M, Array
from ...core.mesh import Mesh, Skin, TexturedMesh, area_vectors, join
from ...core.shading import shaded_mesh

METRES_PER_UNIT = {"mm": 0.001, "cm": 0.01, "m": 1.0, "inch": 0.0254}
MAX_BYTES = 2 << 30
_TEXTURE_SIDE_PX = 4096


@dataclass(frozen=True)
class MeshFile:
    """`companions` are the materials, textures and buffers that it refers to; `missing` those that are not there."""

    mesh: Mesh
    unit: str
    companions: tuple[Path, ...]
    missing: tuple[str, ...]


class _Companions(trimesh.resolvers.Resolver):
    """Finds the files that a mesh names, and keeps account: trimesh would pass over a missing one in silence."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.found: dict[Path, None] = {}
        self.missing: dict[str, None] = {}

    def get(self, name: str) -> bytes:
        written = Path(name.strip().replace("\\", "/"))
        for path in (self._folder / written, self._folder / written.name):  # exporters often write their own paths
            if path.is_file() and path.resolve().is_relative_to(self._folder.resolve().parent):
                self.found[path] = None
                return path.read_bytes()
        self.missing[name.strip()] = None
        raise FileNotFoundError(name)

    def keys(self) -> list[str]:
        return []

    def namespaced(self, namespace: str) -> "_Companions":
        return self

    def write(self, name: str, data: Any) -> None:
        raise PermissionError(name)


def read_mesh(path: Path, unit: str = "auto") -> MeshFile:
    is_gltf = path.suffix.lower() in (".glb", ".gltf")
    if unit == "auto":  # glTF states metres. The others state nothing, and CAD systems write millimetres.
        unit = "m" if is_gltf else "mm"
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 30} GiB for a mesh. Simplify it.")
    companions, to_metres = _Companions(path.parent), np.diag([*[METRES_PER_UNIT[unit]] * 3, 1])
    try:
        with path.open("rb") as file:
            scene = trimesh.load_scene(file, path.suffix[1:].lower(), companions, process=False)
        placed = [(scene.geometry[name], matrix) for matrix, name in map(scene.graph.get, scene.graph.nodes_geometry)]
        pieces = [(_piece(path, shape, is_gltf), m) for shape, m in placed if isinstance(shape, trimesh.Trimesh)]
    except InputError:
        raise
    except Exception as error:  # its parsers raise whatever the damage happens to cause
        cause = (
            f"it refers to {next(iter(companions.missing))}, which is missing"
            if companions.missing
            else f"it may be cut short ({error})"
        )
        raise InputError(f"{path} is not a readable mesh: {cause}.") from None
    meshes = [piece.transformed(to_metres @ matrix) for piece, matrix in pieces if piece and np.linalg.det(matrix)]
    if not meshes:
        raise InputError(f"{path} has no surface: it is empty, cut short, of zero size, or only points or lines.")
    return MeshFile(join(meshes), unit, tuple(companions.found), tuple(companions.missing))


def _piece(path: Path, shape: Any, is_gltf: bool) -> Mesh | None:
    vertices, faces, visual = np.asarray(shape.vertices), np.asarray(shape.faces), shape.visual
    if not len(faces):
        return None
    if not np.isfinite(vertices).all() or not 0 <= faces.min() <= faces.max() < len(vertices):
        raise InputError(f"{path} is damaged: it has vertices that are missing or not numbers.")
    if not area_vectors(vertices[faces]).any():
        return None
    normals = shape._cache.cache.get("vertex_normals")  # the property would make some up

    def linear(colours: Any) -> Array:
        shares = np.asarray(colours)[..., :3] / 255
        return shares if is_gltf else to_linear(shares)

    if visual.kind == "face":
        corners = vertices[faces].reshape(-1, 3)
        return shaded_mesh(
            corners, np.arange(len(corners)).reshape(-1, 3), np.repeat(linear(visual.face_colors), 3, axis=0)
        )
    if visual.kind != "texture":
        return shaded_mesh(vertices, faces, linear(visual.vertex_colors) if visual.kind else None, normals)
    material = visual.material
    image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    if image and min(image.size) > 2 and visual.uv is not None:  # trimesh stands in 2x2 pixels for no texture
        return _textured(shaded_mesh(vertices, faces, np.asarray(visual.uv), normals), image)
    own = getattr(visual, "vertex_attributes", {}).get("color")
    plain = np.broadcast_to(linear(material.main_color if own is None else trimesh.visual.to_rgba(own)), vertices.shape)
    return shaded_mesh(vertices, faces, plain, normals)


def _textured(with_uv: Mesh, image: Image.Image) -> Mesh:
    """`with_uv` has its texture coordinates in the place of colours. BOP's model gets the texture's colours there."""
    image, uv = image.convert("RGB"), np.asarray(with_uv.colours)
    image.thumbnail((_TEXTURE_SIDE_PX, _TEXTURE_SIDE_PX))
    pixels = np.asarray(image)
    columns, rows = (np.nan_to_num(uv) % 1 * np.subtract(image.size, 1)).astype(int).T
    mesh = replace(with_uv, colours=to_linear(pixels[::-1][rows, columns] / 255))
    return replace(mesh, skins=(Skin(TexturedMesh(mesh, uv, pixels), np.eye(4)),))


def encode_ply(mesh: Mesh) -> bytes:
    """Binary, in millimetres, with vertex normals and any colours."""
    colours = None if mesh.colours is None else np.rint(255 * to_srgb(mesh.colours)).astype(np.uint8)
    exported = trimesh.Trimesh(
        mesh.vertices_m * MM_PER_M, mesh.faces, vertex_normals=mesh.normals, vertex_colors=colours, process=False
    )
    return trimesh.exchange.ply.export_ply(exported, vertex_normal=True)
