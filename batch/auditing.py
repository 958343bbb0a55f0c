"""Auditing a dataset on several processes, for `check`, for `report`, and at the end of `generate`."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import cycle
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
from ..core.portable.files import scratch_folder
from ..io.captions import Legend
from ..pages.gallery import Gallery
from ..pages.report import report_folder, write_report
from ..process.child import Child
from ..process.parent import H5PY
from ..validation.predicting.review import PredictionFile, read_review
from .scheduling.machine import usable_cores

OnProgress = Callable[[int, int], None]
_IMAGES_PER_ORDER = 10
_ORDERS_AHEAD = 8  # for each process, so that none waits for a slower one
_IMAGES_WORTH_A_PROCESS = 25
_MOST_PROCESSES = 16


def audit(dataset: Dataset, on_progress: OnProgress, page: tuple[Path, Path, Gallery] | None = None) -> Verdict:
    """`page` is where the report will be, the folder for its previews, and its gallery."""
    faults = Faults(dataset.root)
    check_stored_files(dataset, faults)
    with _indexed(dataset, faults) as (inspector, index), ExitStack() as stack:
        if page and page[2].predictions:
            page[2].add_review(read_review(page[2].predictions, dataset, index, inspector.class_names), index)
        total = len(index)
        count = min(usable_cores(), _MOST_PROCESSES, 1 + total // _IMAGES_WORTH_A_PROCESS)
        children = [stack.enter_context(_started("inspect_images", dataset)) for _ in range(count)]
        check_layout(dataset, index, inspector.categories, faults)  # while the processes start
        verdict = Verdict(dataset, inspector.class_names, faults)
        if page:
            inspector = replace(inspector, report=page[0], preview_folder=page[1])
        for entries, counts, kept in _inspected(children, inspector, total):
            faults.merge(counts, kept)
            for entry in entries:
                verdict.add(entry)
                if page:
                    page[2].add(entry)
            on_progress(verdict.statistics.images, total)
    verdict.finish()
    return verdict


def make_report(
    datasets: Sequence[Dataset], folder: Path, on_progress: OnProgress, predictions: PredictionFile | None = None
) -> list[Verdict]:
    """The `predictions` are for the last dataset, which goes first so that a wrong file is refused at once."""
    folder = folder.resolve()
    with report_folder(folder) as new:
        galleries = [Gallery(new, number) for number in range(len(datasets))]
        galleries[-1].predictions = predictions
        verdicts = [
            audit(dataset, on_progress, (folder, new / f"previews_{number}", galleries[number]))
            for number, dataset in reversed(list(enumerate(datasets)))
        ][::-1]
        write_report(new, list(zip(verdicts, galleries, strict=True)))
    return verdicts


def draw_overlays(dataset: Dataset, selection: Selection, folder: Path, predictions: PredictionFile | None) -> int:
    with _indexed(dataset, Faults(dataset.root)) as (inspector, index):
        review = read_review(predictions, dataset, index, inspector.class_names) if predictions else None
        legend = Legend((review.classes if review else inspector.class_names).values())
        arguments = inspector, selection, folder.absolute(), legend, review and review.marks
        with _started("draw_overlays", dataset, *arguments) as child:
            return child.answer()


def _started(task: str, dataset: Dataset, *arguments: object) -> closing[Child]:
    return closing(Child(f"batch.worker.tasks:{task}", *arguments, needs=H5PY if "hdf5" in dataset.formats else None))


@contextmanager
def _indexed(dataset: Dataset, faults: Faults) -> Iterator[tuple[Inspector, Index]]:
    with scratch_folder() as scratch:
        index, categories = build_index(dataset, path := scratch / "index.sqlite", faults)
        with closing(index.database):
            yield Inspector(dataset, path, categories, class_names(dataset, categories)), index


def _inspected(children: Sequence[Child], inspector: Inspector, total: int) -> Iterator[Any]:
    """The children take turns, so their answers come in the images' order."""
    for child in children:
        child.send(inspector)
    asked: deque[Child] = deque()

    def next_answer() -> Any:
        for child in children:
            child.receive()
        return asked.popleft().answer()

    for child, start in zip(cycle(children), range(0, total, _IMAGES_PER_ORDER)):
        child.send(range(start, start + _IMAGES_PER_ORDER))
        asked.append(child)
        if len(asked) == _ORDERS_AHEAD * len(children):
            yield next_answer()
    while asked:
        yield next_answer()
