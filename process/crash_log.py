"""What a process that crashed or hung last wrote, in a file to send in. It is kept outside every dataset."""

import os
import platform
import sys
import zlib

from ..core.errors import PartSynthError
from ..core.privacy import without_folders
from ..core.version import VERSION
from ..io.cache import cache_folder
from ..io.files import write_text

_MOST_LOGS = 50


def save_log(what: str, output: str) -> str:
    """Returns a sentence that names the file. Equal crashes share one, so a scene's attempts do not pile up."""
    text = without_folders(f"PartSynth {VERSION}, Python {sys.version}, {platform.platform()}\n{what}\n\n{output}\n")
    folder = cache_folder().with_name("logs")
    try:
        write_text(path := folder / f"crash-{zlib.crc32(text.encode()):08x}.log", text)
        for old in sorted(folder.glob("crash-*.log"), key=os.path.getmtime)[:-_MOST_LOGS]:
            old.unlink()
    except (OSError, PartSynthError):
        return f"No log could be saved in {folder}."
    return f"The log to send in is {path}"
