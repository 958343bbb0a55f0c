"""From a recipe to everything that its scenes need, with every check that can be made before rendering."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path

import numpy as np

from ..core.errors import InputError, suggestion
from ..core.geometry.transforms import MM_PER_M
from ..core.parts import Library
from ..core.task import SceneTask
from ..io.assets.library import find_assets
from ..io.category_list import read_category_list
from ..io.sources import read_source
from ..procedures.context import Inputs, Procedure, Subject
from ..procedures.default_mix import default_mix
from ..procedures.lighting import check_bars
from ..procedures.placement.assembly import exposed_targets
from ..procedures.schedule import scene_tasks
from ..procedures.station.checks import check_station
from ..procedures.station.preparing import prepare_station
from ..recipe.camera import CameraSettings
from ..recipe.settings import Recipe
from ..shapes.library import library_for
from ..shapes.look_alikes import without_look_alikes
from ..shapes.stated_materials import StatedMaterials
from ..shapes.symmetry import stated_symmetries
from ..shapes.threads import with_threads
from .camera import with_camera
from .inputs import clutter_parts, input_hashes
from .scenery import read_scenery

_LEAST_USEFUL_PX = 3
_MOST_LOOSE_TARGETS = 5000


@dataclass(frozen=True)
class Job:
    """The recipe in `inputs` is resolved: it states the camera, the classes and the mix."""

    inputs: Inputs
    tasks: tuple[SceneTask, ...]
    input_hashes: Mapping[str, str]
    notes: tuple[str, ...]


def prepare_job(recipe: Recipe, custom_procedures: Sequence[Procedure] = ()) -> Job:
    recipe, camera_notes = with_camera(recipe)
    assets = find_assets(recipe)
    selectors = read_category_list(recipe.classes) if isinstance(recipe.classes, Path) else recipe.classes
    source = read_source(recipe.source, recipe.meshes)
    library = library_for(source, selectors, recipe.class_ids, recipe.materials.keep_own_look)
    known_distance = bool(recipe.camera.distance_m or recipe.camera.working_distance_m or "station" in recipe.mix)
    largest_px = max(_largest_px(recipe.camera), _largest_px(recipe.at_site().camera))
    library = without_look_alikes(library, largest_px, recipe.materials.keep_own_look, known_distance)
    _check_class_settings(recipe, library)
    materials = StatedMaterials(recipe.materials, source, library.class_names)
    library = with_threads(materials.on_library(library), recipe.materials.threads)
    _check_distance(recipe, library)
    _check_counts(recipe, library)
    wants_assembly = "assembly" in recipe.procedures if recipe.procedures else len(library.assembly) > 1
    exposed = exposed_targets(library) if wants_assembly else ()
    procedures = recipe.procedures or default_mix(library.flat_fraction, with_assembly=bool(exposed))
    notes = [*source.notes, *library.notes, *(_assembly_notes(library, exposed, procedures) if wants_assembly else [])]
    notes += camera_notes
    class_ids = {name: number for number, name in library.class_names.items()}
    recipe = replace(recipe, classes=selectors, class_ids=class_ids, procedures=procedures)
    clutter, clutter_files = clutter_parts(recipe, library)
    scenery_files: Sequence[Path] = ()
    station = None
    if "station" in procedures:
        scenery, scenery_files, scenery_notes = read_scenery(recipe, library)
        station = prepare_station(recipe, library, scenery)
        station = replace(station, scenery=materials.on_bodies(station.scenery))
        check_bars(recipe.light, station)
        notes += [*scenery_notes, *check_station(recipe, library, station)]
    materials.check_all_are_used()
    hashes = input_hashes(source.files, clutter_files, assets, scenery_files)
    for procedure in custom_procedures:
        hashes[f"procedure {procedure.name}"] = hashlib.sha256(procedure.fingerprint.encode()).hexdigest()
    tasks = tuple(scene_tasks(recipe.mix, recipe.split, recipe.images, recipe.views_per_scene))
    inputs = Inputs(recipe, library, assets, exposed, tuple(custom_procedures), clutter, station)
    return Job(inputs, tasks, hashes, tuple(notes))


def _largest_px(camera: CameraSettings) -> float:
    """About the most that a part spans in a picture."""
    if camera.distance_m or camera.working_distance_m:
        return camera.pinhole.short_side_px
    return camera.subject_px[1] if camera.subject_px else camera.subject_size[1] * camera.pinhole.short_side_px


def _check_class_settings(recipe: Recipe, library: Library) -> None:
    ids = {name: number for number, name in library.class_names.items()}
    for key in ("symmetry.overrides", "materials.by_class", "keypoints.points"):
        for name in attrgetter(key)(recipe).keys() - ids.keys():
            raise InputError(f"{key}: there is no class '{name}'. {suggestion(name, ids)}")
    for name, entries in recipe.symmetry.overrides.items():
        stated_symmetries(name, library.shapes_of(ids[name])[0].mesh, entries)
    for name, choice in recipe.materials.by_class.items():
        meshes = [part.mesh for part in library.shapes_of(ids[name])]
        if choice.get("family") == "own" and not any(mesh.submeshes or mesh.colours is not None for mesh in meshes):
            raise InputError(f"materials.by_class: '{name}' has no colours or textures in its file. Give it a colour.")
    for name, points in recipe.keypoints.points.items():
        for part in library.shapes_of(ids[name]):
            if np.abs(np.divide(points, MM_PER_M) - part.centre_in_part_m).max() > 3 * part.size_m:
                centre = np.round(part.centre_in_part_m * MM_PER_M, 1).tolist()
                raise InputError(f"keypoints.points: a point is far from '{name}', whose middle is at {centre} mm.")


def _check_counts(recipe: Recipe, library: Library) -> None:
    parts = recipe.parts
    targets = min(parts.classes_per_scene, len(library.class_names)) * parts.instances_per_class[1]
    if targets > _MOST_LOOSE_TARGETS:
        raise InputError(
            f"parts: a scene could hold {targets:,} loose targets, and the limit is {_MOST_LOOSE_TARGETS:,}. "
            "Lower instances_per_class or classes_per_scene."
        )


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
