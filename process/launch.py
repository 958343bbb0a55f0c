"""The command line and the environment of a new process."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from .parent import BPY, Library

_PACKAGE = __name__.rsplit(".", 2)[0]
_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)


def start_python(scratch: Path, in_blender: bool, needs: Library | None) -> subprocess.Popen[bytes]:
    """A plain Python, or this Blender on a scratch profile, that runs bootstrap.py."""
    command = [sys.executable, "-P"]  # -P keeps the current folder, where any name may shadow a library, off the path
    if in_blender and "bpy" in sys.modules and (program := sys.modules["bpy"].app.binary_path):
        command = [program, "-b", "--factory-startup", "--python-exit-code", "1", "--python"]
    # In an extension, the libraries are not on a new Python's path.
    specs = map(find_spec, ["cloudpickle", needs.module] if needs and needs != BPY else ["cloudpickle"])
    folders = os.pathsep.join(str(Path(spec.origin).parents[1]) for spec in specs if spec and spec.origin)
    command += [
        str(Path(__file__).with_name("bootstrap.py")),
        "--",
        "bpy" if in_blender else "plain",
        _PACKAGE,
        folders,
    ]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("BLENDER_USER_")}
    environment |= dict.fromkeys(["BLENDER_USER_RESOURCES", "TMPDIR"], str(scratch))
    environment["OPENBLAS_NUM_THREADS"] = "1"  # its pool would only compete with Cycles'
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, creationflags=_NO_WINDOW)


def run_program(command: Sequence[str | Path], folder: Path, variables: Mapping[str, str]) -> str:
    """Runs an outside program, which may bring another Python, and returns the last line of its error output."""
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONHOME", "PYTHONPATH")}
    result = subprocess.run(
        command, env={**environment, **variables}, input=b"", capture_output=True, cwd=folder, creationflags=_NO_WINDOW
    )
    return result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
