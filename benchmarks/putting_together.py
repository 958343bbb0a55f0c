"""Time the last step of a run, which writes the files that span the dataset, and measure its memory.

Usage: python benchmarks/putting_together.py [--images 10000 100000]. Linux only.

Rendering so many images would take days, so the demo's first scene is rendered at 640 x 480, and its record and the
names of its files are repeated. All images are in one split, which makes the longest lists.
"""

import argparse
import os
import runpy
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from partsynth import api
from partsynth.batch.generate import put_together
from partsynth.batch.job import prepare_job
from partsynth.batch.output.records import unfinished
from partsynth.io.datasets.scene_records import record_path
from partsynth.io.files import read_json, write_json
from partsynth.recipe.settings import Recipe
from partsynth.recipe.text import load_recipe

DEMO = Path(__file__).resolve().parents[1] / "examples/demo"
IMAGE_KEYS = {"images": "id", "annotations": "image_id", "bop_targets": "im_id"}


def render_one_scene(folder: Path) -> Path:
    cad = runpy.run_path(str(DEMO / "make_assembly.py"))
    cad["build"](document := cad["Document"]())
    document.write(folder / "demo.step")
    recipe = {"source": folder / "demo.step", "classes": load_recipe(DEMO / "recipe.yaml").classes, "images": 5}
    cheap = {"procedures": "hdri_float", "split": "train", "render": {"quality": "draft"}, "files": {"report": False}}
    api.generate(recipe | cheap, folder / "real")
    return folder / "real"


def repeat(real: Path, recipe: Recipe, out: Path) -> None:
    tasks = prepare_job(recipe).tasks
    record, empty = read_json(record_path(real, tasks[0])), out.with_name("empty")
    names = [path.relative_to(real) for path in real.rglob("00000*.*") if ".partsynth" not in path.parts]
    for task in tasks:
        first, repeated = task.image_ids.start, dict(record)
        for listing, key in IMAGE_KEYS.items():
            repeated[listing] = [entry | {key: entry[key] + first} for entry in record[listing]]
        write_json(record_path(out, task), repeated)
        empty.unlink(missing_ok=True)
        empty.touch()
        folders = {name.parent: f"{out}/{name.parent}".replace("/000000/", f"/{task.index:06d}/") for name in names}
        for folder in folders.values():
            os.makedirs(folder, exist_ok=True)
        for name in names:
            os.link(empty, f"{folders[name.parent]}/{int(name.name[:6]) + first:06d}{name.name[6:]}")


def peak_memory_mib() -> float:
    """Not from getrusage, which counts the parent's peak too."""
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def measure(recipe: Recipe, out: Path) -> str:
    job, description = prepare_job(recipe), dict[str, Any]()
    start = time.process_time()
    assert not unfinished(out, job.tasks)
    put_together(out, job, description)
    cpu_s, peak_mib = time.process_time() - start, peak_memory_mib()
    images, instances = description["counts"]["images"], sum(description["counts"]["instances"].values())
    coco_mb = (out / "annotations/instances_train.json").stat().st_size / 1e6
    return (
        f"| {images:,} | {instances:,} | {coco_mb:.0f} | {cpu_s:.1f} | {1000 * cpu_s / images:.2f} | {peak_mib:.0f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, nargs="+", default=[10_000, 100_000], help="multiples of 5")
    sizes = parser.parse_args().images
    with tempfile.TemporaryDirectory() as folder:
        real = render_one_scene(Path(folder))
        print(
            "\n| Images | Instances | COCO file, MB | CPU s | CPU ms an image | Peak, MiB |\n|---|---|---|---|---|---|"
        )
        for images in sizes:
            recipe, out = replace(load_recipe(real / "recipe.yaml"), images=images), Path(folder, str(images))
            out.mkdir()
            repeat(real, recipe, out)
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                print(fresh.submit(measure, recipe, out).result(), flush=True)


if __name__ == "__main__":
    main()
