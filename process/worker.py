"""A child that answers orders. It starts with the first, and is replaced after it has failed."""

import threading
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from ..core.errors import PartSynthError
from .child import Child


class Worker(AbstractContextManager):
    """It takes the arguments of `Child`. One thread at a time gives it orders; any thread may close it."""

    def __init__(self, task: str, *arguments: object, **options: Any) -> None:
        self._new_child = partial(Child, task, *arguments, **options)
        self._child: Child | None = None
        self._closed, self._changing = False, threading.Lock()

    def start(self) -> Child:
        """The running child, or else a new one."""
        with self._changing:
            if self._closed:
                raise PartSynthError("The run was stopped.")
            if not (self._child and self._child.alive):
                if self._child:
                    self._child.close()
                self._child = self._new_child()
            return self._child

    def ask(self, *arguments: object, **options: Any) -> Any:
        (child := self.start()).send(*arguments)
        return child.answer(**options)

    def close(self) -> None:
        with self._changing:
            self._closed = True
            if self._child:
                self._child.close()

    def __exit__(self, *_: object) -> None:
        self.close()
