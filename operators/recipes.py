"""Loading and saving the panel's settings as a recipe."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import StringProperty
from bpy_extras.io_utils import ExportHelper, ImportHelper

from ..addon import recipes
from .base import Reporting, needs_home_scene


class PARTSYNTH_OT_load_recipe(Reporting, bpy.types.Operator, ImportHelper):
    """Take every setting from a recipe, and import its parts"""

    bl_idname = "partsynth.load_recipe"
    bl_label = "Load Recipe"
    bl_options = {"UNDO"}

    filepath: StringProperty(subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.yaml;*.yml", options={"HIDDEN"})
    missing = staticmethod(needs_home_scene)

    def run(self, context: Any, settings: Any) -> None:
        from ..recipe.text import load_recipe

        recipes.show_recipe(settings, load_recipe(Path(bpy.path.abspath(self.filepath))))


class PARTSYNTH_OT_save_recipe(Reporting, bpy.types.Operator, ExportHelper):
    """Save every setting as a recipe, from which the command line makes the same dataset"""

    bl_idname = "partsynth.save_recipe"
    bl_label = "Save Recipe"
    filename_ext = ".yaml"

    filepath: StringProperty(default="recipe.yaml", subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.yaml;*.yml", options={"HIDDEN"})

    @staticmethod
    def missing(context: Any, settings: Any) -> str:
        return recipes.what_is_missing(settings)

    def run(self, context: Any, settings: Any) -> None:
        from ..io.files import write_text
        from ..recipe.text import portable_yaml

        path = Path(bpy.path.abspath(self.filepath)).resolve()
        # The preferred device is this computer's; the recipe may run on another.
        recipe = recipes.runnable_recipe(
            settings, recipes.free_path(path.with_name(f"{path.stem}_parts")), device=False
        )
        write_text(path, portable_yaml(recipe, path.parent))
