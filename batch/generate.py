"""The main job: a recipe in, a dataset out. The command line and the operator both run this."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, Protocol

from ..audit.dataset import open_dataset
from ..core.errors import PartSynthError, importing
from ..core.task import SceneTask
from ..io.shared_files import count_contents, write_shared_files
from ..procedures.catalogue import files_needed
from ..procedures.context import Procedure
from ..recipe.settings import Recipe
from .auditing import make_report
from .disk_space import check_free_space
from .farm import Briefing, Farm, LocalFarm, check_assets
from .job import Job, prepare_job
from .output_folder import Claim, earlier_description, still_to_make, write_description
from .records import image_count, tidy, unfinished
from .shift import Shift, short_dataset_error
from .spread import Spread

_DASK_REMEDY = "It comes with PartSynth's extra `cluster`: in a checkout, run pip install '.[cluster]'."


class Progress(Protocol):
    def note(self, text: str) -> None: ...

    def started(self, job: Job, device: str, images_done: int, images: int) -> None: ...

    def image_done(self, image_id: int) -> None: ...

    def checked(self, images: int, total: int) -> None: ...


def generate(
    recipe: Recipe,
    out: Path,
    progress: Progress,
    spread: Spread,
    own_procedures: Sequence[Procedure] = (),
    latest_picture: Path | None = None,
) -> dict[str, Any]:
    """Makes the shard's scenes that `out` lacks, and returns what dataset.json then says, with any audit."""
    start, out = time.perf_counter(), out.absolute()
    earlier = earlier_description(out) or {}  # refuses a foreign folder before the slow steps
    with ExitStack() as stack:
        farm = stack.enter_context(closing(_open_farm(recipe.render.device, spread)))
        job = prepare_job(recipe, own_procedures)
        recipe, missing = job.inputs.recipe, still_to_make(out, job.tasks)
        for note in (*job.notes, *check_free_space(out, recipe, image_count(missing))):
            progress.note(note)
        missing = spread.shard.share_of(missing)
        if spread.scheduler:
            progress.note(f"Waiting for a worker of the cluster at {spread.scheduler}.")
        machine = farm.brief(Briefing.of(job.inputs, len(missing), out, latest_picture))
        check_assets(farm, files_needed(job.inputs, missing))

        claim = stack.enter_context(closing(Claim(out, job, spread.shard, progress.note)))
        claim.begin(machine["blender"], machine["device"])
        share, shift = spread.shard.share_of(job.tasks), Shift(out, recipe)
        missing, images = unfinished(out, share), image_count(share)
        progress.started(job, machine["summary"], images - image_count(missing), images)
        shift.seconds["start_up_s"] = time.perf_counter() - start
        try:
            with closing(farm):  # before the folder is let go, and so that the audit has the memory
                failed_before = {failure["scene"] for failure in earlier.get("failed_scenes", ())}
                shift.render(farm, missing, failed_before, progress.image_done)
        except BaseException:
            with suppress(PartSynthError, OSError), claim.ending() as description:
                _add_account(out, description, shift, job.tasks, start)
            raise
        with claim.ending() as description:
            missing = _add_account(out, description, shift, job.tasks, start)
            failures = description.get("failed_scenes", [])
            is_last = len(missing) == len(failures) and not claim.others_are_running()
            if is_last:
                put_together(out, job, description)
            if failures and (is_last or shift.failures):
                raise short_dataset_error(out, failures, image_count(missing))
            if lost := spread.shard.share_of(missing):
                raise PartSynthError(f"Scene {lost[0].index} was made, but is not in {out}. Do all workers share it?")
            if is_last and recipe.files.report:
                (verdict,) = make_report([open_dataset(out)], out / "report", progress.checked)
                return description | {"audit": verdict.as_data()}
    return description


def _open_farm(device: str, spread: Spread) -> Farm:
    if not spread.scheduler:
        return LocalFarm(device, spread)
    with importing("Dask", _DASK_REMEDY):
        from .cluster import DaskFarm
    return DaskFarm(device, spread)


def _add_account(
    out: Path, description: dict[str, Any], shift: Shift, tasks: Iterable[SceneTask], start: float
) -> list[SceneTask]:
    """Adds this run's times and failures to those of the others, and returns the scenes that are still missing."""
    seconds = Counter(description["timings"])
    seconds.update({**shift.seconds, "total_s": time.perf_counter() - start})
    description["timings"] = {stage: round(value, 2) for stage, value in seconds.items()}
    missing = unfinished(out, tasks)
    known = {failure["scene"]: failure for failure in description.pop("failed_scenes", ())} | shift.failures
    if failures := [known[task.index] for task in missing if task.index in known]:
        description["failed_scenes"] = failures
    write_description(out, description)
    return missing


def put_together(out: Path, job: Job, description: dict[str, Any]) -> None:
    """Even without its failed scenes, a dataset can be trained on."""
    if tasks := tidy(out, job.tasks):
        write_shared_files(out, job.inputs.recipe, job.inputs.library, tasks)
        counts = count_contents(out, job.inputs.library, tasks)
        description |= {"complete": counts["images"] == job.inputs.recipe.images, "counts": counts}
        write_description(out, description)
