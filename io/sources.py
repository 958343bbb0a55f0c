"""Open whatever a recipe names as its source."""

from pathlib import Path

from ..core.errors import InputError, suggestion
from ..core.source import Source
from ..core.suffixes import CAD_SUFFIXES, MESH_SUFFIXES
from ..recipe.settings import MeshSettings
from .cad.step import read_step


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
    if path.suffix.lower() in CAD_SUFFIXES and path.is_file():
        return read_step(path)
    from .meshes.folders import read_mesh_file, read_part_folder  # trimesh loads slowly

    if path.is_dir():
        return read_part_folder(path, meshes)
    if path.suffix.lower() in MESH_SUFFIXES and path.is_file():
        return read_mesh_file(path, meshes)
    raise InputError(f"{path} is not a STEP file or a mesh. Export the assembly from your CAD system as STEP.")
