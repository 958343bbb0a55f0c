"""PLY, through plyfile. trimesh reads the text form, at which it is many times faster."""

import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from plyfile import PlyData, PlyElementParseError
from trimesh.exchange.ply import load_ply

from ....core.colour import to_linear
from ....core.geometry.transforms import Array
from ..companions import Companions
from ..model import Model, Node, UnreadableError, joined
from ..polygons import triangulated
from ..surfaces import FileMaterial, picture_map, surface_mesh

Columns = Mapping[str, Array]
_CORNERS = ("vertex_indices", "vertex_index")
_TRIANGLES = {"face": dict.fromkeys(_CORNERS, 3) | {"texcoord": 6}}
_UV_NAMES = (("texture_u", "texture_v"), ("s", "t"), ("u", "v"))
_MOST_HEADER_BYTES = 1 << 20


def read_ply(path: Path, companions: Companions) -> Model:
    with path.open("rb") as file:
        header = file.read(_MOST_HEADER_BYTES).partition(b"end_header")[0].decode(errors="replace").replace("\r", "\n")
    counts = {name: int(count) for name, count in re.findall(r"^element\s+(\S+)\s+(\d+)", header, re.MULTILINE)}
    if sum(counts.values()) > path.stat().st_size:
        raise UnreadableError("is cut short.")
    if not counts.get("vertex") or not counts.get("face"):
        return Model([])
    vertex, face = _text_elements(path) if re.search(r"format\s+ascii", header) else _elements(path)
    if {*map(len, vertex.values())} - {counts["vertex"]} or {*map(len, face.values())} - {counts["face"]}:
        raise UnreadableError("is cut short.")
    vertices = np.column_stack([vertex[axis] for axis in "xyz"]).astype(float)
    lists = next(face[name] for name in (*_CORNERS, *face) if name in face)
    corners = _flat(lists).astype(np.int64)
    sizes = np.full(len(lists), lists.shape[1]) if lists.ndim == 2 else np.fromiter(map(len, lists), int)
    triangles, polygons = triangulated(vertices, corners, sizes)
    normals, colours = _stacked(vertex, ("nx", "ny", "nz")), _colours(vertex)
    if colours is None and (colours := _colours(face)) is not None:
        colours = np.repeat(colours[polygons, None], 3, axis=1)
    uv = next((found for names in _UV_NAMES if (found := _stacked(vertex, names)) is not None), None)
    if "texcoord" in face and len(by_corner := _flat(face["texcoord"])) == 2 * len(corners):
        uv = by_corner.reshape(-1, 2)[triangles]
    names = re.findall(r"^comment\s+TextureFile\s+(.*\S)", header, re.MULTILINE | re.IGNORECASE)
    pictures = dict(enumerate(map(companions.picture, names)))
    numbers, pieces = face.get("texnumber", np.zeros(len(sizes), int)).ravel()[polygons], []
    for number in np.unique(numbers):
        chosen, picture = numbers == number, pictures.get(number)
        faces = corners[triangles[chosen]]
        if picture is None or uv is None:
            pieces.append(surface_mesh(vertices, faces, None, normals, _of_faces(colours, chosen)))
        else:
            material = FileMaterial(maps={"colour": picture_map(picture)})
            pieces.append(surface_mesh(vertices, faces, material, normals, None, {0: _of_faces(uv, chosen)}))
    return Model([Node(mesh=joined(pieces))])


def _elements(path: Path) -> tuple[Columns, Columns]:
    # plyfile wants ASCII and one kind of line end, but exporters write any file names in their comments.
    header, body = re.split(rb"end_header\r?\n", content := path.read_bytes(), maxsplit=1)
    clean = re.sub(r"\s*\n", "\n", header.decode("ascii", "ignore")).encode() + b"end_header\n"
    source: Any = str(path) if content.startswith(clean) else io.BytesIO(clean + body)
    try:
        data = PlyData.read(source, known_list_len=_TRIANGLES)  # all at once
    except PlyElementParseError:  # there are other polygons, so face by face
        data = PlyData.read(source if isinstance(source, str) else io.BytesIO(source.getvalue()))
    vertex, face = (
        {name: np.array(data[kind][name]) for name in data[kind].data.dtype.names} for kind in ("vertex", "face")
    )
    return vertex, face


def _text_elements(path: Path) -> tuple[Columns, Columns]:
    content = path.read_bytes().decode("ascii", "ignore")
    lines = "\n".join(line for line in content.splitlines() if line.strip())
    try:
        raw = load_ply(io.BytesIO(lines.encode()), skip_materials=True, fix_texture=False)["metadata"]["_ply_raw"]
    except (ValueError, IndexError, AttributeError):  # as for texture coordinates on faces of different sizes
        return _elements(path)
    return raw["vertex"]["data"], raw["face"]["data"]


def _flat(lists: Array) -> Array:
    return lists.ravel() if lists.ndim == 2 else np.concatenate(list(lists))


def _stacked(columns: Columns, names: Sequence[str]) -> Array | None:
    return np.column_stack([columns[name] for name in names]).astype(float) if columns.keys() >= set(names) else None


def _colours(columns: Columns) -> Array | None:
    for prefix in ("", "diffuse_"):
        if (values := _stacked(columns, [prefix + name for name in ("red", "green", "blue")])) is not None:
            kind = columns[f"{prefix}red"].dtype
            most = 65535 if values.max() > 255 else 255 if kind.kind != "f" or values.max() > 1 else 1
            return to_linear(np.clip(values / most, 0, 1))
    return None


def _of_faces(layer: Any, chosen: Array) -> Any:
    return layer if layer is None or layer.ndim == 2 else layer[chosen]
