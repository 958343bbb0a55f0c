"""What the add-on adds to Blender, and takes away again."""

import atexit
from typing import Any

import bpy

from .cli import main
from .operators.generate import PARTSYNTH_OT_generate
from .panels.sidebar import PARTSYNTH_PT_sidebar

_CLASSES: tuple[Any, ...] = (PARTSYNTH_OT_generate, PARTSYNTH_PT_sidebar)
_commands: list[Any] = []


def register_all() -> None:
    for item in _CLASSES:
        bpy.utils.register_class(item)
    _commands.append(bpy.utils.register_cli_command("partsynth", main))
    if not bpy.app.binary_path:  # the bpy module crashes at exit while classes stay registered
        atexit.register(unregister_all)


def unregister_all() -> None:
    atexit.unregister(unregister_all)
    while _commands:
        bpy.utils.unregister_cli_command(_commands.pop())
    for item in reversed(_CLASSES):
        if item.is_registered:
            bpy.utils.unregister_class(item)
