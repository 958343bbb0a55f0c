"""What a job tells a terminal: what it is about to do, a progress bar, and a summary."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..core.parts import Library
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
    own_procedures: Sequence[Procedure] = (),
    stated: Collection[str] = (),
) -> dict[str, Any]:
    start, progress = time.perf_counter(), _Bar()
    try:
        description = generate(recipe, out, progress, parallelism, own_procedures, stated=stated)
    finally:
        progress.close()
    if not description["complete"]:
        print(f"Shard {parallelism.shard.index} is done. The last shard to end puts the dataset together.", flush=True)
        return description
    print(_summary(out, recipe, description["counts"], progress.made, time.perf_counter() - start), flush=True)
    if verdict := description.get("audit"):
        print(f"Audit: {verdict_text(verdict, brief=True)}\nReport: {out / 'report/index.html'}", flush=True)
    raise_if_faulty(out, description)
    return description


def verdict_text(verdict: Mapping[str, Any], brief: bool = False) -> str:
    total, shown = sum(verdict["fault_counts"].values()), Counter[str]()
    lines = []
    for fault in verdict["faults"]:
        shown[fault["kind"]] += 1
        if shown[fault["kind"]] <= (1 if brief else _FAULTS_OF_A_KIND):
            lines.append(f"FAULT {fault['where']}: {fault['kind']}: {fault['detail']}")
    kinds = ", ".join(f"{kind} {count}" for kind, count in verdict["fault_counts"].items())
    summary = f"{verdict['images']} images, {verdict['instances']} instances, {total} faults" + f" ({kinds})" * bool(
        total
    )
    return "\n".join([summary, *lines] if brief else [*lines, *verdict["unchecked"], summary])


def _progress_bar(what: str, total: int, done: int = 0, **options: Any) -> Any:
    every_s = 0.2 if sys.stderr.isatty() else 10  # a log file needs few lines
    text = f"{{percentage:3.0f}}% |{{bar:30}}| {{n_fmt}}/{{total_fmt}} {what}, {{remaining}} left, {{rate_inv_fmt}}"
    return tqdm(
        total=total, initial=done, unit="image", smoothing=0.02, mininterval=every_s, bar_format=text, **options
    )


@contextmanager
def audit_bar() -> Iterator[Callable[[int, int], None]]:
    progress = _Bar()
    try:
        yield progress.checked
    finally:
        progress.close()


class _Bar:
    def __init__(self) -> None:
        self._bar: Any = None
        self.made = 0

    def note(self, text: str) -> None:
        print(f"Note: {text}", flush=True)

    def started(self, job: Job, device: str, images_done: int, images: int) -> None:
        lines = [*_class_lines(job.inputs.library), f"Device: {device}"]
        if images_done:
            lines.append(f"Carrying on: {images_done} images are already there.")
        print("\n".join(lines), flush=True)
        self._bar = _progress_bar("images", images, images_done)

    def image_done(self, image_id: int) -> None:
        self.made += 1
        self._bar.update()

    def checked(self, images: int, total: int) -> None:
        if self._bar is None or self._bar.leave or images < self._bar.n:
            self.close()
            self._bar = _progress_bar("checked", total, leave=False, delay=2)
        self._bar.update(images - self._bar.n)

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
