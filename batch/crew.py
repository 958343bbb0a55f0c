"""The processes that render one job."""

import os
import queue
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from .child import Child, Report, Reports, raise_if_error


class Crew:
    def __init__(self, workers: Sequence[Child], reports: Reports) -> None:
        self.workers, self._reports = workers, reports

    def next_report(self) -> tuple[Child, Report]:
        """Raises a worker's error here."""
        while True:
            with suppress(queue.Empty):
                worker, report = self._reports.get(timeout=0.5)  # on Windows, Ctrl-C cannot end an endless wait
                break
        raise_if_error(report)
        return worker, report


@contextmanager
def started_crew(count: int, device: str) -> Iterator[Crew]:
    """Each worker starts Blender at once, and reports when it is ready."""
    reports: Reports = queue.Queue()
    threads = 0 if count == 1 else -(-(os.cpu_count() or 1) // count)
    with ExitStack() as stack:
        workers = []
        for _ in range(count):
            workers.append(Child(reports, "render_scenes", device, threads))
            stack.callback(workers[-1].stop)
        yield Crew(workers, reports)
