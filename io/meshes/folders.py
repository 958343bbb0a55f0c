"""Sources made of mesh files: a Classes/Structure folder, BOP models, a folder of meshes, or one mesh."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.errors import InputError
from ...core.geometry.mesh import BlendMesh, Submesh
from ...core.geometry.transforms import MM_PER_M, Array, pose
from ...core.portable.names import numbered
from ...core.portable.part_folder import POSE_KEYS
from ...core.source import BopModel, Component, Product, Source
from ...core.suffixes import MESH_SUFFIXES
from ...recipe.settings import MAX_CLASS_ID, MeshSettings
from ..datasets.label_files import read_document
from .mesh_file import PLAIN_SUFFIXES, MeshFile, read_mesh, read_meshes
from .model import Layout
from .tree import assembly, part_count

MATERIALS_FILE = "materials.blend"


@dataclass(frozen=True)
class _Facts:
    """What is known of a mesh beside its surface. An empty category makes it passive."""

    name: str
    category: str
    rank: float = math.inf
    placements: Sequence[tuple[str, Array]] = ()
    submeshes: tuple[Submesh, ...] = ()
    bop: BopModel | None = None
    file: Path | None = None


def read_mesh_folder(folder: Path, layout: Layout, paths: Sequence[Path], passive: set[Path], unit: str) -> Source:
    if layout == "named":
        return _loose_source(read_meshes(dict.fromkeys(paths), unit), folder)
    if layout == "bop":
        facts = _bop_facts(paths, paths[0].with_name("models_info.json"))
        return _source({read: facts[read.path] for read in read_meshes(facts, "mm")}, folder)
    reads, notes = _distinct_meshes(paths, unit if layout == "loose" else "auto")
    if layout == "loose":
        return _loose_source(reads, folder, notes)
    return _source({read: _side_facts(read.path, read.path not in passive) for read in reads}, folder, notes)


def read_mesh_file(path: Path, settings: MeshSettings) -> Source:
    """A file of several objects is an assembly, and as a whole the class of its stem."""
    read = read_mesh(path, settings.unit)
    if part_count(read.root) == 1 or path.with_suffix(".json").exists():
        return _loose_source([read], path)
    root = assembly(read.root, path.stem)
    classes = {path.stem: (root.product,)} if read.is_one_thing else {}
    return Source((root,), (path, *read.companions), classes, (*read.notes, *_unit_notes(read, root.extents_m)))


def _distinct_meshes(paths: Sequence[Path], unit: str) -> tuple[list[MeshFile], list[str]]:
    """Those that are separate parts, and a note on each other: one shape must not become two classes."""
    plain = {path.with_suffix(""): path for path in paths if path.suffix.lower() in PLAIN_SUFFIXES}
    same = {
        path: plain[path.with_suffix("")]
        for path in paths
        if path.suffix.lower() not in PLAIN_SUFFIXES and path.with_suffix("") in plain
    }
    notes = [f"{path.name} is left out: it is taken for the same part as {other.name}." for path, other in same.items()]
    reads = read_meshes([path for path in paths if path not in same], unit)
    by_file, left_out = {read.path.resolve(): read for read in reads}, set()
    for read in reads:
        inner = [by_file[file] for file in map(Path.resolve, read.companions) if file in by_file]
        if any(other.path.suffix.lower() in PLAIN_SUFFIXES for other in inner):
            notes.append(
                f"{read.path.name} is left out: its meshes are in the folder. For its assembly, make it the source."
            )
            left_out.add(read)
        else:
            left_out.update(inner)
    return [read for read in reads if read not in left_out], notes


def _loose_source(reads: Sequence[MeshFile], origin: Path, notes: Sequence[str] = ()) -> Source:
    """Each file is a class."""
    facts = {read: _side_facts(read.path, is_class=True) for read in reads}
    names = numbered([entry.name for entry in facts.values()])  # as for nut.stl beside old/nut.stl
    named = zip(facts.items(), names, strict=True)
    return _source({r: f if f.file else replace(f, name=name, category=name) for (r, f), name in named}, origin, notes)


def _source(facts: dict[MeshFile, _Facts], origin: Path, first_notes: Sequence[str] = ()) -> Source:
    if not facts:
        raise InputError(f"{origin} holds no meshes ({', '.join(MESH_SUFFIXES)}), directly or in Classes/.")
    components: list[Component] = []
    classes: dict[str, tuple[Product, ...]] = {}
    files: dict[Path, None] = {}
    notes = list(first_notes)
    for read, entry in sorted(facts.items(), key=lambda item: item[1].rank):
        path = read.path
        bop = entry.bop and replace(entry.bop, files=(path, *read.companions))
        mesh = replace(read.mesh, submeshes=entry.submeshes) if entry.submeshes else read.mesh
        product = Product(entry.name, mesh, bop)
        placed = [Component(where, product, at) for where, at in entry.placements]
        components += placed or [Component(entry.name, product, None)]
        if entry.category:
            classes[entry.category] = (*classes.get(entry.category, ()), product)
        files |= dict.fromkeys(filter(None, [path, entry.file, *read.companions]))
        notes += [*read.notes, *([] if entry.file else _unit_notes(read, np.ptp(read.mesh.bounds_m, axis=0)))]
    return Source(tuple(components), tuple(files), classes, tuple(notes))


def _unit_notes(read: MeshFile, extents_m: Array) -> list[str]:
    if 2 <= (size_mm := MM_PER_M * extents_m.max()) <= 20_000:
        return []
    return [f"{read.path.name} is {size_mm:.3g} mm long when read in {read.unit}. If that is wrong, set meshes.unit."]


def _json_object(path: Path) -> dict[str, Any]:
    if not isinstance(content := read_document(path), dict):
        raise InputError(f"{path} must hold a JSON object: {{...}}.")
    return content


def _bop_facts(paths: Sequence[Path], info_file: Path) -> dict[Path, _Facts]:
    infos, facts = _json_object(info_file) if info_file.exists() else {}, {}
    for path in paths:
        number = int(path.stem.removeprefix("obj_"))
        info = infos.get(str(number), {})
        category_id = info.get("category_id", number) if isinstance(info, dict) else None
        if not (isinstance(category_id, int) and all(1 <= one <= MAX_CLASS_ID for one in (number, category_id))):
            raise InputError(
                f"{path}: a BOP model needs ids from 1 to {MAX_CLASS_ID}, in its name and in {info_file.name}."
            )
        category, model = str(info.get("category") or f"obj_{category_id:06d}"), BopModel(number, category_id, info)
        facts[path] = _Facts(path.stem, category, number, bop=model, file=info_file if infos else None)
    return facts


def _side_facts(mesh_path: Path, is_class: bool) -> _Facts:
    path = mesh_path.with_suffix(".json")
    if not path.exists():
        return _Facts(mesh_path.stem, mesh_path.stem * is_class)
    content = _json_object(path)
    if not isinstance(instances := content.get("instances", []), list):
        raise InputError(f'{path}: "instances" must be a list.')
    name = str(content.get("name") or "").strip() or mesh_path.stem
    category = (str(content.get("category") or "").strip() or name) * is_class
    rank = content["category_id"] if is_class and isinstance(content.get("category_id"), int) else math.inf
    placements = [_placement(entry, f"{name}_{number}", path) for number, entry in enumerate(instances, 1)]
    return _Facts(name, category, rank, placements, _submeshes(content, path), file=path)


def _submeshes(content: dict[str, Any], file: Path) -> tuple[Submesh, ...]:
    """The sidebar adds these when it saves a user's objects with their materials."""
    blend = file.parent.parent / MATERIALS_FILE
    try:
        submeshes = tuple(
            Submesh(
                BlendMesh(blend, str(entry["mesh"]), str(entry["materials"])),
                np.reshape(entry["matrix"], (4, 4)).astype(float),
            )
            for entry in content.get("skins", [])
        )
    except (KeyError, TypeError, ValueError):
        raise InputError(f'{file}: each of its "skins" needs a mesh, materials and a 4x4 matrix.') from None
    if submeshes and not blend.is_file():
        raise InputError(f"{file} takes its materials from {blend}, which is missing.")
    return submeshes


def _placement(entry: Any, default_path: str, file: Path) -> tuple[str, Array]:
    try:
        values = [float(entry[key]) for key in POSE_KEYS]
    except (KeyError, TypeError, ValueError):
        values = [math.nan]
    if not np.isfinite(values).all():
        raise InputError(f"{file}: the instance {str(entry)[:200]} needs a number for each of {', '.join(POSE_KEYS)}.")
    rotation = Rotation.from_euler("xyz", values[3:], degrees=True).as_matrix()
    return str(entry.get("path") or default_path), pose(rotation, np.array(values[:3]) / MM_PER_M)
