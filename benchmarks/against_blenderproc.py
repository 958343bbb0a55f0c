"""Time PartSynth and BlenderProc side by side on P1 to P4, and print a table.

Both get the same parts, textures, HDRIs, object counts, camera distances, resolution and outputs (HDF5, COCO and
BOP with masks). Run it on an idle machine. docs/performance.md says how to set BlenderProc up.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

PROCEDURES = {"P1": "room_drop", "P2": "room_float", "P3": "hdri_drop", "P4": "hdri_float"}
VIEWS_PER_SCENE = 5
HEADER = """\
| Procedure | BlenderProc, s/image | PartSynth, s/image | Speed-up | With start-up | Targets' cover | MB/image |
|---|---|---|---|---|---|---|"""


def run(command: list[object]) -> tuple[str, float]:
    start = time.perf_counter()
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{command} failed:\n{result.stderr[-2000:]}")
    return result.stdout, time.perf_counter() - start


def target_share(out: Path) -> float:
    shares = []
    for path in out.glob("hdf5/*.hdf5"):
        with h5py.File(path) as file:
            shares.append(np.mean(file["category_id_segmaps"][()] > 0))
    return float(np.mean(shares))


def megabytes(out: Path) -> float:
    """Hard links count once, and the baseline's input textures not at all."""
    files = (path.stat() for path in out.rglob("*") if path.is_file() and "textures" not in path.parts)
    return sum({status.st_ino: status.st_size for status in files}.values()) / 1e6


def compare(paper_name: str, arguments: argparse.Namespace, work: Path) -> str:
    shared, images = arguments.shared.resolve(), arguments.scenes * VIEWS_PER_SCENE
    parts, hdris, theirs, ours = shared / "bench/parts", shared / "data/assets/hdris", work / "peer", work / "ours"
    baseline = [arguments.peer_python, shared / "bench/blenderproc_baseline.py", parts, theirs, "--hdris", hdris]
    output, their_total_s = run([*baseline, "--procedure", paper_name, "--scenes", arguments.scenes])
    report = json.loads(output)
    recipe = {
        "source": str(parts),
        "images": images,
        "views_per_scene": VIEWS_PER_SCENE,
        "procedures": PROCEDURES[paper_name],
        "parts": {"instances_per_class": 2, "distractors": 6},
        "camera": {"fx": 572.4, "distance_m": [0.9, 1.5], "roll_deg": [-180, 180]},
        "assets": {"hdris": str(hdris), "textures": str(theirs / "textures") if paper_name in ("P1", "P2") else None},
        "clutter": {"enabled": False},
        "occlusion": {"enabled": False},
        "render": {"quality": arguments.quality},
        "files": {"report": False},
        "outputs": ["hdf5", "coco", "bop"],
    }
    (work / "recipe.yaml").write_text(json.dumps(recipe))
    _, our_total_s = run([sys.executable, "-P", "-m", "partsynth", "generate", work / "recipe.yaml", "-o", ours])
    timings = json.loads((ours / "dataset.json").read_bytes())["timings"]
    their_s, our_s = (
        report["per_image_without_startup"]["wall_s"],
        (timings["total_s"] - timings["start_up_s"]) / images,
    )
    cells = [
        f"{paper_name} `{PROCEDURES[paper_name]}`",
        f"{their_s:.1f}" + ("" if report["bop_masks"] else " (no BOP masks)"),
        f"{our_s:.2f}",
        f"**{their_s / our_s:.1f}x**",
        f"{their_total_s / our_total_s:.1f}x",
        f"{target_share(theirs):.0%} / {target_share(ours):.0%}",
        f"{megabytes(theirs) / images:.1f} / {megabytes(ours) / images:.1f}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", type=Path, required=True, help="a Python with BlenderProc's requirements")
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    parser.add_argument("--procedures", nargs="+", choices=PROCEDURES, default=list(PROCEDURES))
    parser.add_argument("--scenes", type=int, default=3)
    parser.add_argument("--quality", default="standard")
    arguments = parser.parse_args()
    print(HEADER, flush=True)
    for paper_name in arguments.procedures:
        with tempfile.TemporaryDirectory() as work:
            print(compare(paper_name, arguments, Path(work)), flush=True)


if __name__ == "__main__":
    main()
