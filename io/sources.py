"""Open whatever a recipe names as its source."""

from pathlib import Path

from ..core.errors import InputError, importing, suggestion
from ..core.source import Source
from ..core.suffixes import MESH_SUFFIXES, STEP_SUFFIXES
from ..recipe.settings import MeshSettings
from .part_folders import read_part_folder, read_parts

_STEP_REMEDY = (
    "The light extension reads only meshes: install the full PartSynth zip, or export the assembly with the FreeCAD "
    "macros. With pip, install cadquery-ocp-novtk."
)


def read_source(path: Path, meshes: MeshSettings | None = None) -> Source:
    try:
        return _read(path, meshes or MeshSettings())
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from None


def _read(path: Path, meshes: MeshSettings) -> Source:
    if not path.exists():
        siblings = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
        raise InputError(
            f"The source {path} does not exist. {suggestion(path.name, siblings) if siblings else ''}".strip()
        )
    if path.is_dir():
        return read_part_folder(path, meshes)
    if path.suffix.lower() in MESH_SUFFIXES:
        return read_parts([path], [], path, meshes.unit)
    if path.suffix.lower() not in STEP_SUFFIXES:
        raise InputError(f"{path} is not a STEP file or a mesh. Export the assembly from your CAD system as STEP.")
    with importing("OpenCASCADE, which reads STEP files,", _STEP_REMEDY):
        from .step import read_step
    return read_step(path)
