"""BOP's models: one PLY for each target shape, and models_info.json."""

from pathlib import Path
from typing import Any

from ..core.geometry import MM_PER_M
from ..core.parts import Library, Part
from .files import link, write_bytes, write_json
from .meshes import encode_ply


def write_bop_models(out: Path, library: Library) -> None:
    models, for_scoring = out / "bop/models", out / "bop/models_eval"
    targets = sorted(library.targets, key=lambda part: part.model_id)
    write_json(models / "models_info.json", {part.model_id: _info(part, library) for part in targets}, indent=2)
    link(models / "models_info.json", for_scoring / "models_info.json")
    for part in targets:
        name = f"obj_{part.model_id:06d}.ply"
        write_bytes(models / name, encode_ply(part.mesh))
        link(models / name, for_scoring / name)


def _info(part: Part, library: Library) -> dict[str, Any]:
    low, high = part.mesh.bounds_m * MM_PER_M
    return {
        "diameter": part.diameter_m * MM_PER_M,
        **{f"min_{axis}": float(value) for axis, value in zip("xyz", low, strict=True)},
        **{f"size_{axis}": float(value) for axis, value in zip("xyz", high - low, strict=True)},
        "category_id": part.category_id,
        "category": library.class_names[part.category_id],
        "name": part.name,
        "centre_in_drafting_frame": (part.centre_in_drafting_m * MM_PER_M).tolist(),
    }
