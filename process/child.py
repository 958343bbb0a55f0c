"""A PartSynth process of our own: starting it, giving it orders, and hearing its reports."""

import json
import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import cloudpickle

from ..core.errors import InputError, PartSynthError
from ..io.scripts import NO_WINDOW, library_folder
from .crash_log import save_log
from .parent import REPORT_PREFIX

Report = dict[str, Any]
Reports = queue.Queue[tuple["Child", Report]]
PACKAGE = __name__.rsplit(".", 2)[0]
_GRACE_S = 2
_LINES_LOGGED, _LINES_SHOWN = 2000, 25


def worker_command(plain: bool) -> list[str]:
    blender = sys.modules["bpy"].app.binary_path if "bpy" in sys.modules else ""
    python = [sys.executable, "-P"]  # -P keeps the current folder, where any name may shadow a library, off the path
    if not blender and PACKAGE == "partsynth":
        return [*python, "-m", PACKAGE, "worker"]
    start = (
        [blender, "-b", "--factory-startup", "--python-exit-code", "1", "--python"] if blender and not plain else python
    )
    script = str(Path(__file__).with_name("bootstrap.py"))
    return [*start, script, "--", "plain" if plain else "bpy", PACKAGE, library_folder("cloudpickle")]


def raise_if_error(report: Report) -> None:
    if report["kind"] == "error":
        raise (InputError if report["exit_status"] == InputError.exit_status else PartSynthError)(report["message"])


def next_from[Item](items: queue.Queue[Item]) -> Item:
    while True:
        with suppress(queue.Empty):
            return items.get(timeout=0.5)  # on Windows, Ctrl-C cannot end an endless wait


class Child:
    """`role` names a function of batch/roles.py, and `arguments` are passed to it. A plain child has no bpy.

    It ends with this process, and on Linux also with the thread that started it.
    """

    def __init__(self, reports: Reports, role: str, *arguments: object, plain: bool = False) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="partsynth-", ignore_cleanup_errors=True)
        environment = {name: value for name, value in os.environ.items() if not name.startswith("BLENDER_USER_")}
        environment |= dict.fromkeys(["BLENDER_USER_RESOURCES", "TMPDIR"], self._scratch.name)
        environment["OPENBLAS_NUM_THREADS"] = "1"  # its pool would only compete with Cycles'
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            worker_command(plain), stdin=pipe, stdout=pipe, stderr=pipe, env=environment, creationflags=NO_WINDOW
        )
        self._role, self._stopped = role, False
        self._log: deque[bytes] = deque(maxlen=_LINES_LOGGED)
        self._log_reader = threading.Thread(target=self._log.extend, args=(self._process.stderr,), daemon=True)
        self._report_reader = threading.Thread(target=self._relay, args=(self._process.stdout, reports), daemon=True)
        self._log_reader.start()
        self._report_reader.start()
        self._sender = ThreadPoolExecutor(1)  # a child that hangs must not block its parent on a full pipe
        self._sender.submit(self._write, (role, Path(self._scratch.name)))
        self.send(arguments)

    @property
    def alive(self) -> bool:
        return self._process.returncode is None

    def send(self, order: object) -> None:
        """With cloudpickle, which also carries the procedures that users write in a script or a notebook."""
        packed = cloudpickle.dumps(order)
        with suppress(RuntimeError):  # another thread has stopped it, as its reports will say
            self._sender.submit(self._write, packed)

    def _write(self, message: object) -> None:
        assert self._process.stdin
        with suppress(OSError):  # a child that has died says why through its reports
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()

    def with_log(self, message: str) -> str:
        """The message, with the process's last words and the name of a log that has them all."""
        lines = [line.decode(errors="replace") for line in self._log.copy()]
        traces = [
            path.read_text(errors="replace") for path in Path(self._scratch.name).glob("*.crash.txt")
        ]  # Blender's
        last = "".join(lines[-_LINES_SHOWN:]).strip()
        saved = save_log(f"{self._role}: {message}", "".join([*lines, *traces]))
        return message + f" Its last output:\n{last}" * bool(last) + f"\n{saved}"

    def stop(self) -> None:
        self._stopped = True
        self._process.kill()
        self._report_reader.join()
        self._sender.shutdown()
        with suppress(OSError), self._process:
            pass
        self._scratch.cleanup()

    def _relay(self, output: IO[bytes], reports: Reports) -> None:
        explained = False
        for line in output:
            if line.startswith(REPORT_PREFIX) and line.endswith(b"\n"):
                report = json.loads(line.removeprefix(REPORT_PREFIX))
                explained = report["kind"] == "error" or (report["kind"] == "done" and self._role != "render_scenes")
                reports.put((self, report))
        status = self._process.wait()
        self._log_reader.join(_GRACE_S)
        cause = "was killed, perhaps for lack of memory" if status == -9 else f"stopped with status {status}"
        message = f"A PartSynth process {cause}."
        message = message if self._stopped or explained else self.with_log(message)
        reports.put((self, {"kind": "error", "message": message, "exit_status": 1}))
