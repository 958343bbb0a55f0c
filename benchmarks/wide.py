"""Time short jobs of many kinds, on inputs that the defaults were not tuned to, through each interface. Linux only."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import trimesh
from against_blenderproc import HERE, header, row, run
from cad_intake import write_assembly

IMAGES = 5
STARTERS = {
    "command": ["-m", "partsynth", "generate", "recipe.yaml", "-o", "out"],
    "API": ["-c", "from partsynth import api; api.generate('recipe.yaml', 'out')"],
    "operator": [
        "-c",
        "import bpy, os, partsynth; partsynth.register(); "
        "bpy.ops.partsynth.generate(recipe='recipe.yaml', output='out'); os._exit(0)",
    ],
}


def cases(data: Path, work: Path) -> dict[str, dict[str, Any]]:
    (work / "dense").mkdir()
    trimesh.creation.torus(50, 20, 1000, 500).export(work / "dense/ring.ply")
    write_assembly(work / "rack.step", 5000, instanced=True)
    run([sys.executable, HERE.parent / "examples/environment/make_bench.py", work / "bench.blend"])
    tless: dict[str, Any] = {
        "source": str(data / "tless"),
        "parts": {"instances_per_class": 1},
        "procedures": "hdri_float",
    }
    tless |= {"assets": {"photos": str(data / "assets/textures")}, "environment": {"file": str(work / "bench.blend")}}
    shredder = {"source": str(data / "step/01_00_00-shredder_unit.STEP"), "classes": ["*hopper*", "*nut_M5*"]}
    procedures = ("hdri_float", "hdri_drop", "room_float", "room_drop", "bin", "photo", "environment")
    return {
        **{f"T-LESS, 10 instances, `{name}`": tless | {"procedures": name} for name in procedures},
        "... `hdri_float` by the API": tless | {"by": "API"},
        "... by the operator": tless | {"by": "operator"},
        "... 5 instances": tless | {"parts": {"instances_per_class": 1, "classes_per_scene": 5}},
        "... 100 instances": tless | {"parts": {"instances_per_class": 10}},
        "... 100 instances, `hdri_drop`": tless | {"parts": {"instances_per_class": 10}, "procedures": "hdri_drop"},
        "... 1920 x 1080": tless | {"camera": {"width": 1920, "height": 1080}},
        "... distortion, depth camera, keypoints": tless
        | {
            "camera": {"distortion": [-0.2, 0.05, 0, 0]},
            "depth_sensor": {"enabled": True},
            "keypoints": {"enabled": True},
        },
        "A million triangles, `hdri_drop`": {"source": str(work / "dense"), "procedures": "hdri_drop"},
        "Shredder, `assembly`": shredder | {"procedures": "assembly"},
        "Shredder, `bin`": shredder | {"procedures": "bin", "classes": ["*nut_M5*"]},
        "5,000 instances, `assembly`": {
            "source": str(work / "rack.step"),
            "classes": ["plate", "nut"],
            "procedures": "assembly",
        },
    }


def largest_mib(pid: int) -> float:
    """The peak of the one largest process at or below this one, which is a worker."""
    with suppress(OSError, IndexError):
        peak = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
        children = (
            child for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()
        )
        return max([peak, *(largest_mib(int(child)) for child in children)])
    return 0


def measure(recipe: dict[str, Any], work: Path) -> list[str]:
    command = [sys.executable, "-P", *STARTERS[recipe.pop("by", "command")]]
    (work / "recipe.yaml").write_text(json.dumps(recipe | {"images": IMAGES, "files": {"report": False}}))
    start, peak = time.time(), 0.0
    with subprocess.Popen(command, cwd=work, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, largest_mib(process.pid))
            time.sleep(0.2)
    if process.returncode:
        sys.exit(f"{recipe} failed")
    first, *_, last = sorted(path.stat().st_mtime for path in work.glob("out/hdf5/*"))
    return [f"{first - start:.1f}", f"{(last - first) / (IMAGES - 1):.1f}", f"{time.time() - start:.0f}", f"{peak:.0f}"]


def preview_s(source: Path) -> float:
    script = (
        "import bpy, os, sys, time, partsynth; partsynth.register(); settings = bpy.context.scene.partsynth; "
        "settings.source, start = sys.argv[1], time.time(); "
        "bpy.ops.partsynth.build_scene(procedure='hdri_float', preview=True); "
        "print(time.time() - start, flush=True); os._exit(0)"
    )
    return float(run([sys.executable, "-P", "-c", script, source])[0].split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="words of the cases to run")
    parser.add_argument("--shared", type=Path, default=HERE.parents[1] / "shared")
    arguments = parser.parse_args()
    print(header("Job", "First picture, s", "Each further one, s", f"All {IMAGES}, s", "Worker, MiB"))
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PARTSYNTH_CACHE"] = folder
        for name, recipe in cases(arguments.shared.resolve() / "data", Path(folder)).items():
            if any(word in name for word in arguments.only or [name]):
                print(row(name, *measure(dict(recipe), Path(tempfile.mkdtemp(dir=folder)))), flush=True)
        print(f"\nThe sidebar's Preview takes {preview_s(arguments.shared.resolve() / 'data/tless'):.0f} s.")


if __name__ == "__main__":
    main()
