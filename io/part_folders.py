"""Sources made of mesh files: a Classes/Structure folder, a folder of meshes, or one mesh."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.errors import InputError
from ..core.geometry import MM_PER_M, Array, pose
from ..core.source import Component, Product, Source
from .files import read_json
from .meshes import METRES_PER_UNIT, read_mesh

_POSE_KEYS = ("x", "y", "z", "roll", "pitch", "yaw")


def read_part_folder(folder: Path) -> Source:
    named = {entry.name.lower(): entry for entry in folder.iterdir() if entry.is_dir()}
    if not named.keys() & {"classes", "structure"}:
        return read_parts(_mesh_files(folder), [], folder)
    classes, structure = (_mesh_files(named[name]) if name in named else [] for name in ("classes", "structure"))
    return read_parts(classes, structure, folder)


def read_parts(class_files: Sequence[Path], passive_files: Sequence[Path], origin: Path) -> Source:
    if not class_files and not passive_files:
        raise InputError(f"{origin} holds no meshes ({', '.join(METRES_PER_UNIT)}), directly or in Classes/.")
    components: list[Component] = []
    classes: dict[str, tuple[Product, ...]] = {}
    files = [*class_files, *passive_files]
    for index, path in enumerate(files.copy()):
        side_file = path.with_suffix(".json")
        name, category, placements = _read_side_file(side_file) if side_file.exists() else (path.stem, "", [])
        if side_file.exists():
            files.append(side_file)
        product = Product(name, read_mesh(path))
        components += [Component(where, product, at) for where, at in placements] or [Component(name, product, None)]
        if index < len(class_files):
            classes[category or name] = (*classes.get(category or name, ()), product)
    return Source(tuple(components), tuple(files), classes)


def _mesh_files(folder: Path) -> list[Path]:
    visible = (path for path in folder.rglob("*") if not any(part[0] == "." for part in path.relative_to(folder).parts))
    return sorted((path for path in visible if path.suffix.lower() in METRES_PER_UNIT), key=Path.as_posix)


def _read_side_file(path: Path) -> tuple[str, str, list[tuple[str, Array]]]:
    try:
        content = read_json(path)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(content, dict) or not isinstance(instances := content.get("instances", []), list):
        raise InputError(f'{path} must look like {{"name": ..., "category": ..., "instances": [...]}}.')
    name = str(content.get("name") or "").strip() or path.stem
    placements = [_placement(entry, f"{name}_{number}", path) for number, entry in enumerate(instances, 1)]
    return name, str(content.get("category") or "").strip(), placements


def _placement(entry: Any, default_path: str, file: Path) -> tuple[str, Array]:
    try:
        values = [float(entry[key]) for key in _POSE_KEYS]
    except (KeyError, TypeError, ValueError):
        values = [math.nan]
    if not np.isfinite(values).all():
        raise InputError(f"{file}: the instance {str(entry)[:200]} needs a number for each of {', '.join(_POSE_KEYS)}.")
    rotation = Rotation.from_euler("xyz", values[3:], degrees=True).as_matrix()
    return str(entry.get("path") or default_path), pose(rotation, np.array(values[:3]) / MM_PER_M)
