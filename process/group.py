"""The processes that share one piece of work."""

import queue
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from .child import Child, Report, Reports, next_from, raise_if_error


class Crew:
    def __init__(self, workers: Sequence[Child], reports: Reports) -> None:
        self.workers, self._reports = workers, reports

    def next_report(self) -> tuple[Child, Report]:
        """Raises a worker's error here."""
        worker, report = next_from(self._reports)
        raise_if_error(report)
        return worker, report


@contextmanager
def started_crew(count: int, role: str, *arguments: object, plain: bool = False) -> Iterator[Crew]:
    reports: Reports = queue.Queue()
    with ExitStack() as stack:
        workers = []
        for _ in range(count):
            workers.append(Child(reports, role, *arguments, plain=plain))
            stack.callback(workers[-1].stop)
        yield Crew(workers, reports)
