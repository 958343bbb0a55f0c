"""Open whatever a recipe names as its source."""

from pathlib import Path

from ..core.errors import InputError, suggestion
from ..core.source import Source
from ..core.suffixes import CAD_SUFFIXES, MESH_SUFFIXES, PACKED_SUFFIXES, ZIP_SUFFIX, suffix_of
from ..recipe.settings import MeshSettings
from .cad.archives import cad_members
from .cad.cad_file import read_cad_file
from .cad.folders import read_archive, read_folder
from .cad.occ_process import OpenCascade


def read_source(path: Path, meshes: MeshSettings | None = None) -> Source:
    try:
        return _read(path, meshes or MeshSettings())
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from None


def _read(path: Path, meshes: MeshSettings) -> Source:
    if not path.exists():
        siblings = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
        advice = suggestion(path.name, siblings) if siblings else ""
        raise InputError(f"The source {path} does not exist. {advice}".strip())
    if path.is_dir():
        return read_folder(path, meshes)
    suffix = suffix_of(path) if path.is_file() else ""
    if suffix in (*PACKED_SUFFIXES, ZIP_SUFFIX) and len(cad_members(path)) > 1:
        return read_archive(path.absolute())
    if suffix in (*CAD_SUFFIXES, ZIP_SUFFIX):
        with OpenCascade() as reader:
            return read_cad_file(path, reader)
    if suffix in MESH_SUFFIXES:
        from .meshes.folders import read_mesh_file  # trimesh loads slowly

        return read_mesh_file(path, meshes)
    raise InputError(
        f"{path} is not a STEP, IGES or FreeCAD file, or a mesh. Export the assembly from your CAD system as STEP."
    )
