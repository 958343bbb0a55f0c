"""Having OpenCASCADE read files, in one process for as many files as there are."""

import json
import sys
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from ...core.errors import INSTALL_WITH_BLENDER, InputError, PartSynthError, importing
from ..scripts import library_folder, start_script

_ANSWER = '{"refusal": '


class OpenCascade(ExitStack):
    """The process starts with the first file, and ends with the `with` block."""

    @cached_property
    def _process(self) -> Any:
        process = self.enter_context(start_script("cad/occ_script.py", library_folder("OCP", _remedy())))
        self.callback(process.kill)
        return process

    def read(self, path: Path, shown: Path, is_iges: bool, out: Path) -> None:
        """`shown` is the user's file, of which `path` may be the unpacked content."""
        request = {"path": str(path), "is_iges": is_iges, "folder": str(shown.parent), "out": str(out)}
        process, problem = self._process, ""
        with suppress(OSError):  # it has ended already, and its last words tell why
            process.stdin.raw.write(json.dumps(request).encode() + b"\n")
        for line in (raw.decode(errors="replace").strip() for raw in process.stderr):
            if line.startswith(_ANSWER):
                if refusal := json.loads(line)["refusal"]:
                    raise InputError(f"{shown} {refusal}")
                return
            problem = line or problem
        del self._process
        if problem.startswith(("ImportError", "ModuleNotFoundError")):
            with importing("OpenCASCADE", _remedy()):
                raise ImportError(problem)
        if process.wait() == -9:
            raise PartSynthError(f"Reading {shown} was killed, perhaps for lack of memory.")
        raise InputError(
            f"{shown} could not be read: OpenCASCADE failed on it ({problem or 'it crashed'}). Export it again."
        )


def _remedy() -> str:
    if sys.version_info[:2] >= (3, 15):
        return f"It reads STEP and IGES files, and has no build for this Python. {INSTALL_WITH_BLENDER}"
    return (
        "It reads STEP and IGES files, and the light extension comes without it. Install the full PartSynth zip, or "
        "export the assembly with the FreeCAD macros. With pip, install cadquery-ocp-novtk."
    )
