"""A child process: starting it, sending it orders, hearing its reports, and stopping it."""

import json
import math
import pickle
import queue
import tempfile
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import cloudpickle

from ..core.errors import InputError, PartSynthError
from .crash_log import save_log
from .launch import start_python
from .parent import REPORT_PREFIX, Library

Report = dict[str, Any]
_TICK_S, _GRACE_S = 0.5, 2
_LINES_LOGGED, _LINES_SHOWN = 2000, 25


class CrashError(PartSynthError):
    """A child ended by itself, without an answer. `exception` is the last line of its traceback, if it left one."""

    exception = ""


def next_from[Item](items: queue.Queue[Item], patience_s: float = math.inf) -> Item:
    """Waits in ticks: on Windows, Ctrl-C cannot end a long wait, and a suspended job must not seem to have hung."""
    while patience_s > 0:
        with suppress(queue.Empty):
            return items.get(timeout=_TICK_S)
        patience_s -= _TICK_S
    raise queue.Empty


class Child:
    """Runs `task(parent, *arguments)`, named as in "io.cad.occ_files:read_files". It ends with this process.

    `in_blender` is for tasks that use bpy. If the library that it `needs` does not load, its error gives the remedy.
    """

    def __init__(self, task: str, *arguments: object, in_blender: bool = False, needs: Library | None = None) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="partsynth-", ignore_cleanup_errors=True)
        self.scratch = Path(self._scratch.name)
        self._task, self._stopped, self._stopping = task, False, threading.Lock()
        # A child that hangs must not block the caller on a full pipe. The same thread starts it, for on Linux it
        # ends with the thread that did.
        self._sender = ThreadPoolExecutor(1)
        self._process = self._sender.submit(start_python, self.scratch, in_blender, needs).result()
        self._log: deque[bytes] = deque(maxlen=_LINES_LOGGED)
        self._reports: queue.Queue[Report] = queue.Queue()
        self._log_reader = threading.Thread(target=self._log.extend, args=(self._process.stderr,), daemon=True)
        self._report_reader = threading.Thread(target=self._read_reports, args=(self._process.stdout,), daemon=True)
        self._log_reader.start()
        self._report_reader.start()
        self._sender.submit(self._write, (task, self.scratch, needs))
        self.send(*arguments)

    @property
    def alive(self) -> bool:
        return self._process.returncode is None

    @property
    def has_report(self) -> bool:
        return not self._reports.empty()

    def send(self, *arguments: object) -> None:
        """An order. cloudpickle also carries the procedures that users write in a script or a notebook."""
        packed = cloudpickle.dumps(arguments)
        with suppress(RuntimeError):  # another thread has stopped it, as its reports will say
            self._sender.submit(self._write, packed)

    def next_report(self, patience_s: float = math.inf, subject: str = "A PartSynth process") -> Report:
        """Raises the child's error, or one that says what became of `subject`. The child is then stopped."""
        try:
            report = next_from(self._reports, patience_s)
            if report["kind"] == "error":
                raise (InputError if report["bad_input"] else PartSynthError)(report["message"])
            if report["kind"] == "ended":
                raise self._cause_of_end(subject)
        except queue.Empty:
            message = self._with_log(
                f"A worker hung: it made no progress for {patience_s:g} s. --patience gives it longer."
            )
            self.close()
            raise PartSynthError(message) from None
        except BaseException:
            self.close()
            raise
        return report

    def answer(self, on_report: Callable[[Report], None] = lambda _: None, **options: Any) -> Any:
        """What the task returned, or its answer to the oldest open order. `options` are those of `next_report`."""
        while (report := self.next_report(**options))["kind"] != "answer":
            on_report(report)
        return report["value"]

    def close(self) -> None:
        """Any thread may call it, any number of times."""
        with self._stopping:
            self._stopped = True
            self._process.kill()
            self._report_reader.join()
            self._sender.shutdown()
            with suppress(OSError), self._process:
                pass
            self._scratch.cleanup()

    def _write(self, message: object) -> None:
        assert self._process.stdin
        with suppress(OSError):  # a child that has died says why through its reports
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()

    def _read_reports(self, output: IO[bytes]) -> None:
        for line in output:
            if line.startswith(REPORT_PREFIX) and line.endswith(b"\n"):
                self._reports.put(json.loads(line.removeprefix(REPORT_PREFIX)))
        self._process.wait()
        self._log_reader.join(_GRACE_S)
        self._reports.put({"kind": "ended"})

    def _cause_of_end(self, subject: str) -> PartSynthError:
        if self._stopped:
            return PartSynthError(f"{subject} was stopped.")
        if (status := self._process.returncode) == -9:
            return PartSynthError(self._with_log(f"{subject} was killed, perhaps for lack of memory."))
        error = CrashError(self._with_log(f"{subject} stopped with status {status}."))
        if status == 1 and self._log:
            error.exception = self._log[-1].decode(errors="replace").strip()
        return error

    def _with_log(self, message: str) -> str:
        """The message, with the process's last words and the name of a log that has them all."""
        lines = [line.decode(errors="replace") for line in self._log.copy()]
        blender_traces = [path.read_text(errors="replace") for path in self.scratch.glob("*.crash.txt")]
        last = "".join(lines[-_LINES_SHOWN:]).strip()
        saved = save_log(f"{self._task}: {message}", "".join([*lines, *blender_traces]))
        return message + f" Its last output:\n{last}" * bool(last) + f"\n{saved}"
