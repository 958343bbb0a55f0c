"""Open whatever a recipe names as its source."""

from pathlib import Path

from ..core.errors import InputError, importing, suggestion
from ..core.source import Source
from .meshes import METRES_PER_UNIT
from .part_folders import read_part_folder, read_parts

STEP_SUFFIXES = (".step", ".stp", ".p21")


def read_source(path: Path) -> Source:
    try:
        return _read(path)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from None


def _read(path: Path) -> Source:
    if not path.exists():
        siblings = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
        raise InputError(
            f"The source {path} does not exist. {suggestion(path.name, siblings) if siblings else ''}".strip()
        )
    if path.is_dir():
        return read_part_folder(path)
    if path.suffix.lower() in METRES_PER_UNIT:
        return read_parts([path], [], path)
    if path.suffix.lower() not in STEP_SUFFIXES:
        raise InputError(f"{path} is not a STEP file or a mesh. Export the assembly from your CAD system as STEP.")
    with importing("OpenCASCADE, which reads STEP files,", "Install it with: pip install cadquery-ocp-novtk"):
        from .step import read_step
    return read_step(path)
