"""One scene of the dataset, shown in the user's Blender as a separate scene, and taken away again."""

from pathlib import Path
from typing import Any

import bpy
from mathutils import Vector

from .screens import viewports, windows

_MARK = "partsynth_built"
# In the order in which they let go of each other.
_KINDS = (
    "scenes",
    "collections",
    "objects",
    "meshes",
    "lights",
    "cameras",
    "worlds",
    "materials",
    "node_groups",
    "images",
)
_VIEW = ("view_perspective", "view_location", "view_rotation", "view_distance")
_SHADING = ("type", "use_scene_world", "use_scene_lights")
_views_before: dict[int, list[tuple[str, str, Any]]] = {}


def _blocks(kinds: tuple[str, ...] = (*_KINDS, "libraries")) -> set[Any]:
    return {block for kind in kinds for block in getattr(bpy.data, kind)}


def show(home: Any, blend: Path, name: str, distance_m: float) -> Any:
    before = _blocks()
    loading: Any = bpy.data.libraries.load(str(blend))
    with loading as (available, wanted):
        wanted.scenes = available.scenes
    (scene,) = wanted.scenes
    scene.partsynth.home = home
    new = _blocks() - before
    for window in windows():
        if window.scene == home or window.scene.get(_MARK):
            window.scene = scene
    _remove_marked()
    for block in new:
        if isinstance(block, bpy.types.Library):
            bpy.data.libraries.remove(block)
        else:
            block[_MARK] = True
    scene.name = f"PartSynth: {name}"
    scene[_MARK] = scene.name
    for space in (area.spaces.active for area in viewports()):
        _look_through_camera(space, scene.camera, distance_m)
    return scene


def close() -> None:
    for window in windows():
        if home := window.scene.partsynth.home:
            window.scene = home
    _remove_marked()
    for space in (area.spaces.active for area in viewports()):
        for owner, name, value in _views_before.pop(space.as_pointer(), []):
            setattr(getattr(space, owner), name, value)


def _remove_marked() -> None:
    """What the user has put to use elsewhere stays, and so does a scene that they renamed, copied or added to."""
    for scene in [scene for scene in _blocks(("scenes",)) if scene.get(_MARK)]:
        if scene[_MARK] == scene.name and all(item.get(_MARK) for item in scene.objects):
            bpy.data.scenes.remove(scene)
        else:
            del scene[_MARK]
    for kind in _KINDS[1:]:
        bpy.data.batch_remove([block for block in _blocks((kind,)) if block.get(_MARK) and not block.users])


def _look_through_camera(space: Any, camera: Any, distance_m: float) -> None:
    view, matrix = space.region_3d, camera.matrix_basis
    if space.as_pointer() not in _views_before:
        saved = [("region_3d", name, getattr(view, name)) for name in _VIEW]
        saved += [("shading", name, getattr(space.shading, name)) for name in _SHADING]
        _views_before[space.as_pointer()] = [(o, n, v.copy() if hasattr(v, "copy") else v) for o, n, v in saved]
    view.view_location, view.view_distance = matrix @ Vector((0, 0, -distance_m)), distance_m  # orbit about the parts
    view.view_rotation, view.view_perspective = matrix.to_quaternion(), "CAMERA"
    space.shading.type, space.shading.use_scene_world, space.shading.use_scene_lights = "MATERIAL", True, True
