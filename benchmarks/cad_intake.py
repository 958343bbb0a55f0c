"""Time the import of the shredder and of generated assemblies.

Linux only, for it reads /proc. Run it on an idle machine.
"""

import argparse
import os
import runpy
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PARTS_PER_MODULE = 50


def write_assembly(path: Path, instances: int, instanced: bool) -> None:
    """Racks of plates with bolts and nuts. If not instanced, each use is a separate product."""
    cad = runpy.run_path(str(ROOT / "examples/demo/make_assembly.py"))
    document, at, z = cad["Document"](), cad["at"], cad["Z"]
    makers = {
        "plate": cad["geometric_plate"],
        "bolt": lambda: cad["solid"](cad["hexagon"](13, 5.5), add=[cad["cylinder"]((0, 0, -30), z, 8, 30)]),
        "nut": lambda: cad["solid"](cad["hexagon"](13, 6.5), cut=[cad["cylinder"]((0, 0, 0), z, 8, 7)]),
    }
    labels: dict[str, object] = {}

    def part(name: str) -> object:
        if name not in labels or not instanced:
            labels[name] = document.part(name + (" copy" if name in labels else ""), makers[name]())
        return labels[name]

    def module() -> object:
        pairs = [
            (part(n), at(i % 8 * 30 - 120, i // 8 * 50 - 80, h))
            for i in range(24)
            for n, h in (("bolt", 6), ("nut", -7))
        ]
        return document.assembly("module", [(part("plate"), at(0, 0, 0)), (part("nut"), at(0, 0, 6)), *pairs])

    count = instances // PARTS_PER_MODULE
    document.assembly("rack", [(module(), at(i % 5 * 300, i // 5 % 5 * 200, i // 25 * 150)) for i in range(count)])
    document.write(path)


def resident_mib(pid: int) -> float:
    """Of a process and all below it."""
    with suppress(OSError):
        mib = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        return mib + sum(resident_mib(int(child)) for path in lists for child in path.read_text().split())
    return 0


def measure(*arguments: object) -> tuple[float, float]:
    """Seconds and peak MiB of one command."""
    start, peak = time.perf_counter(), 0.0
    command = [sys.executable, "-P", "-m", "partsynth", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, resident_mib(process.pid))
            time.sleep(0.02)
    if process.returncode:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, peak


def print_row(name: str, source: Path) -> None:
    with tempfile.TemporaryDirectory() as os.environ["PARTSYNTH_CACHE"]:
        cold, warm = (measure("parts", source, "--json")[0] for _ in range(2))
    print(f"| {name} | {cold:.1f} | {warm:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared")
    shredder = parser.parse_args().shared.resolve() / "data/step/01_00_00-shredder_unit.STEP"
    print("| Assembly | Import, s | From the cache, s |")
    print("|---|---|---|")
    print_row("Shredder, 103 instances", shredder)
    for instances, instanced in ((500, True), (5000, True), (500, False)):
        with tempfile.TemporaryDirectory() as folder:
            write_assembly(step := Path(folder, "rack.step"), instances, instanced)
            name = f"Generated, {instances:,} {'instances of 3 parts' if instanced else 'copies, not instanced'}"
            print_row(name, step)


if __name__ == "__main__":
    main()
