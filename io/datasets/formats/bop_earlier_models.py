"""The BOP models that a dataset already has. Its poses are true only for those, whatever a newer reader makes."""

from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from ....core.geometry.mesh import Mesh, area_vectors
from ....core.geometry.transforms import MM_PER_M
from ....core.parts import Library, Part
from ..damage import WHOLE, condition_of, is_damage
from ..scene_records import SHARED_FILE, read_state
from .bop_models import ModelPlan, box_info

_TOLERANCE = 1e-4  # of a part's size


def plan_models(out: Path, library: Library) -> ModelPlan:
    """A shape that is read as it was keeps its model. Any other gets a further one, with an id above all others."""
    state, files, unedited = read_state(out / SHARED_FILE), dict[int, Path](), dict[int, Path]()
    for path in sorted(out.glob(f"bop/models*/obj_{'[0-9]' * 6}.ply")):  # models_eval stands in for a damaged one
        condition = condition_of(path, state.get("files", {}).get(path.relative_to(out).as_posix(), {}))
        if condition == WHOLE:
            unedited.setdefault(int(path.stem[4:]), path)
        if not is_damage(condition):
            files.setdefault(int(path.stem[4:]), path)
    files |= unedited
    listings = (read_state(out / "bop" / name / "models_info.json") for name in ("models", "models_eval"))
    listed = state.get("models") or next(filter(None, listings), {})
    kept = {int(number): info for number, info in listed.items() if number.isdecimal() and isinstance(info, dict)}
    ids: dict[int, int] = {}
    free = count(1 + max(*library.class_names, *kept, *files, *(part.model_id for part in library.targets)))
    for part in library.targets:
        entry, left = box_info(part, library), {*kept, *unedited} - {*ids.values()}
        numbers = sorted(left, key=lambda number: (number not in unedited, number != part.model_id, number))
        same = next((n for n in numbers if _is_same(part, kept.get(n, entry), unedited.get(n))), 0)
        if same != part.model_id and part.model_id in unedited.keys() - kept.keys():  # its entry is lost
            kept[part.model_id] = box_info(part, library, _mesh_of(unedited[part.model_id]))
        ids[part.model_id] = same or (next(free) if part.model_id in {*kept, *ids.values()} else part.model_id)
    lost = frozenset(kept.keys() - files.keys() - set(ids.values()))
    kept = {number: info for number, info in kept.items() if number not in lost}
    return ModelPlan(ids, kept, {number: path for number, path in files.items() if number in kept}, lost)


def scenes_with(out: Path, model_ids: frozenset[int]) -> set[int]:
    files = out.glob(f"bop/*_pbr/{'[0-9]' * 6}/scene_gt.json") if model_ids else ()
    return {
        int(file.parent.name)
        for file in files
        if any(entry["obj_id"] in model_ids for entries in read_state(file).values() for entry in entries)
    }


def _mesh_of(path: Path) -> Mesh:
    from ...meshes.mesh_file import read_mesh  # trimesh loads slowly

    return read_mesh(path, "mm").mesh


def _is_same(part: Part, info: Mapping[str, Any], file: Path | None) -> bool:
    """By its box alone, where the earlier mesh is damaged or edited."""
    from ...meshes.mesh_file import encode_ply

    mesh, reach_m = part.mesh.transformed(part.bop_from_model), _TOLERANCE * part.size_m
    low, high = mesh.bounds_m
    now = [*low, *(high - low), *(np.zeros(3) if part.bop else part.centre_in_part_m)]
    before = [info.get(f"{name}_{axis}", np.nan) for name in ("min", "size") for axis in "xyz"]
    before += info.get("centre_in_drafting_frame", [0, 0, 0])
    if info.get("category_id") != part.category_id:
        return False
    if not part.bop and not np.allclose(now, np.divide(before, MM_PER_M), rtol=0, atol=reach_m):
        return False
    if file is None or file.read_bytes() == (part.bop.files[0].read_bytes() if part.bop else encode_ply(part.mesh)):
        return True
    earlier = _mesh_of(file)
    areas = [np.linalg.norm(area_vectors(one.triangles_m), axis=1).sum() for one in (mesh, earlier)]
    pairs = (mesh, earlier), (earlier, mesh)
    gap_m = max(cKDTree(one.vertices_m).query(other.vertices_m)[0].max() for one, other in pairs)
    return bool(gap_m <= reach_m and np.isclose(areas[0], areas[1], rtol=10 * _TOLERANCE, atol=0))
