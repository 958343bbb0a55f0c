"""One Blender process under watch. If it crashes, hangs or fails, the next order starts another."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress

from ...core.errors import PartSynthError
from ...core.plan import Assets
from ...core.task import SceneTask
from ...process.child import Child, Report, Reports, raise_if_error

# Assets are to be checked, and a task to be made; None asks what the process renders with.
Order = Assets | SceneTask | None
OnImage = Callable[[int], None]
LEAST_DEFAULT_PATIENCE_S = 900  # a GPU's kernels may have to be compiled first
_TICK_S = 0.5


class RenderProcess:
    """One thread at a time gives it orders; any thread may close it."""

    def __init__(self, device: str) -> None:
        self._device, self._closed, self._changing = device, False, threading.Lock()
        self._child: Child | None = None
        self._reports: Reports = queue.Queue()
        self._machine: Report | None = None
        self._is_set_up = False
        self.setup: tuple[object, ...] = ()
        self.patience_s: float = LEAST_DEFAULT_PATIENCE_S

    def start(self) -> Child:
        with self._changing:
            if self._closed:
                raise PartSynthError("The run was stopped.")
            if self._child is None:
                self._reports, self._machine, self._is_set_up = queue.Queue(), None, False
                self._child = Child(self._reports, "render_scenes", self._device)
            return self._child

    def carry_out(self, order: Order, on_image: OnImage | None = None) -> Report:
        if self._child and not self._child.alive:
            self._stop()
        try:
            child = self.start()
            self._machine = self._machine or self._answer(max(self.patience_s, LEAST_DEFAULT_PATIENCE_S))
            if order is None:
                return self._machine
            if not self._is_set_up:
                child.send(self.setup)
                self._is_set_up = True
            child.send(order)
            return self._answer(self.patience_s, on_image)
        except BaseException:
            self._stop()
            raise

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _stop(self) -> None:
        with self._changing:
            if self._child:
                self._child.stop()
            self._child = None

    def _answer(self, patience_s: float, on_image: OnImage | None = None) -> Report:
        """Silence is counted in ticks, not by the clock, so a job that was suspended does not seem to have hung."""
        silent_s = 0.0
        while silent_s < patience_s:
            silent_s += _TICK_S
            with suppress(queue.Empty):
                report, silent_s = self._reports.get(timeout=_TICK_S)[1], 0.0
                raise_if_error(report)
                if report["kind"] == "done":
                    return report
                if report["kind"] == "image" and on_image:
                    on_image(report["image_id"])
        message = f"A worker hung: it made no progress for {patience_s:g} s. --patience gives it longer."
        raise PartSynthError(child.with_log(message) if (child := self._child) else message)
