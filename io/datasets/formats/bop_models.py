"""BOP's models: one PLY for each target shape, and models_info.json."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ....core.geometry.mesh import Mesh
from ....core.geometry.transforms import MM_PER_M
from ....core.parts import Library, Part
from ....recipe.settings import Recipe
from ...files import link, write_bytes, write_json


@dataclass(frozen=True)
class ModelPlan:
    """For a dataset that is carried on. `ids` gives each of the library's models its id there.

    `kept` has the entries of the models that were there first, and `files` their meshes where these are sound.
    The `lost` ones are damaged, and no longer come out of the source.
    """

    ids: Mapping[int, int]
    kept: Mapping[int, Any]
    files: Mapping[int, Path]
    lost: frozenset[int] = frozenset()

    def keeps(self, name: str) -> bool:
        return name.startswith("bop/models") and name.endswith(tuple(f"/obj_{number:06d}.ply" for number in self.kept))

    def before_this_run(self) -> "ModelPlan":
        """An id of 0 leaves the model out."""
        ids = {before: now * (now in self.kept) for before, now in self.ids.items()}
        return replace(self, ids=ids) if self.kept else self


NO_EARLIER_MODELS = ModelPlan({}, {}, {})


def write_bop_models(out: Path, recipe: Recipe, library: Library, plan: ModelPlan = NO_EARLIER_MODELS) -> None:
    models, written = out / "bop/models", ["models_info.json"]
    targets = {number: part for part in library.targets if (number := plan.ids.get(part.model_id, part.model_id))}
    infos = {number: _info(part, recipe, library) for number, part in targets.items() if number not in plan.kept}
    write_json(models / "models_info.json", dict(sorted({**infos, **plan.kept}.items())), indent=2)
    for name, content in _model_files(targets, plan):
        write_bytes(models / name, content)
        written.append(name)
    for name in dict.fromkeys(written):
        link(models / name, out / "bop/models_eval" / name)


def _model_files(targets: Mapping[int, Part], plan: ModelPlan) -> Iterator[tuple[str, bytes]]:
    """A model that came from a BOP dataset stays as it was, with its texture."""
    from ...meshes.mesh_file import encode_ply  # trimesh loads slowly, and the workers do not need it

    for number, part in targets.items():
        yield f"obj_{number:06d}.ply", part.bop.files[0].read_bytes() if part.bop else encode_ply(part.mesh)
        yield from ((path.name, path.read_bytes()) for path in (part.bop.files[1:] if part.bop else ()))
    yield from ((path.name, path.read_bytes()) for path in plan.files.values())


def box_info(part: Part, library: Library, mesh: Mesh | None = None) -> dict[str, Any]:
    """A model's entry without its symmetries. `mesh` is the model, if it is not the part's."""
    low, high = (mesh or part.mesh.transformed(part.bop_from_model)).bounds_m * MM_PER_M
    return {
        "diameter": (Part.centred("", mesh) if mesh else part).diameter_m * MM_PER_M,
        **{f"min_{axis}": float(value) for axis, value in zip("xyz", low, strict=True)},
        **{f"size_{axis}": float(value) for axis, value in zip("xyz", high - low, strict=True)},
        "name": part.name,
        "centre_in_drafting_frame": [0.0] * 3 if part.bop else (part.centre_in_part_m * MM_PER_M).tolist(),
        **(part.bop.info if part.bop else {}),
        "category_id": part.category_id,
        "category": library.class_names[part.category_id],
    }


def _info(part: Part, recipe: Recipe, library: Library) -> dict[str, Any]:
    from ....shapes.symmetry import listed_symmetries  # scipy loads slowly

    info = {key: value for key, value in box_info(part, library).items() if not key.startswith("symmetries")}
    return info | listed_symmetries(part, info["category"], recipe.symmetry, recipe.materials.keep_own_look)
