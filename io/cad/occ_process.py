"""Having OpenCASCADE read files, in a child process: it crashes on some damaged ones."""

import sys
from pathlib import Path

from ...core.errors import INSTALL_WITH_BLENDER, InputError
from ...process.child import CrashError
from ...process.parent import Library
from ...process.worker import Worker


class OpenCascade(Worker):
    """One process for any number of files. It starts with the first, and ends with the `with` block."""

    def __init__(self) -> None:
        super().__init__("io.cad.occ_files:read_files", needs=Library("OCP", "OpenCASCADE", _remedy()))

    def read(self, path: Path, shown: Path, is_iges: bool, out: Path) -> None:
        """`shown` is the user's file, of which `path` may be the unpacked content."""
        try:
            refusal = self.ask(str(path), is_iges, shown.parent, out, subject=f"Reading {shown}")
        except CrashError as crash:
            refusal = (
                f"could not be read: OpenCASCADE failed on it ({crash.exception or 'it crashed'}). Export it again."
            )
        if refusal:
            raise InputError(f"{shown} {refusal}")


def _remedy() -> str:
    if sys.version_info[:2] >= (3, 15):
        return f"It reads STEP and IGES files, and has no build for this Python. {INSTALL_WITH_BLENDER}"
    return (
        "It reads STEP and IGES files, and the light extension comes without it. Install the full PartSynth zip, or "
        "export the assembly with the FreeCAD macros. With pip, install cadquery-ocp-novtk."
    )
