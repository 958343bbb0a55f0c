"""Looking at one scene of the dataset before making all of it."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty

from ..addon import activity, built_scene, recipes
from ..addon.screens import windows
from ..addon.widgets import enum_items
from ..recipe.settings import MAX_IMAGES, PROCEDURES
from .base import Reporting

_BLEND = "scene.blend"


class PARTSYNTH_OT_build_scene(Reporting, bpy.types.Operator):
    bl_idname = "partsynth.build_scene"
    bl_label = "Build Scene"

    procedure: EnumProperty(name="Procedure", items=enum_items(PROCEDURES))
    turn: IntProperty(
        name="Scene",
        description="Among this procedure's, from 0",
        min=0,
        max=MAX_IMAGES,
        options={"SKIP_SAVE"},
    )
    preview: BoolProperty(name="Preview", description="Also render it, with its labels", options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        if properties.preview:
            return "Render this scene's first picture as the dataset will have it, with its labels drawn on"
        return "Build a scene of the real dataset, with its camera, as a separate Blender scene"

    @staticmethod
    def missing(context: Any, settings: Any) -> str:
        if context.mode != "OBJECT":
            return "Switch to Object Mode first"
        return "A scene is being built" if activity.sample.running else recipes.what_is_missing(settings)

    def invoke(self, context: Any, event: Any) -> Any:
        return self.execute(context) if bpy.app.background else self.reporting(context, self._start)

    def run(self, context: Any, settings: Any) -> None:
        show = self._start(context, settings)
        assert activity.sample.work
        activity.sample.work.wait()
        show(activity.sample.work)

    def _start(self, context: Any, settings: Any) -> Any:
        work = activity.sample.prepare()
        recipe = recipes.runnable_recipe(settings, work.folder / "parts")
        procedure, turn, home_uid = self.procedure, self.turn, settings.id_data.session_uid
        picture = work.folder / activity.PICTURE if self.preview else None
        work.start("show_scene", recipe, procedure, turn, work.folder / _BLEND, picture)

        def show(done: Any) -> None:
            # Looked up again: undo or another file may have replaced the scene meanwhile.
            home = next((scene for scene in bpy.data.scenes if scene.session_uid == home_uid), None)
            if home and bpy.context.mode == "OBJECT":
                scene = built_scene.show(home, done.folder / _BLEND, done.result["name"], done.result["distance_m"])
                scene.partsynth.built_procedure, scene.partsynth.built_turn = procedure, turn
                if not bpy.app.background:
                    with bpy.context.temp_override(window=windows()[0]):
                        bpy.ops.ed.undo_push(message="Build Scene")

        activity.sample.watch(show)
        return show


class PARTSYNTH_OT_close_scene(Reporting, bpy.types.Operator):
    """Remove the built scene and go back to your scene"""

    bl_idname = "partsynth.close_scene"
    bl_label = "Back"
    bl_options = {"UNDO"}

    def run(self, context: Any, settings: Any) -> None:
        activity.sample.close()
        built_scene.close()


class PARTSYNTH_OT_show_picture(Reporting, bpy.types.Operator):
    """Open the picture at full size, in a new window"""

    bl_idname = "partsynth.show_picture"
    bl_label = "Enlarge"

    slot: EnumProperty(items=[("sample", "Preview", ""), ("dataset", "Latest", "")])

    def run(self, context: Any, settings: Any) -> None:
        if path := getattr(activity, self.slot).picture:
            image: Any = bpy.data.images.load(str(path))
            image.pack()
            image.name = "PartSynth picture"
            bpy.ops.wm.window_new()
            area = context.window_manager.windows[-1].screen.areas[0]
            area.ui_type = "IMAGE_EDITOR"
            area.spaces.active.image = image
