"""STEP assemblies: the product tree, its instances and their placements. step_reader.py does the reading."""

import hashlib
import json
import tempfile
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError, PartSynthError, importing
from ...core.geometry import MM_PER_M, Array
from ...core.mesh import UNCOLOURED, Mesh, area_vectors
from ...core.source import Component, Product, Source
from ...freecad.partsynth_macros.names import numbered
from .. import cache
from ..files import file_hash
from ..scripts import library_folder, start_script
from . import step_limits

_READER = "cad/step_reader.py"
_REMEDY = (
    "It reads STEP files, and the light extension comes without it. Install the full PartSynth zip, or export the "
    "assembly with the FreeCAD macros. With pip, install cadquery-ocp-novtk."
)


@dataclass(frozen=True)
class _Definition:
    product: Product
    uses: Sequence[tuple["_Definition", Array]]
    depth: int
    instances: int


def read_step(path: Path) -> Source:
    path = path.absolute()  # references resolve only from an absolute path
    step_limits.check_size(path)
    stored = _from_cache(path) or _from_reader(path)
    tree = json.loads(stored["tree"].item())
    definitions, notes = _definitions(path, tree["products"], stored)
    roots = _components([(definitions[number], _in_metres(matrix)) for number, matrix in tree["roots"]], "", np.eye(4))
    if not any(root.has_surface for root in roots):
        names = "".join(f" '{definition.product.name}'" for definition in definitions[:3])
        raise InputError(f"{path} holds no part with a surface.{names and ' Empty:'}{names} Export solids or surfaces.")
    return Source(roots, (path, *(path.parent / name for name in sorted(tree["references"]))), {}, tuple(notes))


def _key(files: Sequence[Path]) -> str:
    """The reader's own text counts too, so a new way of meshing never meets an old result."""
    return hashlib.sha256(b"".join(map(file_hash, (Path(__file__).with_name(_READER), *files)))).hexdigest()


def _loaded(path: Path) -> dict[str, Array]:
    with path.open("rb") as file, np.load(file) as arrays:
        return dict(arrays)


def _referenced(path: Path, stored: dict[str, Array]) -> list[Path]:
    return [path.parent / name for name in sorted(json.loads(stored["tree"].item())["references"])]


def _from_cache(path: Path) -> dict[str, Array] | None:
    """The entry under the top file's hash tells which other files there are; the one under all their hashes holds."""
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        stored = _loaded(cache.cached_path(_key([path])))
        others = _referenced(path, stored)
        return _loaded(cache.cached_path(_key([path, *others]))) if others else stored
    return None


def _from_reader(path: Path) -> dict[str, Array]:
    step_limits.check_structure(path)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "meshes.npz")
        with start_script(_READER, library_folder("OCP", _REMEDY), path, out) as reader:
            problem = (reader.communicate()[1].decode(errors="replace").strip().splitlines() or [""])[-1]
        if problem.startswith("ImportError"):
            with importing("OpenCASCADE", _REMEDY):
                raise ImportError(problem)
        if reader.returncode == -9:
            raise PartSynthError(f"Reading {path} was killed, perhaps for lack of memory.")
        if reader.returncode:
            crash = f"could not be read: OpenCASCADE failed on it ({problem or 'it crashed'}). Export it again."
            raise InputError(f"{path} {problem if reader.returncode == 2 else crash}")
        stored = _loaded(out)
        for name, was_read in json.loads(stored["tree"].item())["references"].items():
            if not was_read:
                state = "damaged" if (path.parent / name).exists() else "missing"
                raise InputError(f"{path} refers to {path.parent / name}, which is {state}.")
        for key in {_key([path]), _key([path, *_referenced(path, stored)])}:
            cache.store(out, key)
    return stored


def _definitions(path: Path, listed: list[Any], stored: dict[str, Array]) -> tuple[list[_Definition], list[str]]:
    definitions: list[_Definition] = []
    notes, vertex, face = [], 0, 0
    for entry in listed:
        name, mesh = entry["name"] or path.stem, None
        uses = [(definitions[number], _in_metres(matrix)) for number, matrix in entry["uses"]]
        if not uses:
            rows = slice(vertex, vertex := vertex + entry["vertices"])
            faces = stored["faces"][face : (face := face + entry["faces"])]
            if not np.isfinite(stored["vertices"][rows]).all():
                raise InputError(f"{path}: the part '{name}' has points that are not numbers.")
            mesh = _mesh(stored["vertices"][rows] / MM_PER_M, faces, stored["shading"][rows].astype(float))
            if not mesh:
                notes.append(f"{path.name}: '{name}' has no surface, so it is in no picture.")
            elif entry["failed_faces"]:
                notes.append(
                    f"{path.name}: {entry['failed_faces']} faces of '{name}' could not be meshed and are left out."
                )
        depth, instances = max((use.depth + 1 for use, _ in uses), default=0), sum(use.instances for use, _ in uses)
        step_limits.check_extent(path, depth, instances)
        definitions.append(_Definition(Product(name, mesh), uses, depth, instances or 1))
    return definitions, notes


def _mesh(vertices_m: Array, faces: Array, shading: Array) -> Mesh | None:
    faces = faces[area_vectors(vertices_m[faces]).any(axis=1)]
    if not len(faces):
        return None
    used, faces = np.unique(faces, return_inverse=True)
    normals, colours = np.hsplit(shading[used], 2)
    known = None if (colours < 0).all() else np.where(colours < 0, UNCOLOURED, colours)
    if not normals.any(axis=1).all():
        from ...core.shading import shaded_mesh

        return shaded_mesh(vertices_m[used], faces.reshape(-1, 3), known)
    return Mesh(vertices_m[used], faces.reshape(-1, 3), normals, known)


def _in_metres(matrix_mm: list[list[float]]) -> Array:
    matrix = np.array(matrix_mm)
    matrix[:3, 3] /= MM_PER_M
    return matrix


def _components(
    uses: Sequence[tuple[_Definition, Array]], parent: str, assembly_from_parent: Array
) -> tuple[Component, ...]:
    components = []
    steps = numbered([definition.product.name for definition, _ in uses])
    for step, (definition, parent_from_product) in zip(steps, uses, strict=True):
        path, placement = parent + step, assembly_from_parent @ parent_from_product
        components.append(
            Component(path, definition.product, placement, _components(definition.uses, f"{path}/", placement))
        )
    return tuple(components)
