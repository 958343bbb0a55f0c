"""Starting worker processes, and talking to them."""

import json
import os
import pickle
import queue
import subprocess
import tempfile
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from ..core.errors import InputError, PartSynthError
from .launch import worker_command
from .worker import REPORT_PREFIX

Report = dict[str, Any]


class Worker:
    def __init__(self, command: Sequence[str], reports: "queue.Queue[tuple[Worker, Report]]") -> None:
        # Numerical libraries' own thread pools would only compete with Cycles'.
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment)
        self._log: deque[bytes] = deque(maxlen=25)
        self._log_reader = threading.Thread(target=self._log.extend, args=(self._process.stderr,), daemon=True)
        self._report_reader = threading.Thread(target=self._relay, args=(self._process.stdout, reports), daemon=True)
        self._log_reader.start()
        self._report_reader.start()

    def send(self, order: object) -> None:
        assert self._process.stdin
        with suppress(OSError):  # a worker that has died says why through its reports
            pickle.dump(order, self._process.stdin)
            self._process.stdin.flush()

    def stop(self) -> None:
        self._process.kill()
        self._report_reader.join()
        with suppress(OSError), self._process:
            pass

    def _relay(self, output: IO[bytes], reports: "queue.Queue[tuple[Worker, Report]]") -> None:
        for line in output:
            if line.startswith(REPORT_PREFIX) and line.endswith(b"\n"):
                reports.put((self, json.loads(line.removeprefix(REPORT_PREFIX))))
        status = self._process.wait()
        self._log_reader.join()
        cause = "was killed, perhaps for lack of memory" if status == -9 else f"stopped with status {status}"
        log = b"".join(self._log).decode(errors="replace")
        message = f"The render process {cause}. Run the same command to carry on. Its last output:\n{log}"
        reports.put((self, {"kind": "error", "message": message, "exit_status": 1}))


class Crew:
    def __init__(self, workers: Sequence[Worker], reports: "queue.Queue[tuple[Worker, Report]]") -> None:
        self.workers, self._reports = workers, reports

    def next_report(self) -> tuple[Worker, Report]:
        """Raises a worker's error here."""
        while True:
            with suppress(queue.Empty):
                worker, report = self._reports.get(timeout=0.5)  # on Windows, Ctrl-C cannot end an endless wait
                break
        if report["kind"] == "error":
            raise (InputError if report["exit_status"] == InputError.exit_status else PartSynthError)(report["message"])
        return worker, report


@contextmanager
def started_crew(count: int, device: str) -> Iterator[Crew]:
    """Each worker starts Blender at once, and reports when it is ready."""
    reports: queue.Queue[tuple[Worker, Report]] = queue.Queue()
    threads = 0 if count == 1 else -(-(os.cpu_count() or 1) // count)
    with ExitStack() as stack:
        workers = []
        for _ in range(count):
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="partsynth-", ignore_cleanup_errors=True))
            workers.append(Worker(worker_command(), reports))
            stack.callback(workers[-1].stop)
            workers[-1].send((device, threads, Path(scratch)))
        yield Crew(workers, reports)
