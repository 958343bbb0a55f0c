"""Work that goes on in a child process while the caller looks in now and then."""

import queue
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from ..core.errors import PartSynthError
from ..process.child import Child, Report, Reports, raise_if_error


class Background:
    """`folder` is for the files that the child hands back; it lasts until `close`."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="partsynth-", ignore_cleanup_errors=True)
        self._reports: Reports = queue.Queue()
        self._child: Child | None = None
        self._started_at, self._done_at_start = 0.0, 0
        self._last_image_at = 0.0
        self.folder = Path(self._folder.name)
        self.done = self.total = self.checked = 0
        self.device = ""
        self.notes: Sequence[str] = ()
        self.result: Report | None = None
        self.error: PartSynthError | None = None

    @property
    def running(self) -> bool:
        return self._child is not None

    @property
    def seconds_left(self) -> float | None:
        made = self.done - self._done_at_start
        return (self._last_image_at - self._started_at) / made * (self.total - self.done) if made else None

    def start(self, role: str, *arguments: object) -> None:
        self._child = Child(self._reports, role, *arguments)

    def update(self) -> None:
        while self.running and not self._reports.empty():
            self._take(self._reports.get()[1])

    def wait(self) -> None:
        """Raises the child's error."""
        while self.running:
            self._take(self._reports.get()[1])
        if self.error:
            raise self.error

    def stop(self) -> None:
        if self._child:
            self._child.stop()
        self._child = None

    def close(self) -> None:
        self.stop()
        self._folder.cleanup()

    def _take(self, report: Report) -> None:
        self.device, self.notes = report.get("device", self.device), report.get("notes", self.notes)
        if report["kind"] == "note":
            self.notes = [*self.notes, report["text"]]
        elif report["kind"] == "started":
            self._started_at, self.total = time.monotonic(), report["total"]
            self.done = self._done_at_start = report["done"]
        elif report["kind"] == "image":
            self.done, self._last_image_at = self.done + 1, time.monotonic()
        elif report["kind"] == "checked":
            self.checked = report["images"]
        else:
            self.stop()
            try:
                raise_if_error(report)
                self.result = report
            except PartSynthError as error:
                self.error = error
