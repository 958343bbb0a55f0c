"""A reader's triangles and their material as a shaded mesh."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ...core.colour import to_linear
from ...core.geometry.mesh import MaterialMesh, Mesh, Quantity, Submesh, Texture, Wrap, area_vectors
from ...core.geometry.shading import shaded_mesh
from ...core.geometry.transforms import Array
from .polygons import check_vertices


@dataclass(frozen=True, eq=False)
class Map:
    """A texture before it lies on a mesh. `matrix` is 2x3, and moves the coordinates of the set `uv_set`."""

    pixels: Array
    uv_set: int | str = 0
    matrix: Array = field(default_factory=lambda: np.eye(2, 3))
    wrap: Wrap = "REPEAT"


@dataclass(frozen=True, eq=False)
class FileMaterial:
    """`colour` is linear. It multiplies the vertices' colours, and the map of colours multiplies both."""

    colour: Array | None = None
    values: Mapping[Quantity, float] = field(default_factory=dict)
    maps: Mapping[Quantity, Map] = field(default_factory=dict)


def picture_map(rgba: Array, channel: int | None = None) -> Map:
    return Map(rgba[..., :3] if channel is None else rgba[..., channel : channel + 1])


def uv_matrix(scale: Array, angle_rad: float, offset: Array) -> Array:
    cosine, sine = np.cos(angle_rad), np.sin(angle_rad)
    return np.column_stack([np.array([[cosine, -sine], [sine, cosine]]) * scale, offset])


def surface_mesh(
    vertices: Array,
    faces: Array,
    material: FileMaterial | None = None,
    normals: Array | None = None,
    colours: Array | None = None,
    uv_sets: Mapping[int | str, Array] | None = None,
) -> Mesh | None:
    """Normals, linear colours and texture coordinates are by vertex, or by face and corner. None without an area."""
    material, uv_sets = material or FileMaterial(), uv_sets or {}
    check_vertices(vertices := np.asarray(vertices, float), faces := np.asarray(faces, np.int64))
    if not len(faces) or not area_vectors(vertices[faces]).any():
        return None
    maps = {name: entry for name, entry in material.maps.items() if entry.uv_set in uv_sets}
    # A plain colour is a CAD colour, which scenes vary. Textures, metal and glass make a look that is kept.
    has_look = bool(maps) or any(material.values.get(name, 0) > 0 for name in ("metalness", "transmission"))
    if material.colour is not None or has_look:
        tint = np.ones(3) if material.colour is None else material.colour
        colours = tint * (np.ones(vertices.shape) if colours is None else colours)
    uv = [uv_sets[entry.uv_set] @ entry.matrix[:, :2].T + entry.matrix[:, 2] for entry in maps.values()]
    vertices, faces, (normals, colours, *uv) = _by_vertex(vertices, faces, [normals, colours, *uv])
    carried = None if colours is None else np.nan_to_num(np.hstack([np.clip(colours, 0, 1), *uv]))
    mesh = shaded_mesh(vertices, faces, carried, normals)  # it keeps any columns of its colours with their vertices
    if not has_look:
        return mesh
    tints, *uv = np.hsplit(np.asarray(mesh.colours), range(3, 3 + 2 * len(maps), 2))
    textures = {name: Texture(one.pixels, at, one.wrap) for (name, one), at in zip(maps.items(), uv, strict=True)}
    submesh = Submesh(MaterialMesh(replace(mesh, colours=tints), material.values, textures), np.eye(4))
    colours = tints * _sampled(textures["colour"]) if "colour" in maps else tints
    return replace(mesh, colours=colours, submeshes=(submesh,))


def _by_vertex(vertices: Array, faces: Array, layers: list[Array | None]) -> tuple[Array, Array, list]:
    """A vertex is repeated where its corners differ."""
    by_corner = [layer.reshape(faces.size, -1) for layer in layers if layer is not None and layer.ndim == 3]
    if not by_corner:
        return vertices, faces, layers
    rows = np.ascontiguousarray(np.column_stack([faces.ravel(), *by_corner]), float)
    _, first, renumbered = np.unique(rows.view(f"V{rows[0].nbytes}").ravel(), return_index=True, return_inverse=True)
    used = faces.ravel()[first]
    kept = [
        None if layer is None else layer[used] if layer.ndim == 2 else layer.reshape(faces.size, -1)[first]
        for layer in layers
    ]
    return vertices[used], renumbered.reshape(-1, 3), kept


def _sampled(texture: Texture) -> Array:
    """Its colours at the vertices, which BOP's model gets."""
    uv = texture.uv
    fractions = {"REPEAT": uv % 1, "EXTEND": np.clip(uv, 0, 1), "MIRROR": 1 - np.abs(uv % 2 - 1)}[texture.wrap]
    columns, rows = np.rint(fractions * np.subtract(texture.pixels.shape[1::-1], 1)).astype(int).T
    return to_linear(texture.pixels[::-1][rows, columns] / 255)
