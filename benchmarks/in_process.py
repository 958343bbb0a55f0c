"""For benchmarks that drive the renderer themselves, and print one JSON object."""

import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import bpy

from partsynth.batch.job import Job, prepare_job
from partsynth.physics.drop import Physics
from partsynth.recipe.text import load_recipe
from partsynth.scene.devices import activate_device
from partsynth.scene.renderer import Renderer


def print_measured(recipe: Path, measure: Callable[[Job, Renderer, Physics, Path], object]) -> NoReturn:
    job = prepare_job(load_recipe(recipe))
    with os.fdopen(os.dup(1), "w") as output, tempfile.TemporaryDirectory() as scratch:
        os.dup2(sys.stderr.fileno(), 1)  # Blender's log
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        renderer = Renderer(bpy.context.scene, activate_device(job.inputs.recipe.render.device), Path(scratch))
        print(json.dumps(measure(job, renderer, Physics(), Path(scratch))), file=output)
    os._exit(0)  # bpy can crash while Python shuts down
