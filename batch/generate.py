"""The main job: a recipe in, a dataset out. The command line and the operator both run this."""

import os
import time
from collections import Counter, deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from ..audit.dataset import open_dataset
from ..core.errors import InputError
from ..core.plan import Assets
from ..core.task import SceneTask
from ..io.dataset import record_path
from ..io.shared_files import count_contents, write_shared_files
from ..procedures.catalogue import files_needed
from ..procedures.context import Procedure
from ..recipe.settings import Recipe
from .auditing import make_report
from .crew import Crew, started_crew
from .job import Job, prepare_job
from .output_folder import claimed, earlier_description, write_description

MAX_WORKERS = 256


class Progress(Protocol):
    def started(self, job: Job, device: str, images_done: int) -> None: ...

    def image_done(self, image_id: int) -> None: ...

    def checked(self, images: int, total: int) -> None: ...


def generate(
    recipe: Recipe,
    out: Path,
    progress: Progress,
    workers: int = 1,
    own_procedures: Sequence[Procedure] = (),
    latest_picture: Path | None = None,
) -> dict[str, Any]:
    """Makes the scenes that `out` lacks, and returns what dataset.json then says, with any audit."""
    if not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"The number of workers must be from 1 to {MAX_WORKERS}.")
    start, out = time.perf_counter(), out.absolute()
    threads = 0 if workers == 1 else -(-(os.cpu_count() or 1) // workers)
    earlier_description(out)  # refuses a foreign folder before the slow steps
    with started_crew(workers, "render_scenes", recipe.render.device, threads) as crew:
        job = prepare_job(recipe, own_procedures)
        ready, *_ = (crew.next_report()[1] for _ in crew.workers)
        _check_assets(crew, files_needed(job.inputs, (t for t in job.tasks if not record_path(out, t).exists())))
        with claimed(out, job, ready["blender"], ready["device"]) as description:
            missing = [task for task in job.tasks if not record_path(out, task).exists()]
            progress.started(job, ready["device"], recipe.images - sum(len(task.image_ids) for task in missing))
            seconds = Counter(description["timings"])
            seconds.update({"start_up_s": time.perf_counter() - start})
            try:
                _render(crew, (job.inputs, out, latest_picture), missing, progress, seconds)
                write_shared_files(out, job.inputs.recipe, job.inputs.library, job.tasks)
                description |= {"complete": True, "counts": count_contents(out, job.inputs.library, job.tasks)}
            finally:
                seconds.update({"total_s": time.perf_counter() - start})
                description["timings"] = {stage: round(value, 2) for stage, value in seconds.items()}
                write_description(out, description)
            for worker in crew.workers:
                worker.stop()  # their memory is free for the audit
            if recipe.files.report:
                (verdict,) = make_report([open_dataset(out)], out / "report", progress.checked)
                return description | {"audit": verdict.as_data()}
    return description


def _check_assets(crew: Crew, assets: Assets) -> None:
    count = len(crew.workers)
    for number, worker in enumerate(crew.workers):
        worker.send(Assets(assets.textures[number::count], assets.hdris[number::count]))
    for _ in crew.workers:
        crew.next_report()


def _render(
    crew: Crew, briefing: tuple[Any, ...], tasks: Sequence[SceneTask], progress: Progress, seconds: Any
) -> None:
    waiting, unfinished = deque(tasks), len(tasks)
    for worker in crew.workers[: len(tasks)]:
        worker.send(briefing)
        briefing = (*briefing[:2], None)  # one worker keeps the latest picture
        worker.send(waiting.popleft())
    while unfinished:
        worker, report = crew.next_report()
        if report["kind"] == "image":
            progress.image_done(report["image_id"])
            continue
        unfinished -= 1
        seconds.update({f"{stage}_s": value for stage, value in report["seconds"].items()})
        if waiting:
            worker.send(waiting.popleft())
