"""One scene of a dataset alone: as a .blend to look around in, and as a labelled picture."""

from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import bpy

from ...core.task import SceneTask
from ...io.overlays import write_overlay
from ...physics.drop import Physics
from ...procedures.schedule import scene_tasks
from ...recipe.settings import MAX_IMAGES, Recipe
from ...scene.devices import Device
from ...scene.quality import QUALITIES
from ...scene.renderer import Renderer
from ..job import prepare_job
from .frames import make_frame
from .scene_maker import exposure_gain, plan_scene, station_gain


def make_sample(
    recipe: Recipe, procedure: str, turn: int, device: Device, scratch: Path, blend: Path, picture: Path | None
) -> dict[str, Any]:
    """The procedure's scene number `turn`, from 0, with its first view. Returns a name for it and where it looks."""
    job = prepare_job(recipe)
    task = _task(job.inputs.recipe, procedure, turn)
    name = f"{procedure}, scene {task.index}, image {task.image_ids.start}" if task else f"{procedure}, not in the mix"
    if task is None:
        job = prepare_job(replace(recipe, procedures={procedure: 1.0}))
        task = SceneTask(turn, procedure, "train", range(1))
    renderer = Renderer(bpy.context.scene, device, scratch)
    scene = plan_scene(job.inputs, task, physics := Physics())
    steady_gain = station_gain(renderer, job.inputs, physics) if procedure == "station" else None
    renderer.show(scene.plan)
    view = next(scene.views)
    gain = steady_gain * 2**view.exposure_ev if steady_gain and scene.plan.steady else exposure_gain(renderer, view)
    if picture:
        linear = renderer.picture(view.shot, QUALITIES[recipe.render.quality])()
        frame = make_frame(scene.geometry.context.recipe, task, scene.plan, view, linear, gain)
        write_overlay(picture, frame, job.inputs.library.class_names)
    renderer.save(blend, view.shot, gain)
    return {"name": name, "distance_m": view.shot.focus_m, "notes": job.notes}


def _task(recipe: Recipe, procedure: str, turn: int) -> SceneTask | None:
    if procedure not in recipe.mix:
        return None
    tasks = scene_tasks(recipe.mix, recipe.split, MAX_IMAGES, recipe.views_per_scene)
    return next(islice((task for task in tasks if task.procedure == procedure), turn, None), None)
