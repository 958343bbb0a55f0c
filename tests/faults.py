"""Breaks runs at random moments, and holds each resumed dataset against an unbroken one. Linux only.

    python tests/faults.py [--kills 30] [--others 3] [--seed 0]

It fills a small file system that it mounts in a private namespace, so it needs `unshare`.
"""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import trimesh
from support import COMMAND, contents, differing, generate, nut, write_parts, write_recipe

from partsynth import cli
from partsynth.io.datasets.scene_records import read_state

IN_MOUNT_NAMESPACE = ["unshare", "--user", "--map-root-user", "--mount"]


def tiny_recipe(folder, **settings):
    """Six scenes, with physics and both kinds of backdrop, that render in a moment."""
    parts = write_parts(folder / "parts", {"nut": nut(20), "block": trimesh.creation.box((30, 20, 10))})
    tiny = {
        "source": parts,
        "images": 12,
        "views_per_scene": 2,
        "procedures": ["room_drop", "hdri_float"],
        "parts": {"instances_per_class": 1, "distractors": 0},
        "clutter": {"enabled": False},
        "camera": {"width": 64, "height": 48},
        "render": {"quality": "draft", "device": "cpu"},
    }
    return write_recipe(folder, **tiny | settings)


def wait_until(condition, within_s=300):
    deadline = time.monotonic() + within_s
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def file_count(folder):
    return sum(len(files) for _, _, files in os.walk(folder))


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def render_workers(process):
    """Those that have written an image, and so have a saver beside them."""
    found = []
    for child in process.children():
        with suppress(psutil.NoSuchProcess):
            found += [child] * bool(child.children())
    return found


@contextmanager
def started(recipe, out, *options):
    command = [*COMMAND, "generate", recipe, "-o", out, *map(str, options)]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen(command, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                process.kill()


class Faults:
    """Each fault leaves a folder on which the same command has ended well, and says what happened."""

    def __init__(self, recipe, unbroken, seed):
        self._recipe, self._files, self._rng = recipe, file_count(unbroken), random.Random(seed)

    def kill(self, out):
        return self._end_the_run(out, lambda process: process.kill())

    def kill_while_workers_hang(self, out):
        def strike(process):
            for worker in render_workers(process):
                worker.suspend()
            process.kill()

        return self._end_the_run(out, strike, while_rendering=True)

    def ctrl_c(self, out):
        return self._end_the_run(out, lambda process: os.killpg(process.pid, signal.SIGINT), while_rendering=True)

    def terminate(self, out):
        return self._end_the_run(out, lambda process: process.terminate(), while_rendering=True)

    def kill_a_worker(self, out):
        return self._lose_a_worker(out, signal.SIGKILL, "--workers", 2)

    def hang_a_worker(self, out):
        return self._lose_a_worker(out, signal.SIGSTOP, "--workers", 1, "--patience", 5)

    def fill_the_disk(self, out):
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", out.parent], check=True)
        with started(self._recipe, out, "--workers", 1) as process:
            moment = self._wait_for_a_moment(process, out, while_rendering=True)
            with suppress(OSError), (out.parent / "ballast").open("wb", buffering=0) as ballast:
                while True:
                    ballast.write(bytes(4096))
            said = process.communicate()[1]
        assert process.returncode == 1 and "No space left" in said and "Traceback" not in said, said
        (out.parent / "ballast").unlink()
        self._resume(out)
        return moment

    def _end_the_run(self, out, strike, while_rendering=False):
        with started(self._recipe, out, "--workers", self._rng.choice([1, 2])) as process:
            moment = self._wait_for_a_moment(process, out, while_rendering)
            family = process.children(recursive=True)
            strike(process)
            said = process.communicate()[1]
        assert process.returncode in (1, -signal.SIGKILL) and "Traceback" not in said, said
        wait_until(lambda: all(map(is_gone, family)), within_s=30)
        self._resume(out)
        return moment

    def _lose_a_worker(self, out, blow, *options):
        with started(self._recipe, out, *options) as process:
            moment = self._wait_for_a_moment(process, out, while_rendering=True)
            victim = self._rng.choice(render_workers(process))
            victim.send_signal(blow)
            said = process.communicate()[1]
        assert process.returncode == 0 and is_gone(victim), said
        return moment

    def _wait_for_a_moment(self, process, out, while_rendering):
        """Counted in files, which a busy machine does not change; the last ones are the report's."""
        files = round(self._files * (self._rng.uniform(0.15, 0.5) if while_rendering else self._rng.random()))
        wait_until(lambda: file_count(out) >= files or process.poll() is not None)
        assert process.poll() is None, process.communicate()[1]
        time.sleep(self._rng.uniform(0, 0.02))
        return f"after {files} of {self._files} files"

    def _resume(self, out):
        finished = {record: record.stat().st_mtime_ns for record in out.glob(".partsynth/scenes/[0-9]*")}
        assert "failed_scenes" not in read_state(out / "dataset.json"), "a run that was stopped passes for usable"
        assert cli.main(["generate", str(self._recipe), "-o", str(out), "--workers=1"]) == 0
        assert all(record.stat().st_mtime_ns == made for record, made in finished.items()), "a scene was made twice"


OTHERS = ("kill_while_workers_hang", "ctrl_c", "terminate", "kill_a_worker", "hang_a_worker", "fill_the_disk")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--others", type=int, default=3, help="times each of the other faults")
    parser.add_argument("--only", nargs="+", choices=OTHERS, default=OTHERS, help="these other faults")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--unbroken", type=Path, help="a dataset of the tiny recipe, to save making one")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not (work := arguments.inside):
        with tempfile.TemporaryDirectory() as folder:
            command = [*IN_MOUNT_NAMESPACE, sys.executable, *sys.argv, "--inside", folder]
            sys.exit(subprocess.call(command, env=os.environ | {"TMPDIR": folder}))
    unbroken = arguments.unbroken or generate(tiny_recipe(work), work / "unbroken")
    faults, expected = Faults(unbroken / "recipe.yaml", unbroken, arguments.seed), contents(unbroken)
    for number, name in enumerate(["kill"] * arguments.kills + [*arguments.only] * arguments.others):
        (out := work / str(number) / "out").parent.mkdir()
        moment = getattr(faults, name)(out)
        assert differing(contents(out), expected) == [], (name, moment, differing(contents(out), expected))
        assert cli.main(["check", str(out)]) == 0
        print(f"{name} {moment}: equal, and passes the check", flush=True)
        shutil.rmtree(out)


if __name__ == "__main__":
    main()
