"""A station's scenery, from any kind of source or from a .blend."""

import pickle
from collections.abc import Sequence
from pathlib import Path

from ..core.classes import build_library, first_few
from ..core.errors import InputError
from ..core.parts import Library, Placed
from ..io.sources import read_source
from ..process.parent import BPY
from ..process.worker import Worker
from ..recipe.settings import MeshSettings, Recipe
from ..shapes.similarity import same_shape_among


def read_scenery(recipe: Recipe, library: Library) -> tuple[list[Placed], Sequence[Path], list[str]]:
    """Its bodies, the files that they were read from, and notes."""
    if not (path := recipe.station.scenery):
        return [], [], []
    if path == recipe.source and recipe.station.feed == "assembly":
        raise InputError("station.scenery is the source, all of which the feed 'assembly' shows anyway. Remove it.")
    try:
        bodies, files, notes = _from_blend(path) if path.suffix.lower() == ".blend" else _from_source(path, recipe)
    except InputError as error:
        raise InputError(f"station.scenery: {error}") from None
    copies = {part for part in {body.part for body in bodies} if same_shape_among(part, library.targets)}
    if left_out := [body.path or body.part.name for body in bodies if body.part in copies]:
        notes.append(f"Left out of the scenery, as it would show a target without a label: {first_few(left_out)}.")
    if not (bodies := [body for body in bodies if body.part not in copies]):
        raise InputError(f"station.scenery: {path.name} shows nothing{' but targets' * bool(copies)}.")
    return bodies, files, notes


def _from_source(path: Path, recipe: Recipe) -> tuple[list[Placed], Sequence[Path], list[str]]:
    source = read_source(path, MeshSettings(recipe.meshes.unit))
    drawn = build_library(source, {}, {}, {})
    assembled = {body.part for body in drawn.assembly}
    loose = [part.as_drawn for part in drawn.parts if part not in assembled]
    return [*drawn.assembly, *loose], source.files, list(source.notes)


def _from_blend(path: Path) -> tuple[list[Placed], Sequence[Path], list[str]]:
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    with Worker("scene.environment:export_scenery", in_blender=True, needs=BPY) as blender:
        blender.ask(path, out := blender.start().scratch / "scenery", subject=f"Reading {path.name}")
        return pickle.loads(out.read_bytes()), [path], []
