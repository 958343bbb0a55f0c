"""One run's rendering: it goes on past a scene that fails, and keeps account of time and failures."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...core.errors import InputError, PartSynthError
from ...core.task import SceneTask
from ...recipe.settings import Recipe
from ..output.disk_space import check_still_writable
from .pool import Scheduler, outcomes
from .render_process import OnImage

_MOST_FAILURES_IN_A_ROW = 10
_CAUSES_SHOWN = 3


class RenderRun:
    def __init__(self, out: Path, recipe: Recipe) -> None:
        self._out, self._recipe = out, recipe
        self.seconds: Any = Counter()
        self.failures: dict[int, dict[str, Any]] = {}

    def render(
        self, scheduler: Scheduler, tasks: Sequence[SceneTask], failed_before: Collection[int], on_image: OnImage
    ) -> None:
        """Scenes that failed before come last, so that they never keep a run from the others."""
        announced, in_a_row = set[int](), 0

        def announce(image_id: int) -> None:
            if image_id not in announced:  # a second attempt makes it again
                announced.add(image_id)
                on_image(image_id)

        for task, outcome in outcomes(scheduler, sorted(tasks, key=lambda task: task.index in failed_before), announce):
            if error := outcome.exception():
                check_still_writable(self._out, self._recipe)
                self.failures[task.index], in_a_row = _failure(task, error), in_a_row + 1
                if in_a_row == _MOST_FAILURES_IN_A_ROW:
                    return
            else:
                self.seconds.update({f"{stage}_s": value for stage, value in outcome.result()["seconds"].items()})
                in_a_row = 0
                for image_id in task.image_ids:
                    announce(image_id)
            announced.difference_update(task.image_ids)


def short_dataset_error(
    out: Path, failures: Sequence[Mapping[str, Any]], missing_images: int, usable: bool
) -> PartSynthError:
    by_cause: dict[str, list[str]] = {}
    for failure in failures:
        by_cause.setdefault(failure["cause"], []).append(f"{failure['scene']} ({failure['procedure']})")
    causes = [
        f"Scene {scenes[0]}{f' and {len(scenes) - 1} more' * (len(scenes) > 1)} failed: {cause}"
        for cause, scenes in list(by_cause.items())[:_CAUSES_SHOWN]
    ]
    summary = (
        f"The dataset is short by {missing_images} of its images. {out / 'dataset.json'} lists the failed scenes, "
        "and the same command tries them again." + " The other scenes can be trained on." * usable
    )
    kind = InputError if all(failure["bad_input"] for failure in failures) else PartSynthError
    return kind("\n".join([*causes, summary]))


def _failure(task: SceneTask, error: BaseException) -> dict[str, Any]:
    return {
        "scene": task.index,
        "procedure": task.procedure,
        "cause": str(error) if isinstance(error, PartSynthError) else f"{type(error).__name__}: {error}",
        "bad_input": isinstance(error, InputError),
    }
