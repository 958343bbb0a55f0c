"""Parts from the open file, saved as a Classes/Structure folder so that no worker touches that file."""

import filecmp
from pathlib import Path
from typing import Any

import bpy

from ..core.errors import InputError
from ..io.meshes.folders import MATERIALS_FILE
from ..io.part_export import ExportedPart, write_part_folder
from . import part_rows
from .objects import evaluated_shapes


def write_snapshot(settings: Any, folder: Path) -> None:
    rows = {member.object: row for row in settings.rows for member in row.members if member.object}
    with evaluated_shapes(settings.id_data, list(rows), folder / MATERIALS_FILE) as (shapes, meshes):
        present = {rows[item].selector for shape in shapes for item, _ in shape.placements}
        if gone := [row.name for row in settings.rows if row.selector not in present]:
            raise InputError(f"'{gone[0]}' was deleted, emptied or disabled. Select the parts and use them again.")
        parts = []
        for shape in shapes:
            members = [rows[item] for item, _ in shape.placements]
            if len(classes := {row.category.strip() for row in members}) > 1:
                raise InputError(
                    f"'{members[0].name}' and another part are now alike. Select the parts and use them again."
                )
            instances = [(item.name, matrix) for item, matrix in shape.placements]
            parts.append(ExportedPart(members[0].selector, classes.pop(), shape.mesh, instances))
        write_part_folder(folder, part_rows.class_names(settings), parts)
        if meshes:
            bpy.data.libraries.write(str(folder / MATERIALS_FILE), set(meshes), path_remap="ABSOLUTE")


def same_parts(one: Path, other: Path) -> bool:
    """Shapes, classes and places. A .blend's bytes differ from save to save, so materials cannot be compared."""
    names, other_names = ([path.relative_to(folder) for path in sorted(folder.glob("*/*"))] for folder in (one, other))
    return names == other_names and all(filecmp.cmp(one / name, other / name, shallow=False) for name in names)
