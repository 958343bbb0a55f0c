"""The worker process: pickled orders come in on standard input, and JSON reports go out on standard output.

The orders are a greeting (device, threads, scratch folder), the job's inputs, and then one task at a time.
"""

import json
import os
import pickle
import queue
import shutil
import signal
import sys
import threading
import traceback
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

from ..core.errors import PartSynthError, importing

REPORT_PREFIX = b"partsynth-report "
_BPY_REMEDY = "Rendering needs Python 3.11 (Blender 4.5) or 3.13 (Blender 5.2); install PartSynth with one of those."


def serve() -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Blender's log must not mix with the reports
    lock = threading.Lock()

    def report(**message: Any) -> None:
        with lock:
            channel.write(b"\n" + REPORT_PREFIX + json.dumps(message).encode() + b"\n")
            channel.flush()

    try:
        _work(os.fdopen(0, "rb"), report)
    except PartSynthError as error:
        report(kind="error", message=str(error), exit_status=error.exit_status)
    except OSError as error:
        report(
            kind="error", message=f"Cannot write {error.filename or 'the dataset'}: {error.strerror}.", exit_status=1
        )
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
    finally:
        os._exit(1)  # bpy can crash or hang while Python shuts down


def _work(pipe: BinaryIO, report: Any) -> NoReturn:
    requested_device, threads, scratch = pickle.load(pipe)
    with importing("Blender (bpy)", _BPY_REMEDY):
        import bpy
    from ..scene.devices import activate_device
    from .scene_maker import SceneMaker

    orders: queue.Queue[Any] = queue.Queue()
    threading.Thread(target=_listen, args=(pipe, orders, scratch), daemon=True).start()
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    if threads:
        bpy.context.scene.render.threads_mode, bpy.context.scene.render.threads = "FIXED", threads
    device = activate_device(requested_device)
    report(kind="ready", device=str(device), blender=bpy.app.version_string)
    inputs, out = orders.get()
    maker = SceneMaker(inputs, out, device, scratch)
    while True:
        seconds = maker.make(orders.get(), lambda image_id: report(kind="image", image_id=image_id))
        report(kind="scene", seconds=seconds)


def _listen(pipe: BinaryIO, orders: queue.Queue[Any], scratch: Path) -> NoReturn:
    """The pipe closes when the parent ends, however it ends, and then so does the worker."""
    try:
        while True:
            orders.put(pickle.load(pipe))
    except EOFError:
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)
