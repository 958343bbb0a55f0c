"""Starting the two scripts of this package that run in a plain Python of their own."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..core.errors import PartSynthError

NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)


def library_folder(library: str, remedy: str = "Install PartSynth again.") -> str:
    """In an extension, the libraries are not on a new Python's path."""
    if not (spec := find_spec(library)):
        raise PartSynthError(f"The library {library} is not installed. {remedy}")
    return str(Path(str(spec.origin)).parents[1])


def start_script(name: str, *arguments: object) -> Any:
    command, pipe = [sys.executable, "-P", Path(__file__).parent / name, *arguments], subprocess.PIPE
    return subprocess.Popen(list(map(str, command)), stdin=pipe, stdout=pipe, stderr=pipe, creationflags=NO_WINDOW)
