"""From a recipe to everything that its scenes need, with every check that can be made before rendering."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.errors import InputError, suggestion
from ..core.geometry import MM_PER_M
from ..core.parts import Library
from ..core.plan import AssetFile
from ..core.task import SceneTask
from ..io.assets import find_assets
from ..io.category_list import read_category_list
from ..io.files import file_hash
from ..io.sources import read_source
from ..procedures.assembly import exposed_targets
from ..procedures.context import Inputs, Procedure, Subject
from ..procedures.mix import default_mix
from ..procedures.schedule import scene_tasks
from ..recipe.settings import Recipe
from ..shapes.library import library_for
from ..shapes.symmetry import stated_symmetries

_LEAST_USEFUL_PX = 3


@dataclass(frozen=True)
class Job:
    """The recipe in `inputs` is resolved: it states the camera, the classes and the mix."""

    inputs: Inputs
    tasks: tuple[SceneTask, ...]
    input_hashes: Mapping[str, str]
    notes: tuple[str, ...]


def prepare_job(recipe: Recipe, own_procedures: Sequence[Procedure] = ()) -> Job:
    assets = find_assets(recipe.assets)
    selectors = read_category_list(recipe.classes) if isinstance(recipe.classes, Path) else recipe.classes
    source = read_source(recipe.source, recipe.meshes)
    library = library_for(source, selectors, recipe.class_ids, recipe.materials.keep_own_look)
    _check_symmetries(recipe, library)
    _check_distance(recipe, library)
    wants_assembly = "assembly" in recipe.procedures if recipe.procedures else len(library.assembly) > 1
    exposed = exposed_targets(library) if wants_assembly else ()
    procedures = recipe.procedures or default_mix(library.flat_share, with_assembly=bool(exposed))
    notes = [*source.notes, *library.notes, *(_assembly_notes(library, exposed, procedures) if wants_assembly else [])]
    camera = replace(recipe.camera, **vars(recipe.camera.pinhole))
    class_ids = {name: number for number, name in library.class_names.items()}
    recipe = replace(recipe, classes=selectors, class_ids=class_ids, procedures=procedures, camera=camera)
    hashes = {
        "source": hashlib.sha256(b"".join(map(file_hash, source.files))).hexdigest(),
        "assets.textures": _listing_hash(assets.textures),
        "assets.hdris": _listing_hash(assets.hdris),
    }
    for own in own_procedures:
        hashes[f"procedure {own.name}"] = hashlib.sha256(own.fingerprint.encode()).hexdigest()
    tasks = tuple(scene_tasks(procedures, recipe.split, recipe.images, recipe.views_per_scene))
    return Job(Inputs(recipe, library, assets, exposed, tuple(own_procedures)), tasks, hashes, tuple(notes))


def _check_symmetries(recipe: Recipe, library: Library) -> None:
    ids = {name: number for number, name in library.class_names.items()}
    for name, entries in recipe.symmetry.overrides.items():
        if name not in ids:
            raise InputError(f"symmetry.overrides: there is no class '{name}'. {suggestion(name, ids)}")
        stated_symmetries(name, library.shapes_of(ids[name])[0].mesh, entries)


def _check_distance(recipe: Recipe, library: Library) -> None:
    if recipe.camera.distance_m:
        nearest_m, camera = recipe.camera.distance_m[0], recipe.camera.pinhole
        smallest = min(library.targets, key=lambda part: part.size_m)
        if (pixels := max(camera.fx, camera.fy) * smallest.size_m / nearest_m) < _LEAST_USEFUL_PX:
            raise InputError(
                f"camera.distance_m: at {nearest_m:g} m, '{smallest.name}' ({smallest.size_m * MM_PER_M:.3g} mm) spans "
                f"only {pixels:.2g} px. Give a shorter distance in metres, or leave it unset to fit each part."
            )


def _assembly_notes(library: Library, exposed: Sequence[Subject], procedures: Mapping[str, float]) -> list[str]:
    shown = {library.assembly[subject.body].part.category_id for subject in exposed}
    missing = ", ".join(f"'{name}'" for number, name in library.class_names.items() if number not in shown)
    if "assembly" in procedures and not library.assembly:
        raise InputError("procedures: 'assembly' needs the parts' places, but this source has only loose parts.")
    if missing and (list(procedures) == ["assembly"] or ("assembly" in procedures and not shown)):
        raise InputError(
            f"procedures: 'assembly' cannot show {missing}: hidden inside the assembly, or not placed in it. "
            "Use other procedures for these classes."
        )
    return [f"The assembly does not show {missing}; only the other procedures do."] if missing else []


def _listing_hash(files: Sequence[AssetFile]) -> str:
    """Names and sizes: asset libraries run to many gigabytes."""
    listing = [(file.path.name, file.member, file.path.stat().st_size) for file in files]
    return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
