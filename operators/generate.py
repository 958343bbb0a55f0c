"""`bpy.ops.partsynth.generate`."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import StringProperty

from ..core.errors import InputError, PartSynthError


class PARTSYNTH_OT_generate(bpy.types.Operator):
    """Render the dataset that a recipe describes. The open file is not touched"""

    bl_idname = "partsynth.generate"
    bl_label = "Generate Dataset"

    recipe: StringProperty(name="Recipe", description="The recipe, a YAML file", subtype="FILE_PATH")
    output: StringProperty(
        name="Output", description="The dataset's folder. Empty: beside the recipe", subtype="DIR_PATH"
    )

    def invoke(self, context: Any, event: Any) -> set[Any]:
        return context.window_manager.invoke_props_dialog(self, width=500)

    def execute(self, context: Any) -> set[Any]:
        from ..batch.console import generate_with_console
        from ..recipe.text import default_output, load_recipe

        try:
            if not self.recipe:
                raise InputError("Name a recipe: a YAML file such as `partsynth init` writes.")
            path = Path(bpy.path.abspath(self.recipe))
            out = Path(bpy.path.abspath(self.output)) if self.output else default_output(path)
            generate_with_console(load_recipe(path), out)
        except (PartSynthError, OSError) as error:
            self.report({"ERROR"}, str(error))  # which makes a scripted call raise
            return {"CANCELLED"}
        self.report({"INFO"}, f"The dataset is in {out}")
        return {"FINISHED"}
