"""Blender's windows and 3D views, also where there is no context: in a timer, or in the background."""

from typing import Any

import bpy


def windows() -> list[Any]:
    return [window for manager in bpy.data.window_managers for window in manager.windows]


def viewports() -> list[Any]:
    return [area for window in windows() for area in window.screen.areas if area.type == "VIEW_3D"]


def redraw_sidebars() -> None:
    for region in (region for area in viewports() for region in area.regions if region.type == "UI"):
        region.tag_redraw()
