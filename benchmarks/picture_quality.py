"""PSNR of each quality against `reference`, on the same views with the sensor off. Prints one JSON object.

References take minutes each on a CPU, so they are kept in a folder for the next run. Empty it when scenes change.
"""

import argparse
from collections import defaultdict
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from in_process import print_measured

from partsynth.batch.job import Job
from partsynth.batch.worker.scene_maker import exposure_gain, plan_scene
from partsynth.core.geometry.transforms import Array
from partsynth.physics.drop import Physics
from partsynth.recipe.sensor import SensorSettings
from partsynth.scene.quality import QUALITIES, Pass, Quality
from partsynth.scene.renderer import Renderer
from partsynth.sensor.develop import develop, exposed

KEPT = {"reference": QUALITIES["reference"], "50 samples": Quality(Pass(50, "HIGH", "ACCURATE", diffuse_bounces=12))}


def psnr(picture: Array, reference: Array) -> float:
    return float(10 * np.log10(255**2 / np.mean((picture.astype(float) - reference) ** 2)))


def measure(
    job: Job, renderer: Renderer, physics: Physics, _: Path, kept: Path, views: int, qualities: list[str]
) -> dict[str, list[float]]:
    """For each quality, the mean on the frame and on the targets' pixels."""
    scores, rng = defaultdict(list), np.random.default_rng()
    kept.mkdir(parents=True, exist_ok=True)
    for task in job.tasks:
        scene = plan_scene(job.inputs, task, physics)
        renderer.show(scene.plan)
        for view in islice(scene.views, views):
            gain, on_targets, pictures = exposure_gain(renderer, view), view.labels.class_map > 0, {}
            for name, quality in (KEPT | {name: QUALITIES[name] for name in qualities}).items():
                path = kept / f"{task.procedure} {view.image_id} {name}.npy"
                linear = np.load(path) if name in KEPT and path.exists() else renderer.picture(view.shot, quality)()
                if name in KEPT and not path.exists():
                    np.save(path, linear)
                pictures[name] = develop(exposed(linear, gain), SensorSettings(enabled=False), rng, rng)
            reference = pictures.pop("reference")
            for name, picture in pictures.items():
                scores[name].append((psnr(picture, reference), psnr(picture[on_targets], reference[on_targets])))
    return {name: np.mean(pairs, axis=0).tolist() for name, pairs in scores.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", type=Path)
    parser.add_argument("kept", type=Path, help="the folder for the references")
    parser.add_argument("--views", type=int, default=1000, help="judge only so many of each scene's views")
    parser.add_argument("--qualities", nargs="*", default=["draft", "standard", "high"])
    arguments = vars(parser.parse_args())
    print_measured(arguments.pop("recipe"), partial(measure, **arguments))


if __name__ == "__main__":
    main()
