"""What a job tells a terminal: what it is about to do, a progress bar, and a summary."""

import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..core.parts import Library
from ..core.source import size_text
from ..procedures.context import Procedure
from ..recipe.settings import Recipe
from .generate import generate
from .job import Job


def generate_with_console(
    recipe: Recipe, out: Path, workers: int = 1, own_procedures: Sequence[Procedure] = ()
) -> dict[str, Any]:
    start, progress = time.perf_counter(), _Bar()
    try:
        description = generate(recipe, out, progress, workers, own_procedures)
    finally:
        progress.close()
    print(_summary(out, recipe, description["counts"], progress.made, time.perf_counter() - start), flush=True)
    return description


class _Bar:
    def __init__(self) -> None:
        self._bar: Any = None
        self.made = 0

    def started(self, job: Job, device: str, images_done: int) -> None:
        lines = [*_class_lines(job.inputs.library), *(f"Note: {note}" for note in job.notes), f"Device: {device}"]
        if images_done:
            lines.append(f"Carrying on: {images_done} images are already there.")
        print("\n".join(lines), flush=True)
        self._bar = tqdm(
            total=job.inputs.recipe.images,
            initial=images_done,
            unit="image",
            smoothing=0.02,
            mininterval=0.2 if sys.stderr.isatty() else 10,  # a log file needs few lines
            bar_format="{percentage:3.0f}% |{bar:30}| {n_fmt}/{total_fmt} images, {remaining} left, {rate_inv_fmt}",
        )

    def image_done(self, image_id: int) -> None:
        self.made += 1
        self._bar.update()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _class_lines(library: Library) -> list[str]:
    lines = []
    for number, name in library.class_names.items():
        shapes = library.shapes_of(number)
        sizes = [size_text(2 * part.mesh.bounds_m[1]) for part in shapes[:3]]
        more = f" and {len(shapes) - 3} more shapes" if len(shapes) > 3 else ""
        lines.append(f"Class {number}: {name} ({', '.join(sizes)}{more})")
    return [*lines, f"Passive parts: {len(library.passive)}"]


def _summary(out: Path, recipe: Recipe, counts: Mapping[str, Any], made: int, seconds: float) -> str:
    def listed(key: str) -> str:
        return ", ".join(f"{name} {count}" for name, count in counts[key].items())

    lines = [
        f"Done: {counts['images']} images of {counts['scenes']} scenes in {out}",
        f"  Splits:     {listed('splits')}",
        f"  Procedures: {listed('procedures')}",
        f"  Instances:  {listed('instances')}",
        f"  Formats:    {', '.join(recipe.outputs)}",
        f"  Time:       {tqdm.format_interval(seconds)}" + (f", {seconds / made:.2f} s an image" if made else ""),
    ]
    if empty := [
        name
        for key, names in (("splits", recipe.split), ("procedures", recipe.procedures or ()))
        for name in names
        if name not in counts[key]
    ]:
        lines.append(f"Note: too few scenes to fill {', '.join(empty)}. Raise images, or lower views_per_scene.")
    return "\n".join(lines)
