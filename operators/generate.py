"""Making the dataset: in the background from a button, and to the end from a script."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import StringProperty

from ..addon import activity, recipes
from ..addon.preferences import preferred_parallelism
from ..core.errors import InputError
from ..recipe.settings import Recipe
from .base import Reporting


def _start(settings: Any, recipe: Recipe, out: Path, stated: frozenset[str] = frozenset()) -> None:
    activity.estimate.close()
    work = activity.dataset.prepare()
    settings.last_output = str(out)
    work.start("run_job", recipe, out, preferred_parallelism(), work.folder / activity.PICTURE, stated)
    activity.dataset.watch()


def _named_folder(named: str) -> Path | None:
    if named.startswith("//") and not bpy.data.filepath:
        raise InputError(
            "The output folder is relative to a .blend that is not saved yet. Save it, or name the whole path."
        )
    return Path(bpy.path.abspath(named)).expanduser().absolute() if named else None


class PARTSYNTH_OT_generate(Reporting, bpy.types.Operator):
    """Render the dataset in other processes. Your file is not touched, and you can go on working"""

    bl_idname = "partsynth.generate"
    bl_label = "Generate"

    recipe: StringProperty(name="Recipe", description="A YAML file. Empty: the panel's settings", options={"SKIP_SAVE"})
    output: StringProperty(name="Output", description="The dataset's folder. Empty: the panel's", options={"SKIP_SAVE"})

    @staticmethod
    def missing(context: Any, settings: Any) -> str:
        return "A dataset is being made" if activity.dataset.running else ""

    def invoke(self, context: Any, event: Any) -> Any:
        if bpy.app.background:
            return self.execute(context)
        return self.reporting(context, lambda _, settings: _start(settings, *self._job(settings, fresh_folder=True)))

    def run(self, context: Any, settings: Any) -> None:
        from ..batch.console import generate_with_console

        recipe, out, stated = self._job(settings, fresh_folder=False)
        generate_with_console(recipe, out, preferred_parallelism(), stated=stated)
        self.report({"INFO"}, f"The dataset is in {out}")

    def _job(self, settings: Any, fresh_folder: bool) -> tuple[Recipe, Path, frozenset[str]]:
        """A script that names no folder resumes the default one; a click starts a new one."""
        from ..recipe.text import default_output, parse_recipe, read_recipe, stated_keys

        named = self.output or ("" if self.recipe else settings.output)
        out = _named_folder(named)
        if self.recipe:
            path = Path(bpy.path.abspath(self.recipe))
            recipe = parse_recipe(raw := read_recipe(path), path.absolute().parent)
            return recipes.with_preferences(recipe), out or default_output(path), stated_keys(raw)
        if problem := recipes.what_is_missing(settings):
            raise InputError(f"{problem}, or name a recipe.")
        out = out or recipes.default_output(settings)
        out = recipes.free_path(out) if fresh_folder and not named else out
        return recipes.recipe_for_dataset(settings, out), out, frozenset()


class PARTSYNTH_OT_estimate(Reporting, bpy.types.Operator):
    """Render a few trial pictures, and work out the time and the disk space that the dataset will take"""

    bl_idname = "partsynth.estimate"
    bl_label = "Estimate"

    @staticmethod
    def missing(context: Any, settings: Any) -> str:
        busy = "The trial is running" if activity.estimate.running else PARTSYNTH_OT_generate.missing(context, settings)
        return busy or recipes.what_is_missing(settings)

    def invoke(self, context: Any, event: Any) -> Any:
        return self.execute(context) if bpy.app.background else self.reporting(context, self._start)

    def run(self, context: Any, settings: Any) -> None:
        work = self._start(context, settings)
        work.wait()
        self.report({"INFO"}, work.result["text"])

    def _start(self, context: Any, settings: Any) -> Any:
        out = _named_folder(settings.output) or recipes.free_path(recipes.default_output(settings))
        work = activity.estimate.prepare()
        recipe = recipes.runnable_recipe(settings, work.folder / "parts")
        work.start("estimate_job", recipe, out, preferred_parallelism())
        activity.estimate.watch()
        return work


class PARTSYNTH_OT_resume(Reporting, bpy.types.Operator):
    """Carry on with the last dataset, with the settings that it began with"""

    bl_idname = "partsynth.resume"
    bl_label = "Resume"

    @staticmethod
    def missing(context: Any, settings: Any) -> str:
        return PARTSYNTH_OT_generate.missing(context, settings) if settings.last_output else "No dataset was begun"

    def run(self, context: Any, settings: Any) -> None:
        from ..recipe.text import load_recipe

        out = Path(settings.last_output)
        try:
            recipe = load_recipe(out / "recipe.yaml")
        except InputError:  # it is damaged; the run refuses the panel's settings if they are not the dataset's
            recipe = recipes.recipe_for_dataset(settings, out)
        _start(settings, recipe, out)


class PARTSYNTH_OT_cancel(Reporting, bpy.types.Operator):
    """Stop. The finished scenes are kept, and Resume carries on"""

    bl_idname = "partsynth.cancel"
    bl_label = "Cancel"

    @staticmethod
    def missing(context: Any, settings: Any) -> str:
        return "" if activity.dataset.running or activity.estimate.running else "No dataset is being made"

    def run(self, context: Any, settings: Any) -> None:
        activity.estimate.close()
        if activity.dataset.work:
            activity.dataset.work.stop()


class PARTSYNTH_OT_dismiss(Reporting, bpy.types.Operator):
    """Hide this message"""

    bl_idname = "partsynth.dismiss"
    bl_label = "Dismiss"
    bl_options = {"INTERNAL"}

    def run(self, context: Any, settings: Any) -> None:
        activity.errors.clear()
