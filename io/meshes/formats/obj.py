"""OBJ and its MTL. trimesh fills in concave faces and misreads negative indices; Blender drops damaged faces."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ....core.colour import to_linear
from ....core.geometry.mesh import Mesh, Quantity, Wrap, area_vectors, is_closed
from ....core.geometry.transforms import Array
from ..companions import Companions
from ..model import Model, Node, UnreadableError, joined
from ..polygons import triangulated
from ..surfaces import FileMaterial, picture_map, surface_mesh, uv_matrix

_KINDS = ("v", "vt", "vn")
_NUMBER = r"\s+[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?(?=\s)"
_MAP_OPTION = re.compile(
    rf"-(?:(o|s|t|mm|bm|boost|texres)((?:{_NUMBER}){{1,3}})|(blendu|blendv|cc|clamp|imfchan|type|colorspace)\s+(\S+))\s+"
)
_VALUES: dict[str, Quantity] = {"pm": "metalness", "pr": "roughness"}


@dataclass
class _Text:
    """`runs` are the faces that follow one another with one object, group, material and count of each list."""

    lists: dict[str, list[str]] = field(default_factory=lambda: {kind: [] for kind in _KINDS})
    faces: list[str] = field(default_factory=list)
    runs: list[tuple[int, tuple[str, str, str], list[int]]] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)


def read_obj(path: Path, companions: Companions) -> Model:
    text = _parsed(path)
    materials = {name: found for line in text.libraries for name, found in _materials(line, companions).items()}
    if not text.faces:
        return Model([])
    points, uv, normals = (_numbers(text.lists[kind], width) for kind, width in zip(_KINDS, (6, 2, 3), strict=True))
    vertices, colours = points[:, :3], points[:, 3:]
    colours = to_linear(colours / (255 if (colours > 1.5).any() else 1))
    starts, names, counts = zip(*text.runs, strict=True)
    runs = np.repeat(np.arange(len(starts)), np.diff([*starts, len(text.faces)]))
    indices, sizes = _corners(text.faces)
    indices = np.where(indices < 0, indices + np.array(counts)[np.repeat(runs, sizes)], indices - 1)
    triangles, polygons = triangulated(vertices, indices[:, 0], sizes)
    corners, order = indices[triangles], np.argsort(runs[polygons], kind="stable")
    by_run = np.split(order, np.searchsorted(runs[polygons][order], np.arange(1, len(starts))))

    def piece(chosen: Array, material: FileMaterial | None) -> Mesh | None:
        used, faces = np.unique(corners[chosen, :, 0], return_inverse=True)
        piece_uv, piece_normals = _looked_up(uv, corners[chosen, :, 1]), _looked_up(normals, corners[chosen, :, 2])
        is_textured = material and material.maps and piece_uv is not None
        piece_colours = None if is_textured or np.isnan(colours[used]).any() else colours[used]
        if material and (is_textured or piece_colours is not None):  # exporters leave any Kd beside these
            material = replace(material, colour=None)
        uv_sets: dict[int | str, Array] = {} if piece_uv is None else {0: np.nan_to_num(piece_uv)}
        return surface_mesh(vertices[used], faces.reshape(-1, 3), material, piece_normals, piece_colours, uv_sets)

    def parts(level: int) -> dict[str, dict[str, list[Array]]]:
        found: dict[str, dict[str, list[Array]]] = defaultdict(lambda: defaultdict(list))
        for run_names, chosen in zip(names, by_run, strict=True):
            found[run_names[level]][run_names[2]].append(chosen)
        return found

    def is_solid(pieces: dict[str, list[Array]]) -> bool:
        chosen = np.concatenate([run for found in pieces.values() for run in found])
        return is_closed(area_vectors(vertices[corners[chosen, :, 0]]))

    objects, groups = parts(0), parts(1)
    if len(objects) == 1 < len(groups) and all(map(is_solid, groups.values())):  # else they are one part's faces
        objects = groups
    meshes = {
        name: joined(piece(np.concatenate(found), materials.get(key)) for key, found in pieces.items())
        for name, pieces in objects.items()
    }
    return Model([Node(name, mesh) for name, mesh in meshes.items()])


def _statements(path: Path) -> Iterator[list[str]]:
    """A keyword and the rest of its line. Names in another encoding still match each other, and those of the files."""
    text = path.read_text(encoding="utf-8-sig", errors="surrogateescape")
    if "\0" in text[:1000].rstrip("\0"):
        raise UnreadableError(f"cannot be read: {path.name} is not text in UTF-8. Save it so.")
    for line in re.sub(r"\\\n(?=[ \t]*[-+.\d])", " ", text).split("\n"):
        if len(words := line.split(None, 1)) == 2:
            yield words


def _parsed(path: Path) -> _Text:
    text, state, in_run = _Text(), {"o": "", "g": "", "usemtl": ""}, False
    for keyword, rest in _statements(path):
        if keyword == "f":
            if not in_run:
                names = _printable(state["o"]), _printable(state["g"]), state["usemtl"]
                text.runs.append((len(text.faces), names, [len(text.lists[kind]) for kind in _KINDS]))
            text.faces.append(rest.partition("#")[0])
        elif keyword in text.lists:
            text.lists[keyword].append(rest)
        elif keyword in state:
            state[keyword] = rest.strip()
        elif keyword == "mtllib":
            text.libraries.append(rest.strip())
        in_run = keyword == "f"
    return text


def _printable(name: str) -> str:
    return name.encode(errors="surrogateescape").decode(errors="replace")


def _numbers(lines: list[str], width: int) -> Array:
    """Rows that are too short are filled with NaN."""
    if not lines:
        return np.empty((0, width))
    try:
        rows = np.loadtxt(lines, ndmin=2)[:, :width]
    except ValueError:  # rows of different lengths
        rows = np.array([[*line.partition("#")[0].split(), *["nan"] * width][:width] for line in lines], float)
    return np.pad(rows, ((0, 0), (0, width - rows.shape[1])), constant_values=np.nan)


def _corners(faces: list[str]) -> tuple[Array, Array]:
    """Each corner's three indices as written, with 0 for none, and each face's number of corners."""
    sizes = np.array([len(face.split()) for face in faces])
    words = " ".join(faces).replace("//", "/0/").split()
    padded = (word.rstrip("/") for word in words)
    indices = np.loadtxt((f"{word}/0/0" for word in padded), np.int64, delimiter="/", usecols=(0, 1, 2), ndmin=2)
    return indices, sizes


def _looked_up(rows: Array, indices: Array) -> Array | None:
    """Corners without a row get zeros, unless none has one."""
    known = (indices >= 0) & (indices < len(rows))
    return np.where(known[..., None], rows[indices * known], 0) if known.any() else None


def _materials(line: str, companions: Companions) -> dict[str, FileMaterial]:
    """`line` is one file's name, which may have spaces, or several."""
    materials: dict[str, FileMaterial] = {}
    for name in [line] if companions.locate(line) else re.split(r"(?i)(?<=\.mtl)\s+", line):
        if not (path := companions.optional(_printable(name))):
            continue
        listed: list[dict[str, str]] = []
        for keyword, rest in _statements(path):
            listed += [{}] * (keyword.lower() == "newmtl")
            if listed:
                listed[-1][keyword.lower()] = rest.strip()
        materials |= {entry["newmtl"]: _material(entry, path.parent, companions) for entry in listed}
    return materials


def _material(entry: dict[str, str], folder: Path, companions: Companions) -> FileMaterial:
    stated = {key: _floats(entry.get(key, "")) for key in ("kd", *_VALUES)}
    colour = to_linear(np.clip(np.resize(stated["kd"], 3), 0, 1)) if stated["kd"] else None
    material = FileMaterial(colour, {name: stated[key][0] for key, name in _VALUES.items() if stated[key]})
    name, options = entry.get("map_kd", ""), {}
    while option := _MAP_OPTION.match(name):
        name, options[option[1] or option[3]] = name[option.end() :], option[2] or option[4]
    if not name or (picture := companions.picture(_printable(name), folder)) is None:
        return material
    scale, offset = (
        np.array([*_floats(options.get(key, "")), usual, usual][:2]) for key, usual in (("s", 1), ("o", 0))
    )
    wrap: Wrap = "EXTEND" if options.get("clamp") == "on" else "REPEAT"
    placed = replace(picture_map(picture), matrix=uv_matrix(scale, 0, offset), wrap=wrap)
    return replace(material, maps={"colour": placed})


def _floats(text: str) -> list[float]:
    return [float(word) for word in re.findall(_NUMBER, f" {text.partition('#')[0].replace(',', '.')} ", re.IGNORECASE)]
