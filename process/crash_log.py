"""What a process that crashed or hung last wrote, in a file to send in. It is kept outside every dataset."""

import os
import platform
import sys
import zlib

from ..core.privacy import without_folders
from ..core.user_cache import user_cache
from ..core.version import VERSION

_MOST_LOGS = 50


def save_log(what: str, output: str) -> str:
    """Returns a sentence that names the file. Equal crashes share one, so a scene's attempts do not pile up."""
    text = without_folders(f"PartSynth {VERSION}, Python {sys.version}, {platform.platform()}\n{what}\n\n{output}\n")
    folder = user_cache("logs")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (path := folder / f"crash-{zlib.crc32(text.encode()):08x}.log").write_bytes(text.encode())
        for old in sorted(folder.glob("crash-*.log"), key=os.path.getmtime)[:-_MOST_LOGS]:
            old.unlink()
    except OSError:
        return f"No log could be saved in {folder}."
    return f"The log to send in is {path}"
