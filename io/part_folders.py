"""Sources made of mesh files: a Classes/Structure folder, a folder of meshes, or one mesh."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.errors import InputError
from ..core.geometry import MM_PER_M, Array, pose
from ..core.mesh import BlendMesh, Skin
from ..core.source import Component, Product, Source
from ..core.suffixes import MESH_SUFFIXES
from ..recipe.settings import MeshSettings
from .files import read_json
from .meshes import read_mesh

MATERIALS_FILE = "materials.blend"
POSE_KEYS = ("x", "y", "z", "roll", "pitch", "yaw")


def read_part_folder(folder: Path, settings: MeshSettings) -> Source:
    if settings.files:
        return read_parts([folder / name for name in settings.files], [], folder, settings.unit)
    named = {entry.name.lower(): entry for entry in folder.iterdir() if entry.is_dir()}
    if not named.keys() & {"classes", "structure"}:
        return read_parts(_mesh_files(folder), [], folder, settings.unit)
    classes, structure = (_mesh_files(named[name]) if name in named else [] for name in ("classes", "structure"))
    return read_parts(classes, structure, folder, "auto")


def read_parts(class_files: Sequence[Path], passive_files: Sequence[Path], origin: Path, unit: str) -> Source:
    if not class_files and not passive_files:
        raise InputError(f"{origin} holds no meshes ({', '.join(MESH_SUFFIXES)}), directly or in Classes/.")
    components: list[Component] = []
    classes: dict[str, tuple[Product, ...]] = {}
    files = [*class_files, *passive_files]
    for index, path in enumerate(files.copy()):
        side_file = path.with_suffix(".json")
        name, category, placements, skins = (
            _read_side_file(side_file) if side_file.exists() else (path.stem, "", [], ())
        )
        if side_file.exists():
            files.append(side_file)
        mesh = read_mesh(path, unit)
        product = Product(name, replace(mesh, skins=skins) if skins else mesh)
        components += [Component(where, product, at) for where, at in placements] or [Component(name, product, None)]
        if index < len(class_files):
            classes[category or name] = (*classes.get(category or name, ()), product)
    return Source(tuple(components), tuple(files), classes)


def _mesh_files(folder: Path) -> list[Path]:
    visible = (path for path in folder.rglob("*") if not any(part[0] == "." for part in path.relative_to(folder).parts))
    return sorted((path for path in visible if path.suffix.lower() in MESH_SUFFIXES), key=Path.as_posix)


def _read_side_file(path: Path) -> tuple[str, str, list[tuple[str, Array]], tuple[Skin, ...]]:
    try:
        content = read_json(path)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(content, dict) or not isinstance(instances := content.get("instances", []), list):
        raise InputError(f'{path} must look like {{"name": ..., "category": ..., "instances": [...]}}.')
    name = str(content.get("name") or "").strip() or path.stem
    placements = [_placement(entry, f"{name}_{number}", path) for number, entry in enumerate(instances, 1)]
    return name, str(content.get("category") or "").strip(), placements, _skins(content, path)


def _skins(content: dict[str, Any], file: Path) -> tuple[Skin, ...]:
    """The sidebar adds these when it saves a user's objects with their materials."""
    blend = file.parents[1] / MATERIALS_FILE
    try:
        skins = [
            Skin(BlendMesh(blend, str(e["mesh"])), np.reshape(e["matrix"], (4, 4)).astype(float))
            for e in content.get("skins", [])
        ]
    except (KeyError, TypeError, ValueError):
        raise InputError(f'{file}: each of its "skins" needs a mesh and a 4x4 matrix.') from None
    if skins and not blend.is_file():
        raise InputError(f"{file} takes its materials from {blend}, which is missing.")
    return tuple(skins)


def _placement(entry: Any, default_path: str, file: Path) -> tuple[str, Array]:
    try:
        values = [float(entry[key]) for key in POSE_KEYS]
    except (KeyError, TypeError, ValueError):
        values = [math.nan]
    if not np.isfinite(values).all():
        raise InputError(f"{file}: the instance {str(entry)[:200]} needs a number for each of {', '.join(POSE_KEYS)}.")
    rotation = Rotation.from_euler("xyz", values[3:], degrees=True).as_matrix()
    return str(entry.get("path") or default_path), pose(rotation, np.array(values[:3]) / MM_PER_M)
