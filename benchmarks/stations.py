"""CPU seconds an image for a pile of 50 parts in a tote with dividers, at 640 x 480. Linux and macOS only.

Usage: python stations.py [--images 4] [--parts ring bolt ...] [--mesh FILE]

Each pile is made by two whole runs, of one image and of more. Their difference leaves out the start.
"""

import argparse
import resource
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

from partsynth.io.sources import read_source
from partsynth.recipe.text import dump_yaml

EXAMPLES = Path(__file__).resolve().parents[1] / "examples/stations"


def cpu_s(folder: Path, recipe: dict[str, object], images: int) -> float:
    (path := folder / "recipe.yaml").write_text(dump_yaml(recipe | {"images": images}), encoding="utf-8")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = ["generate", str(path), "-o", tempfile.mkdtemp(dir=folder), "--workers", "1"]
    subprocess.run([sys.executable, "-P", "-m", "partsynth", *command], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=4)
    parser.add_argument("--parts", nargs="*", default=["bolt", "ring", "bracket"], help="of the examples' parts")
    parser.add_argument("--mesh", type=Path, help="a part of your own, which gets a plain tote")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        runpy.run_path(str(EXAMPLES / "make_files.py"))["write_all"](folder := Path(scratch))
        for name in ("parts.step", "tote.step"):  # so that neither run pays for tessellating
            read_source(folder / name)
        station = {"feed": "pile", "random_share": 0}
        tote = station | {"scenery": "tote.step"}
        piles = {name: {"source": "parts.step", "classes": [name], "station": tote} for name in arguments.parts}
        if arguments.mesh:
            piles[arguments.mesh.stem] = {"source": arguments.mesh.resolve(), "station": station}
        common = {"procedures": {"station": 1}, "parts": {"in_bin": 50}, "files": {"report": False}}
        for name, pile in piles.items():
            one, more = (cpu_s(folder, common | pile, images) for images in (1, 1 + arguments.images))
            print(
                f"{name}: {(more - one) / arguments.images:.1f} CPU s an image; the first takes {one:.1f}", flush=True
            )


if __name__ == "__main__":
    main()
