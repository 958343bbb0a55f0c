"""Other people's readers on our output. `python tools/run.py readers` sets them up; BOP_TOOLKIT names a checkout."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from support import ROOT, generate, read_json

PYTHON = next(
    (path for name in ("bin/python", "Scripts/python.exe") for path in ROOT.glob(f".venv-readers/{name}")), None
)
CHEAP = "render.quality=draft", "files.report=false", "procedures=hdri_float", "views_per_scene=2"
with_readers = pytest.mark.skipif(not PYTHON, reason="run `python tools/run.py readers` to install other readers")


def run_reader(tmp_path, *arguments):
    settings = {
        "YOLO_OFFLINE": "true",
        "YOLO_AUTOINSTALL": "false",
        "YOLO_CONFIG_DIR": str(tmp_path),
        "MPLBACKEND": "agg",
    }
    result = subprocess.run(
        [PYTHON, *arguments], env=os.environ | settings, cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


def assert_same_as_coco(printed, out, with_ignored=False, area_fraction=None):
    found, coco = json.loads(printed.splitlines()[-1]), read_json(out / "annotations/instances_train.json")
    names = {category["id"]: category["name"] for category in coco["categories"]}
    assert sorted(found) == [f"{image['id']:06d}" for image in coco["images"]]
    for stem, instances in found.items():
        entries = [
            entry
            for entry in coco["annotations"]
            if entry["image_id"] == int(stem) and (with_ignored or not entry["iscrowd"])
        ]
        assert len(instances) == len(entries)
        for (name, box, area), entry in zip(instances, entries, strict=True):
            x, y, width, height = entry["bbox"]
            assert name == names[entry["category_id"]] and box == pytest.approx([x, y, x + width, y + height], abs=0.01)
            if area_fraction is not None:  # drawing a polygon adds its outline
                assert area == pytest.approx(entry["area"], abs=area_fraction * (entry["area"] + 8 * (width + height)))


@with_readers
@pytest.mark.parametrize("kind", ["coco", "yolo"])
def test_supervision(demo_dataset, tmp_path, kind):
    printed = run_reader(tmp_path, ROOT / "tests/readers/load.py", "supervision", demo_dataset, kind)
    assert_same_as_coco(printed, demo_dataset, with_ignored=kind == "coco", area_fraction=0 if kind == "coco" else None)


@with_readers
def test_ultralytics_with_boxes(demo_dataset, tmp_path):
    out = shutil.copytree(demo_dataset, tmp_path / "moved")
    assert_same_as_coco(run_reader(tmp_path, ROOT / "tests/readers/load.py", "ultralytics", out, "detect"), out)


@with_readers
def test_ultralytics_with_polygons(demo_recipe, tmp_path):
    out = generate(demo_recipe, tmp_path / "out", *CHEAP, "images=6", "files.yolo=polygons", "outputs=[coco, yolo]")
    printed = run_reader(tmp_path, ROOT / "tests/readers/load.py", "ultralytics", out, "segment")
    assert_same_as_coco(printed, out, area_fraction=0.25)


@with_readers
@pytest.mark.parametrize(("task", "setting"), [("pose", "keypoints.enabled=true"), ("obb", "files.yolo=oriented")])
def test_ultralytics_with_keypoints_and_oriented_boxes(demo_recipe, tmp_path, task, setting):
    out = generate(demo_recipe, tmp_path / "out", *CHEAP, "images=4", "outputs=yolo", setting)
    found = json.loads(run_reader(tmp_path, ROOT / "tests/readers/load.py", "ultralytics", out, task).splitlines()[-1])
    written = {path.stem: len(path.read_text().splitlines()) for path in out.glob("labels/train/*.txt")}
    assert {stem: len(instances) for stem, instances in found.items()} == written and any(written.values())


@with_readers
def test_blenderproc_s_viewer(demo_dataset, tmp_path):
    viewer = next((ROOT / ".venv-readers").glob("**/blenderproc/scripts/visHdf5Files.py"))
    run_reader(tmp_path, viewer, demo_dataset / "hdf5/000000.hdf5", "--save", tmp_path / "shown")
    shown = {path.stem.removeprefix("000000_") for path in (tmp_path / "shown").glob("*.png")}
    assert {"colors", "depth", "instance_segmaps", "class_segmaps"} <= shown


@with_readers
def test_bop_toolkit_loads_everything_and_finds_each_model_where_it_is_seen(demo_dataset, tmp_path):
    checkout = os.environ.get("BOP_TOOLKIT", "")
    printed = run_reader(tmp_path, ROOT / "tests/readers/load.py", "bop", demo_dataset, checkout)
    found = json.loads(printed.splitlines()[-1])
    assert found["images"] == 14 and found["size"] == [160, 120] and found["diameters"] == pytest.approx([1, 1, 1])
    assert max(found["outside_px"]) < 0.01 and max(found["beyond_model_mm"]) < 0.5
    if checkout:  # only the toolkit itself has the pose errors
        assert np.max(found["errors"]) < 1e-9
        assert found["errors_2_mm_off"] == pytest.approx([2] * len(found["errors"]), abs=1e-6)
