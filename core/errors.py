"""Failures that a user is told about in one plain message."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from .portable.names import suggestion as suggestion

DEBIAN_LIBRARIES = "libx11-6 libxrender1 libxfixes3 libxi6 libxkbcommon0 libxext6 libsm6 libice6 libgl1"
# Blender and some libraries have no build for the newest Pythons.
INSTALL_WITH_BLENDER = "Install PartSynth with Blender's Python, from its checkout: uv tool install --python 3.13 ."


class PartSynthError(Exception):
    """A failure with a known cause that is not in the user's input."""

    exit_status = 1


class InputError(PartSynthError):
    """A recipe, source, asset or output folder that cannot be used as it is."""

    exit_status = 2


@contextmanager
def importing(what: str, remedy: str) -> Iterator[None]:
    """Turn a failed import of a compiled library into advice."""
    try:
        yield
    except ImportError as error:
        if library := re.search(r"(\S+): cannot open shared object file", str(error)):
            raise PartSynthError(
                f"{what} needs the system library {library[1]}, which is not installed. "
                f"On Debian or Ubuntu run: sudo apt-get install {DEBIAN_LIBRARIES}"
            ) from error
        python = f"Python {sys.version_info.major}.{sys.version_info.minor}"
        raise PartSynthError(f"{what} cannot be loaded in this {python} ({error}). {remedy}") from error
