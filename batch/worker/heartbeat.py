"""Signs of life from a long render or simulation, so that a slow worker is not taken for one that hangs."""

import threading
import time
from typing import Any

import bpy

from ...process.parent import Parent

_EVERY_S = 1


def report_signs_of_life(parent: Parent) -> None:
    """Each handler fires once and is then put back, for Cycles waits for Python's lock while any is in place."""
    handlers: Any = bpy.app.handlers
    hooks = handlers.render_stats, handlers.frame_change_post

    def beat(*_: object) -> None:
        for hook in hooks:
            if beat in hook:
                hook.remove(beat)
        parent.report("alive")

    def put_back() -> None:
        while True:
            time.sleep(_EVERY_S)
            for hook in hooks:
                if beat not in hook:
                    hook.append(beat)

    threading.Thread(target=put_back, daemon=True).start()
