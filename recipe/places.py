"""Stand-ins for paths that a dataset's recipe must not spell out. Only this user's machine knows where they lead."""

import os
import re
import secrets
from contextlib import suppress
from pathlib import Path

from ..core.privacy import name_of
from .kinds import Raw

PREFIX = "elsewhere-"
_STAND_IN = re.compile(rf"({PREFIX}[0-9a-f]{{8}})/[^/]*")


def _folder() -> Path:
    import platformdirs

    return Path(os.environ.get("PARTSYNTH_CACHE") or platformdirs.user_data_dir("partsynth", appauthor=False), "places")


def stand_in(path: Path) -> str:
    key = PREFIX + secrets.token_hex(4)
    with suppress(OSError):  # then the recipe needs the path given again, as on any other machine
        known = (file.name for file in sorted(_folder().glob(f"{PREFIX}*")) if file.read_bytes() == bytes(path))
        if not (found := next(known, None)):
            _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            (_folder() / key).write_bytes(bytes(path))
        key = found or key
    return f"{key}/{name_of(path)}"


def with_real_paths(raw: Raw) -> Raw:
    """A stand-in that is not known here stays what it looks like: a path beside the recipe."""
    if isinstance(raw, dict):
        return {key: with_real_paths(value) for key, value in raw.items()}
    if isinstance(raw, list):
        return [with_real_paths(value) for value in raw]
    if isinstance(raw, str) and (match := _STAND_IN.fullmatch(raw)):
        with suppress(OSError):
            return os.fsdecode((_folder() / match[1]).read_bytes()) or raw
    return raw
