"""Time PartSynth and BlenderProc side by side on P1 to P4, judge PartSynth's pictures, and print two tables.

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
from typing import Any

import h5py
import numpy as np

HERE = Path(__file__).resolve().parent
PROCEDURES = {"P1": "room_drop", "P2": "room_float", "P3": "hdri_drop", "P4": "hdri_float"}
QUALITIES = ("draft", "standard", "high")
STAGES = ("layout", "labels", "sensor", "files")
VIEWS_PER_SCENE = 5
BARE = {group: {"enabled": False} for group in ("clutter", "occlusion")}
SPEED = (
    "Procedure",
    "Made by",
    "s/image",
    "Speed-up",
    "With start-up",
    "dB, frame",
    "dB, targets",
    "Targets' cover",
    "MB/image",
)


def run(command: list[object]) -> tuple[str, float]:
    start = time.perf_counter()
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{command} failed:\n{result.stderr[-2000:]}")
    return result.stdout, time.perf_counter() - start


def generate(recipe: dict[str, Any], out: Path, *options: object) -> tuple[float, float]:
    """Seconds without start-up, and with it. The recipe is kept beside the dataset."""
    out.with_suffix(".yaml").write_text(json.dumps(recipe))
    _, total_s = run(
        [sys.executable, "-P", "-m", "partsynth", "generate", out.with_suffix(".yaml"), "-o", out, *options]
    )
    timings = json.loads((out / "dataset.json").read_bytes())["timings"]
    return timings["total_s"] - timings["start_up_s"], total_s


def bench_recipe(shared: Path, procedure: str, scenes: int) -> dict[str, Any]:
    return {
        "source": str(shared / "bench/parts"),
        "images": scenes * VIEWS_PER_SCENE,
        "views_per_scene": VIEWS_PER_SCENE,
        "procedures": procedure,
        "parts": {"instances_per_class": 2, "distractors": 6},
        "camera": {"fx": 572.4, "distance_m": [0.9, 1.5], "roll_deg": [-180, 180]},
        "assets": {"hdris": str(shared / "data/assets/hdris")},
        "files": {"report": False},
        "outputs": ["hdf5", "coco", "bop"],
    }


def contents(out: Path, images: int) -> list[str]:
    """The targets' share of the pictures, and the size. Hard links count once, and input textures not at all."""
    shares = []
    for path in out.glob("hdf5/*.hdf5"):
        with h5py.File(path) as file:
            shares.append(np.mean(file["category_id_segmaps"][()] > 0))
    files = (path.stat() for path in out.rglob("*") if path.is_file() and "textures" not in path.parts)
    return [
        f"{np.mean(shares):.0%}",
        f"{sum({file.st_ino: file.st_size for file in files}.values()) / 1e6 / images:.2f}",
    ]


def row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def header(*cells: str) -> str:
    return f"{row(*cells)}\n{'|---' * len(cells)}|"


def compare(paper_name: str, arguments: argparse.Namespace, work: Path) -> list[str]:
    """Prints its rows of the first table, and returns those of the second."""
    shared, procedure, theirs = arguments.shared.resolve(), PROCEDURES[paper_name], work / "peer"
    recipe, name = bench_recipe(shared, procedure, arguments.scenes), f"{paper_name} `{procedure}`"
    baseline = [arguments.peer_python, shared / "bench/blenderproc_baseline.py", recipe["source"], theirs]
    output, their_total_s = run(
        [*baseline, "--hdris", recipe["assets"]["hdris"], "--procedure", paper_name, "--scenes", arguments.scenes]
    )
    report, images = json.loads(output), recipe["images"]
    their_s = report["per_image_without_startup"]["wall_s"]
    maker = "BlenderProc" + ("" if report["bop_masks"] else ", without BOP masks")
    print(row(name, maker, f"{their_s:.2f}", *[""] * 4, *contents(theirs, images)), flush=True)

    recipe["assets"]["textures"] = str(theirs / "textures") if procedure.startswith("room") else None
    recipes = {quality: recipe | BARE | {"render": {"quality": quality}} for quality in QUALITIES} | {"realism": recipe}
    recipes["clean"] = recipes["standard"] | {"sensor": {"enabled": False}}
    times = {key: generate(variant, work / key) for key, variant in recipes.items()}
    judging = [HERE / "picture_quality.py", work / "clean.yaml", arguments.references or work / "references"]
    scores = json.loads(run([sys.executable, *judging, "--views", arguments.judged_views])[0])
    for key, (seconds, total_s) in times.items():
        label = {"realism": "`standard`, all realism on", "clean": "`standard`, sensor off"}.get(key, f"`{key}`")
        speed = f"{seconds / images:.2f}", f"**{their_s * images / seconds:.1f}x**", f"{their_total_s / total_s:.1f}x"
        print(row("", label, *speed, *decibels(scores.get(key)), *contents(work / key, images)))
    print(row("", "50 samples, best denoiser", "", "", "", *decibels(scores.get("50 samples")), "", ""), flush=True)

    rows = []
    for key in ("standard", "realism"):
        cpu = json.loads(run([sys.executable, HERE / "cpu_by_stage.py", work / f"{key}.yaml"])[0])
        stages = (f"{cpu[stage]:.3f}" for stage in STAGES)
        rows.append(
            row(
                name,
                "all" if key == "realism" else "no clutter or occluders",
                f"{cpu['cycles']:.2f}",
                *stages,
                f"**{sum(map(cpu.get, STAGES)):.2f}**",
            )
        )
    return rows


def decibels(score: list[float] | None) -> list[str]:
    return [f"{value:.1f}" for value in score] if score else ["", ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", type=Path, required=True, help="a Python with BlenderProc's requirements")
    parser.add_argument("--shared", type=Path, default=HERE.parents[1] / "shared")
    parser.add_argument("--procedures", nargs="+", choices=PROCEDURES, default=list(PROCEDURES))
    parser.add_argument("--scenes", type=int, default=3)
    parser.add_argument("--judged-views", type=int, default=VIEWS_PER_SCENE, help="of each scene, for the PSNR")
    parser.add_argument("--references", type=Path, help="a folder that keeps the reference pictures for the next run")
    arguments = parser.parse_args()
    print(header(*SPEED), flush=True)
    stages = []
    for paper_name in arguments.procedures:
        with tempfile.TemporaryDirectory() as work:
            stages += compare(paper_name, arguments, Path(work))
    print("", header("Procedure", "Realism", "Cycles", *map(str.title, STAGES), "All but Cycles"), *stages, sep="\n")


if __name__ == "__main__":
    main()
