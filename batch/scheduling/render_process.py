"""A worker that renders. Each new process says what it renders with, and is then told about the job."""

from collections.abc import Callable

from ...core.plan import Assets
from ...core.task import SceneTask
from ...process.child import Child, Report
from ...process.parent import BPY
from ...process.worker import Worker

# Assets are to be checked, and a task to be made; None asks what the process renders with.
Order = Assets | SceneTask | None
OnImage = Callable[[int], None]
LEAST_DEFAULT_PATIENCE_S = 900  # a GPU's kernels may have to be compiled first


class RenderProcess(Worker):
    def __init__(self, device: str) -> None:
        super().__init__("batch.worker.tasks:render_scenes", device, in_blender=True, needs=BPY)
        self._ready: Child | None = None
        self.setup: tuple[object, ...] = ()
        self.patience_s: float = LEAST_DEFAULT_PATIENCE_S

    def carry_out(self, order: Order, on_image: OnImage | None = None) -> Report:
        def on_report(report: Report) -> None:
            if report["kind"] == "image" and on_image:
                on_image(report["image_id"])

        if (child := self.start()) is not self._ready:
            self._machine = child.answer(patience_s=max(self.patience_s, LEAST_DEFAULT_PATIENCE_S))
            self._ready, self._is_set_up = child, False
        if order is None:
            return self._machine
        if not self._is_set_up:
            child.send(*self.setup)
            self._is_set_up = True
        child.send(order)
        return child.answer(on_report, patience_s=self.patience_s)
