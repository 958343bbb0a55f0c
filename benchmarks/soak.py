"""Render for long in one worker, and see whether its memory, open files or time an image creep.

Usage: python benchmarks/soak.py [--scenes 1000]. Every other scene has physics, and textures and HDRIs keep changing.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import psutil
from PIL import Image

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from faults import render_workers, started, tiny_recipe

VIEWS = 5
PARTS = 10  # of the run; the first is its warm-up
ASSETS = 40  # of each kind, which is more than any cache holds
MOST_GROWTH = 0.1


class Sample(NamedTuple):
    scenes: int
    pid: int
    memory_mib: float
    open_files: int
    cpu_s: float
    clock_s: float


def write_assets(folder: Path) -> dict[str, Path]:
    rng, folders = np.random.default_rng(0), {kind: folder / kind for kind in ("textures", "hdris")}
    for path in folders.values():
        path.mkdir()
    for number in range(ASSETS):
        side = int(rng.choice([64, 128, 256]))
        pixels = np.array(Image.fromarray(rng.integers(40, 255, (8, 16, 3), np.uint8)).resize((2 * side, side)))
        Image.fromarray(pixels[:, :side]).save(folders["textures"] / f"made{number}_Color.jpg")
        head = f"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y {side} +X {2 * side}\n".encode()
        exponents = np.full((side, 2 * side, 1), 128, np.uint8)
        (folders["hdris"] / f"made{number}.hdr").write_bytes(head + np.dstack([pixels, exponents]).tobytes())
    return folders


def sample(worker: psutil.Process, scenes: int) -> Sample:
    """With the process that saves its HDF5 files."""
    family = [worker, *worker.children()]
    memory_mib = sum(process.memory_info().rss for process in family) / 2**20
    cpu_s = sum(sum(process.cpu_times()[:2]) for process in family)
    return Sample(scenes, worker.pid, memory_mib, sum(process.num_fds() for process in family), cpu_s, time.monotonic())


def watch(recipe: Path, out: Path) -> list[Sample]:
    samples: list[Sample] = []
    with started(recipe, out, "--workers", 1) as process:
        while process.poll() is None:
            time.sleep(0.25)
            scenes = len(list(out.glob(".partsynth/scenes/[0-9]*")))
            try:
                samples += [sample(worker, scenes) for worker in render_workers(process)]
            except psutil.NoSuchProcess:
                continue
        if process.returncode:
            sys.exit(process.stderr.read())
    return samples


def print_figures(samples: Sequence[Sample], scenes: int) -> bool:
    print("| Scenes | Memory, MiB | Open files | CPU s an image | Wall s an image |\n|---|---|---|---|---|")
    rows = []
    for part in range(PARTS):
        period = [one for one in samples if one.scenes * PARTS // scenes == part]
        first, last = period[0], period[-1]
        images = (last.scenes - first.scenes) * VIEWS
        row = median(one.memory_mib for one in period), median(one.open_files for one in period)
        rows.append((*row, (last.cpu_s - first.cpu_s) / images, (last.clock_s - first.clock_s) / images))
        print("| to {} | {:.0f} | {:.0f} | {:.3f} | {:.3f} |".format(scenes * (part + 1) // PARTS, *rows[-1]))
    memory, files, cpu_s, _ = np.array(rows[1:]).T
    growth, slowing = memory.max() / memory[0] - 1, cpu_s[-3:].mean() / cpu_s[:3].mean() - 1
    workers = len({one.pid for one in samples})
    print(
        f"\nAfter the warm-up: memory {growth:+.1%} at most, open files {files[-1] - files[0]:+.0f}, "
        f"CPU time an image {slowing:+.1%} from the first third to the last. Worker processes used: {workers}."
    )
    return bool(growth < MOST_GROWTH and files[-1] <= files[0] + 1 and slowing < MOST_GROWTH and workers == 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=1000)
    scenes = parser.parse_args().scenes
    with tempfile.TemporaryDirectory() as name:
        settings = {"images": scenes * VIEWS, "views_per_scene": VIEWS, "files": {"report": False}}
        folder, with_clutter = Path(name), {"clutter": {"enabled": True}}
        recipe = tiny_recipe(folder, assets=write_assets(folder), **settings, **with_clutter)
        sys.exit(0 if print_figures(watch(recipe, folder / "out"), scenes) else "The worker creeps, or was replaced.")


if __name__ == "__main__":
    main()
