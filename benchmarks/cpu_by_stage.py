"""CPU seconds an image in each stage, with nothing overlapping. Usage: python cpu_by_stage.py RECIPE. Linux only."""

import os
import sys
import time
from pathlib import Path

from in_process import print_measured

from partsynth.batch.job import Job
from partsynth.batch.worker.frames import make_frame
from partsynth.batch.worker.scene_maker import exposure_gain, plan_scene
from partsynth.batch.worker.stopwatch import Stopwatch
from partsynth.io.datasets.scene_writer import SceneWriter
from partsynth.physics.drop import Physics
from partsynth.scene.quality import QUALITIES
from partsynth.scene.renderer import Renderer


def cpu_s() -> float:
    """With the child that saves HDF5 files."""
    children = (pid for path in Path("/proc/self/task").glob("*/children") for pid in path.read_text().split())
    ticks = sum(
        int(n) for pid in children for n in Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    )
    return time.process_time() + ticks / os.sysconf("SC_CLK_TCK")


def measure(job: Job, renderer: Renderer, physics: Physics, scratch: Path) -> dict[str, float]:
    recipe, clock = job.inputs.recipe, Stopwatch(cpu_s)
    for task in job.tasks:
        with clock.stage("layout"):
            scene = plan_scene(job.inputs, task, physics)
            renderer.show(scene.plan)
        writer = SceneWriter(scratch, recipe, job.inputs.library, task)
        for _ in task.image_ids:
            with clock.stage("labels"):
                view = next(scene.views)
            with clock.stage("cycles"):
                gain = exposure_gain(renderer, view)
                join = renderer.picture(view.shot, QUALITIES[recipe.render.quality])
            with clock.stage("sensor"):
                frame = make_frame(recipe, task, scene.plan, view, join(), gain)
            with clock.stage("files"):
                writer.add(frame)
    return {name: seconds / recipe.images for name, seconds in clock.seconds.items()}


if __name__ == "__main__":
    print_measured(Path(sys.argv[1]), measure)
