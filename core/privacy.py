"""Keeping the user's folders out of what gets passed on."""

import os
import re
from pathlib import Path

_HOMES = {"home", "users", "documents and settings"}
_FOLDER = r"""(?![ .]*\s)(?:[^\\/\n":]|:(?! ))*(?<!\s)[\\/]+"""
_FOLDERS = re.compile(rf"(?<![\w.:/\\~)\]-])(?:[A-Za-z]:|~|\.\.|file:)?[\\/]+(?:{_FOLDER})+")
_LONGEST_LINE = 2000


def without_folders(text: str) -> str:
    """Each path that starts at a root, or climbs towards one, is cut down to its last name."""
    if len((home := Path.home()).parts) > 1:
        text = re.sub(rf"(?<![\w.]){re.escape(str(home))}(?![\w.-])", "~", text)
    return "\n".join(_FOLDERS.sub("", line[:_LONGEST_LINE]) for line in text.split("\n"))


def name_of(path: Path) -> str:
    return "home" if path == Path.home() else path.name


def discreet_path(path: Path, folder: Path) -> str | None:
    """The way from `folder` to `path`, unless it spells out a whole path or somebody's home folder."""
    if path.anchor != folder.anchor:
        return None
    common, home = Path(os.path.commonpath([path, folder])), Path.home().resolve()
    spelt = {name.lower() for name in (common.name, *path.relative_to(common).parts[:-1])}
    enters_home = path.is_relative_to(home) and not common.is_relative_to(home)
    if common == common.parent or enters_home or spelt & _HOMES:
        return None
    return Path(os.path.relpath(path, folder)).as_posix()
