"""What a job tells a terminal: what it is about to do, a progress bar, and a summary."""

import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..core.parts import Library
from ..core.progress import ImageProgress, duration_text
from ..core.source import size_text
from ..procedures.context import Procedure
from ..recipe.settings import Recipe
from .generate import generate, raise_if_faulty
from .job import Job
from .scheduling.parallelism import Parallelism

_FAULTS_OF_A_KIND = 10


def generate_with_console(
    recipe: Recipe,
    out: Path,
    parallelism: Parallelism,
    custom_procedures: Sequence[Procedure] = (),
    stated: Collection[str] = (),
) -> dict[str, Any]:
    start = time.perf_counter()
    with closing(_Console()) as progress:
        description = generate(recipe, out, progress, parallelism, custom_procedures, stated=stated)
    if not description["complete"]:
        print(f"Shard {parallelism.shard.index} is done. The last shard to end puts the dataset together.", flush=True)
        return description
    recipe = progress.recipe or recipe  # as resolved
    print(_summary(out, recipe, description["counts"], progress.made, time.perf_counter() - start), flush=True)
    if verdict := description.get("audit"):
        print(f"Audit: {verdict_text(verdict, brief=True)}\nReport: {out / 'report/index.html'}", flush=True)
    raise_if_faulty(out, description)
    return description


def print_note(text: str) -> None:
    with tqdm.external_write_mode():  # on a line of its own, if a bar is showing
        print(f"Note: {text}", flush=True)


def verdict_text(verdict: Mapping[str, Any], brief: bool = False) -> str:
    total, shown = sum(verdict["fault_counts"].values()), Counter[str]()
    lines = []
    for fault in verdict["faults"]:
        shown[fault["kind"]] += 1
        if shown[fault["kind"]] <= (1 if brief else _FAULTS_OF_A_KIND):
            lines.append(f"FAULT {fault['where']}: {fault['kind']}: {fault['detail']}")
    kinds = ", ".join(f"{kind} {count}" for kind, count in verdict["fault_counts"].items())
    summary = f"{verdict['images']} images, {verdict['instances']} instances, {total} faults"
    summary += f" ({kinds})" * bool(total)
    return "\n".join([summary, *lines] if brief else [*lines, *verdict["unchecked"], summary])


class _Console(ImageProgress):
    made = 0
    recipe: Recipe | None = None

    def note(self, text: str) -> None:
        print_note(text)

    def started(self, job: Job, device: str, images_done: int, images: int) -> None:
        self.recipe = job.inputs.recipe
        lines = [*_class_lines(job.inputs.library), f"Device: {device}"]
        if images_done:
            lines.append(f"Carrying on: {images_done} images are already there.")
        print("\n".join(lines), flush=True)
        self.begin(images_done, images)

    def image_done(self, image_id: int) -> None:
        self.made += 1
        self.advance()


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
        f"  Time:       {duration_text(seconds)}" + (f", {seconds / made:.2f} s an image" if made else ""),
    ]
    if empty := [
        name
        for key, names in (("splits", recipe.split), ("procedures", recipe.mix))
        for name in names
        if name not in counts[key]
    ]:
        lines.append(f"Note: too few scenes to fill {', '.join(empty)}. Raise images, or lower views_per_scene.")
    return "\n".join(lines)
