"""Auditing a dataset on several processes, for `check`, for `report`, and at the end of `generate`."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..audit.dataset import Dataset
from ..audit.faults import Faults
from ..audit.index import Index, build_index
from ..audit.inspection import Inspector
from ..audit.layout import check_layout, class_names
from ..audit.sheets import Selection
from ..audit.stored_files import check_stored_files
from ..audit.verdict import Verdict
from ..pages.report import Gallery, report_folder, write_report
from ..process.group import Crew, started_crew
from .scheduling.machine import usable_cores

OnProgress = Callable[[int, int], None]
_IMAGES_PER_ORDER = 10
_IMAGES_WORTH_A_PROCESS = 25
_MOST_PROCESSES = 16


def audit(dataset: Dataset, on_progress: OnProgress, page: tuple[Path, Path, Gallery] | None = None) -> Verdict:
    """`page` is where the report will be, the folder for its previews, and its gallery."""
    faults = Faults(dataset.root)
    check_stored_files(dataset, faults)
    with _indexed(dataset, faults) as (inspector, index):
        total = len(index)
        with started_crew(
            min(usable_cores(), _MOST_PROCESSES, 1 + total // _IMAGES_WORTH_A_PROCESS),
            "inspect_images",
            plain=True,
        ) as crew:
            check_layout(dataset, index, inspector.categories, faults)  # while the processes start
            verdict = Verdict(dataset, inspector.class_names, faults)
            if page:
                inspector = replace(inspector, report=page[0], preview_folder=page[1])
            for report in _in_order(crew, inspector, total):
                faults.merge(report["counts"], report["faults"])
                for entry in report["entries"]:
                    verdict.add(entry)
                    if page:
                        page[2].add(entry)
                on_progress(verdict.statistics.images, total)
    verdict.finish()
    return verdict


def make_report(datasets: Sequence[Dataset], folder: Path, on_progress: OnProgress) -> list[Verdict]:
    folder = folder.resolve()
    with report_folder(folder) as new:
        galleries = [Gallery(new, number) for number in range(len(datasets))]
        verdicts = [
            audit(dataset, on_progress, (folder, new / f"previews_{number}", galleries[number]))
            for number, dataset in enumerate(datasets)
        ]
        write_report(new, list(zip(verdicts, galleries, strict=True)))
    return verdicts


def draw_overlays(dataset: Dataset, selection: Selection, folder: Path) -> int:
    with (
        _indexed(dataset, Faults(dataset.root)) as (inspector, _),
        started_crew(1, "draw_overlays", inspector, selection, folder.absolute(), plain=True) as crew,
    ):
        return crew.next_report()[1]["count"]


@contextmanager
def _indexed(dataset: Dataset, faults: Faults) -> Iterator[tuple[Inspector, Index]]:
    with tempfile.TemporaryDirectory(prefix="partsynth-", ignore_cleanup_errors=True) as scratch:
        index, categories = build_index(dataset, path := Path(scratch, "index.sqlite"), faults)
        with closing(index.database):
            yield Inspector(dataset, path, categories, class_names(dataset, categories)), index


def _in_order(crew: Crew, inspector: Inspector, total: int) -> Iterator[dict[str, Any]]:
    starts = iter(range(0, total, _IMAGES_PER_ORDER))

    def hand_out(worker: Any) -> None:
        if (start := next(starts, None)) is not None:
            worker.send(range(start, start + _IMAGES_PER_ORDER))

    for worker in crew.workers:
        worker.send(inspector)
        hand_out(worker)
    early: dict[int, dict[str, Any]] = {}
    for wanted in range(0, total, _IMAGES_PER_ORDER):
        while wanted not in early:
            worker, report = crew.next_report()
            early[report["start"]] = report
            hand_out(worker)
        yield early.pop(wanted)
