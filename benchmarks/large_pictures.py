"""CPU seconds and memory of `generate` for a station's large pictures. Linux only.

Usage: python large_pictures.py RECIPE WIDTH HEIGHT FEW MANY [key=value ...]

Two runs, of FEW and of MANY images, part the cost of an image from what a worker spends once. All is counted: the
start, the labels, every output and the audit.
"""

import ctypes
import json
import os
import resource
import subprocess
import sys
import tempfile
from contextlib import suppress

PR_SET_CHILD_SUBREAPER = 36


def run(recipe: str, settings: list[str]) -> tuple[float, float]:
    """CPU seconds, and the largest process's peak memory in GiB."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-P", "-m", "partsynth", "generate", recipe, "-o", f"{folder}/out", "--workers=1"]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([*command, *(f"--set={item}" for item in settings)], stdout=sys.stderr, check=True)
        with suppress(ChildProcessError):
            while os.wait():
                pass
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, after.ru_maxrss / 2**20


def main(recipe: str, width: str, height: str, few: str, many: str, *more: str) -> None:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)  # so that a helper that outlives its worker is counted too
    settings = [
        f"camera.width={width}",
        f"camera.height={height}",
        "station.random_share=0",
        "views_per_scene=1",
        *more,
    ]
    (short_s, _), (long_s, memory_gib) = (run(recipe, [*settings, f"images={count}"]) for count in (few, many))
    each_s = (long_s - short_s) / (int(many) - int(few))
    found = {"cpu_s_an_image": each_s, "cpu_s_once": short_s - int(few) * each_s, "peak_gib": memory_gib}
    print(json.dumps({name: round(value, 2) for name, value in found.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
