"""BOP's models: one PLY for each target shape, and models_info.json."""

from pathlib import Path
from typing import Any

from ..core.geometry import MM_PER_M
from ..core.mesh import BlendMesh
from ..core.parts import Library, Part
from ..recipe.settings import Recipe
from ..shapes.symmetry import find_symmetries, stated_symmetries
from .files import link, write_bytes, write_json


def write_bop_models(out: Path, recipe: Recipe, library: Library) -> None:
    from .meshes.mesh_file import encode_ply  # trimesh loads slowly, and the workers do not need it

    models, targets = out / "bop/models", sorted(library.targets, key=lambda part: part.model_id)
    write_json(models / "models_info.json", {part.model_id: _info(part, recipe, library) for part in targets}, indent=2)
    written = ["models_info.json"]
    for part in targets:
        name = f"obj_{part.model_id:06d}.ply"
        if part.bop:  # as it came, with its texture
            files = {name: part.bop.files[0].read_bytes()} | {
                path.name: path.read_bytes() for path in part.bop.files[1:]
            }
        else:
            files = {name: encode_ply(part.mesh)}
        for file_name, content in files.items():
            write_bytes(models / file_name, content)
        written += files
    for name in written:
        link(models / name, out / "bop/models_eval" / name)


def _info(part: Part, recipe: Recipe, library: Library) -> dict[str, Any]:
    mesh, category = part.mesh.transformed(part.bop_from_model), library.class_names[part.category_id]
    low, high = mesh.bounds_m * MM_PER_M
    info = {
        "diameter": part.diameter_m * MM_PER_M,
        **{f"min_{axis}": float(value) for axis, value in zip("xyz", low, strict=True)},
        **{f"size_{axis}": float(value) for axis, value in zip("xyz", high - low, strict=True)},
        "name": part.name,
        "centre_in_drafting_frame": [0.0] * 3 if part.bop else (part.centre_in_drafting_m * MM_PER_M).tolist(),
        **(part.bop.info if part.bop else {}),
        "category_id": part.category_id,
        "category": category,
    }
    if category in recipe.symmetry.overrides:
        info = {key: value for key, value in info.items() if not key.startswith("symmetries")}
        return info | stated_symmetries(category, mesh, recipe.symmetry.overrides[category]).as_bop()
    if (part.bop and part.bop.info) or (recipe.materials.keep_own_look and _is_patterned(part)):
        return info
    return info | find_symmetries(mesh, recipe.symmetry.tolerance).as_bop()


def _is_patterned(part: Part) -> bool:
    """A texture or a scan's colours tell apart poses that the shape does not."""
    return part.mesh.has_own_look and not any(isinstance(skin.content, BlendMesh) for skin in part.mesh.skins)
