"""Sources made of mesh files: a Classes/Structure folder, BOP models, a folder of meshes, or one mesh."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.errors import InputError
from ...core.geometry import MM_PER_M, Array, pose
from ...core.mesh import BlendMesh, Skin
from ...core.source import BopModel, Component, Product, Source
from ...core.suffixes import MESH_SUFFIXES
from ...freecad.partsynth_macros.names import numbered
from ...freecad.partsynth_macros.part_folder import POSE_KEYS
from ...recipe.settings import MAX_CLASS_ID, MeshSettings
from ..discovery import files_below
from ..files import read_json
from .mesh_file import MeshFile, read_mesh

MATERIALS_FILE = "materials.blend"
_BOP_NAME = re.compile(r"obj_(\d+)\.ply")


@dataclass(frozen=True)
class _Facts:
    """What is known of a mesh beside its surface. An empty category makes it passive."""

    name: str
    category: str
    rank: float = math.inf
    placements: Sequence[tuple[str, Array]] = ()
    skins: tuple[Skin, ...] = ()
    bop: BopModel | None = None
    file: Path | None = None


def read_part_folder(folder: Path, settings: MeshSettings) -> Source:
    if settings.files:
        return read_loose_meshes([folder / name for name in settings.files], folder, settings.unit)
    inside = {entry.name.lower(): entry for entry in folder.iterdir()}
    if inside.keys() & {"classes", "structure"}:
        found = {kind: _mesh_files(inside[kind]) for kind in ("classes", "structure") if kind in inside}
        return _source(
            {path: _side_facts(path, kind == "classes") for kind, paths in found.items() for path in paths},
            folder,
            "auto",
        )
    for models in (folder, folder / "models"):
        if numbered_files := sorted(path for path in models.glob("obj_*") if _BOP_NAME.fullmatch(path.name)):
            return _source(_bop_facts(numbered_files, models / "models_info.json"), models, "mm")
    return read_loose_meshes(_mesh_files(folder), folder, settings.unit)


def read_mesh_file(path: Path, settings: MeshSettings) -> Source:
    return read_loose_meshes([path], path, settings.unit)


def read_loose_meshes(paths: Sequence[Path], origin: Path, unit: str) -> Source:
    """Each file is a class."""
    facts = {path: _side_facts(path, is_class=True) for path in paths}
    names = numbered([entry.name for entry in facts.values()])  # as for nut.stl beside old/nut.stl
    named = zip(facts.items(), names, strict=True)
    return _source({p: f if f.file else replace(f, name=name, category=name) for (p, f), name in named}, origin, unit)


def _source(facts: dict[Path, _Facts], origin: Path, unit: str) -> Source:
    if not facts:
        raise InputError(f"{origin} holds no meshes ({', '.join(MESH_SUFFIXES)}), directly or in Classes/.")
    components: list[Component] = []
    classes: dict[str, list[Product]] = {}
    files: dict[Path, None] = {}
    notes = []
    for path, entry in sorted(facts.items(), key=lambda item: item[1].rank):
        read = read_mesh(path, unit)
        bop = entry.bop and replace(entry.bop, files=(path, *read.companions))
        product = Product(entry.name, replace(read.mesh, skins=entry.skins) if entry.skins else read.mesh, bop)
        components += [Component(where, product, at) for where, at in entry.placements] or [
            Component(entry.name, product, None)
        ]
        if entry.category:
            classes.setdefault(entry.category, []).append(product)
        files |= dict.fromkeys(filter(None, [path, entry.file, *read.companions]))
        notes += _notes(path, read, is_loose=not entry.file)
    return Source(
        tuple(components), tuple(files), {name: tuple(found) for name, found in classes.items()}, tuple(notes)
    )


def _notes(path: Path, read: MeshFile, is_loose: bool) -> list[str]:
    notes = [
        f"{path.name} refers to {name}, which is missing, so it has no colours from there." for name in read.missing
    ]
    size_mm = MM_PER_M * np.ptp(read.mesh.bounds_m, axis=0).max()
    if is_loose and not 2 <= size_mm <= 20_000:
        notes.append(
            f"{path.name} is {size_mm:.3g} mm long when read in {read.unit}. If that is wrong, set meshes.unit."
        )
    return notes


def _mesh_files(folder: Path) -> list[Path]:
    return [path for path in files_below(folder) if path.suffix.lower() in MESH_SUFFIXES]


def _json_object(path: Path) -> dict[str, Any]:
    try:
        content = read_json(path)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold a JSON object: {{...}}.")
    return content


def _bop_facts(paths: Sequence[Path], info_file: Path) -> dict[Path, _Facts]:
    infos, facts = _json_object(info_file) if info_file.exists() else {}, {}
    for path in paths:
        number = int(path.stem.removeprefix("obj_"))
        info = infos.get(str(number), {})
        category_id = info.get("category_id", number) if isinstance(info, dict) else None
        if (
            not isinstance(category_id, int)
            or not 1 <= min(number, category_id) <= max(number, category_id) <= MAX_CLASS_ID
        ):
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
    return _Facts(name, category, rank, placements, _skins(content, path), file=path)


def _skins(content: dict[str, Any], file: Path) -> tuple[Skin, ...]:
    """The sidebar adds these when it saves a user's objects with their materials."""
    blend = file.parent.parent / MATERIALS_FILE
    try:
        skins = tuple(
            Skin(
                BlendMesh(blend, str(entry["mesh"]), str(entry["materials"])),
                np.reshape(entry["matrix"], (4, 4)).astype(float),
            )
            for entry in content.get("skins", [])
        )
    except (KeyError, TypeError, ValueError):
        raise InputError(f'{file}: each of its "skins" needs a mesh, materials and a 4x4 matrix.') from None
    if skins and not blend.is_file():
        raise InputError(f"{file} takes its materials from {blend}, which is missing.")
    return skins


def _placement(entry: Any, default_path: str, file: Path) -> tuple[str, Array]:
    try:
        values = [float(entry[key]) for key in POSE_KEYS]
    except (KeyError, TypeError, ValueError):
        values = [math.nan]
    if not np.isfinite(values).all():
        raise InputError(f"{file}: the instance {str(entry)[:200]} needs a number for each of {', '.join(POSE_KEYS)}.")
    rotation = Rotation.from_euler("xyz", values[3:], degrees=True).as_matrix()
    return str(entry.get("path") or default_path), pose(rotation, np.array(values[:3]) / MM_PER_M)
