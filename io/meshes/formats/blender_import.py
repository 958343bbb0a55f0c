"""FBX, USD and glTF's geometry, through Blender's importers. scene/mesh_import.py runs them in a child process."""

import hashlib
import json
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ....core.geometry.mesh import Mesh, Quantity
from ....core.geometry.transforms import Array
from ....process.child import CrashError
from ....process.parent import BPY
from ....process.worker import Worker
from ...cache import cached_path, store
from ...files import file_hash
from ..companions import Companions
from ..model import MAX_BYTES, MAX_INSTANCES, Model, Node, UnreadableError, check_extent, joined
from ..surfaces import FileMaterial, Map, picture_map, surface_mesh, uv_matrix

_IMPORTER = Path(__file__).parents[3] / "scene/mesh_import.py"


@dataclass(frozen=True)
class Imported:
    """`listing` has the nodes, meshes and materials, and the names of their `arrays`."""

    listing: Any
    arrays: Mapping[str, Array]


class Blender(Worker):
    """One process for any number of files. It starts when the cache first lacks one, and ends with the `with` block."""

    def __init__(self) -> None:
        super().__init__("scene.mesh_import:import_files", in_blender=True, needs=BPY)

    def imported(self, path: Path) -> Imported:
        key = _key(file_hash(path))
        with suppress(OSError):
            found = _cached(key)
            if found and all(
                file_hash(path.parent / name).hex() == old for name, old in found.listing["layers"].items()
            ):
                return found
        return self._import(path.absolute(), key)

    def imported_copy(self, files: Mapping[str, bytes], digest: bytes) -> Imported:
        """The last of `files` is imported, from a folder that holds them all."""
        if found := _cached(key := _key(digest)):
            return found
        with tempfile.TemporaryDirectory(prefix="partsynth-", ignore_cleanup_errors=True) as folder:
            for name, content in files.items():
                (path := Path(folder, name)).write_bytes(content)
            return self._import(path, key)

    def _import(self, path: Path, key: str) -> Imported:
        out = self.start().scratch / "meshes.npz"
        try:
            problem = self.ask(path, out, MAX_INSTANCES, subject=f"Reading {path.name}")
        except CrashError:
            problem = "could not be read: Blender's importer crashed on it. Export it again."
        if problem:
            raise UnreadableError(problem)
        store(out, key)
        return _loaded(out)


def _key(digest: bytes) -> str:
    """The importer's source code counts too, so a new way of importing never meets an old result."""
    return hashlib.sha256(file_hash(_IMPORTER) + digest).hexdigest()


def _loaded(path: Path) -> Imported:
    with path.open("rb") as file, np.load(file) as arrays:
        return Imported(json.loads(arrays["listing"].tobytes()), dict(arrays))


def _cached(key: str) -> Imported | None:
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        return _loaded(cached_path(key))
    return None


def read_with_blender(path: Path, companions: Companions, blender: Blender) -> Model:
    """FBX or USD."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise UnreadableError(f"unpacks to more than the limit of {MAX_BYTES >> 30} GiB. Simplify it.")
    stored = blender.imported(path)
    for name in stored.listing["layers"]:
        companions.roots.add(companions.add(path.parent / name).resolve().parent.parent)  # a layer brings its textures

    def texture(entry: Any) -> Map | None:
        name, packed = entry["file"], entry["packed"]
        picture = companions.pixels(stored.arrays[packed].tobytes(), name) if packed else companions.picture(name)
        if picture is None:
            return None
        matrix = uv_matrix(entry["scale"], entry["angle"], entry["offset"])
        return replace(
            picture_map(picture, entry["channel"]), uv_set=entry["uv"] or 0, matrix=matrix, wrap=entry["wrap"]
        )

    @cache
    def material(number: int) -> FileMaterial:
        entry = stored.listing["materials"][number]
        maps: dict[Quantity, Map] = {name: found for name, item in entry["maps"].items() if (found := texture(item))}
        values = {name: value for name, value in entry["values"].items() if name in maps or name not in entry["maps"]}
        return FileMaterial(entry["colour"] and np.array(entry["colour"]), values, maps)

    return Model(imported_nodes(stored, material, str), stored.listing["metres_per_unit"])


def imported_nodes(
    stored: Imported, material: Callable[[int], FileMaterial | None], name_of: Callable[[str], str]
) -> list[Node]:
    arrays = stored.arrays

    def piece(entry: Any, slot: int) -> Mesh | None:
        chosen, number = arrays[entry["slots"]] == slot, dict(enumerate(entry["materials"])).get(slot)
        used, faces = np.unique(arrays[entry["faces"]][chosen], return_inverse=True)
        uv_sets: dict[int | str, Array] = {name: arrays[key][chosen] for name, key in entry["uv"].items()}
        uv_sets |= enumerate(list(uv_sets.values()))
        look = None if number is None else material(number)
        # Paint that a material does not use is a mask or a baked shadow.
        is_painted = entry["colours"] and (number is None or stored.listing["materials"][number]["painted"])
        colours = arrays[entry["colours"]][chosen] if is_painted else None
        normals = arrays[entry["normals"]][chosen].astype(float) if entry["normals"] else None
        return surface_mesh(arrays[entry["vertices"]][used], faces.reshape(-1, 3), look, normals, colours, uv_sets)

    meshes = [joined(piece(e, slot) for slot in np.unique(arrays[e["slots"]])) for e in stored.listing["meshes"]]

    def node(entry: Any, depth: int) -> Node:
        """The listing places each in the whole file, not in its parent."""
        check_extent(depth)
        name, matrix = name_of(entry["name"]), np.array(entry["matrix"])
        children = [node(child, depth + 1) for child in entry["children"]]
        if not np.linalg.det(matrix):
            return Node()
        inside = [replace(child, matrix=np.linalg.solve(matrix, child.matrix)) for child in children]
        return Node(name, None if entry["mesh"] is None else meshes[entry["mesh"]], inside, matrix)

    return [node(entry, 0) for entry in stored.listing["nodes"]]
