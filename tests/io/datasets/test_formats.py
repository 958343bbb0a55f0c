"""The four formats of one dataset, read by other people's readers and held against each other."""

import json

import h5py
import numpy as np
import pytest
import trimesh
import yaml
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from support import ROOT, SMALL_CAMERA, contents, generate, judge, read_json, write_parts, write_recipe

from partsynth.core.geometry.transforms import apply
from partsynth.io.datasets.registry import WRITERS
from partsynth.recipe.settings import OUTPUTS, PUBLISHED

NAMES = ["manhole-box", "geometric-plate", "bracket"]


def images_of(out):
    for path in sorted(out.glob("annotations/instances_*.json")):
        coco = COCO(path)
        for image in coco.imgs.values():
            yield path.stem.removeprefix("instances_"), coco, image


def test_each_output_that_a_recipe_can_ask_for_has_a_writer():
    assert set(WRITERS) == {*OUTPUTS, "mot", "crops", "tiles"}


def test_the_outside_judge_finds_no_fault(shared, demo_dataset):
    assert "edge offset" in judge(demo_dataset)


@pytest.mark.parametrize(
    ("name", "classes"),
    [("as1-oc-214.stp", ["l-bracket", "nut"]), ("01_00_00-shredder_unit.STEP", ["*hopper*", "*FAG6005*", "*nut_M5*"])],
)
def test_real_assemblies_pass_the_outside_judge(shared, tmp_path, name, classes):
    assets = {"textures": shared / "data/assets/textures", "hdris": shared / "data/assets/hdris"}
    settings = {"images": 10, "views_per_scene": 2, "procedures": "all", "camera": {"width": 240, "height": 180}}
    settings |= {"render": {"quality": "draft"}, "files": {"report": False}}
    recipe = write_recipe(tmp_path, source=shared / "data/step" / name, classes=classes, assets=assets, **settings)
    assert " 0 faults" in judge(generate(recipe, tmp_path / "out"))


def test_counts_are_exact_and_a_scene_has_one_split(demo_dataset):
    found = list(images_of(demo_dataset))
    assert sorted(image["id"] for _, _, image in found) == list(range(14))
    assert {image["procedure"] for _, _, image in found} == set(PUBLISHED)
    assert len({(split, image["scene_id"]) for split, _, image in found}) == 5
    description = read_json(demo_dataset / "dataset.json")
    assert description["complete"] and description["counts"]["images"] == 14


@pytest.mark.parametrize("kind", ["bbox", "segm"])
def test_the_truth_scores_one_against_itself(demo_dataset, kind):
    for path in demo_dataset.glob("annotations/*.json"):
        truth = COCO(path)
        assert [category["name"] for category in truth.cats.values()] == NAMES
        found = truth.loadRes([dict(entry, score=1) for entry in truth.anns.values() if not entry["iscrowd"]])
        scoring = COCOeval(truth, found, kind)
        scoring.evaluate(), scoring.accumulate(), scoring.summarize()
        assert scoring.stats[0] == pytest.approx(1)


def test_the_formats_agree(demo_dataset):
    out = demo_dataset
    assert yaml.safe_load((out / "data.yaml").read_text()) == {
        "train": "images/train",
        "val": "images/val",
        "names": NAMES,
    }
    for split, coco, image in images_of(out):
        scene, stem = out / f"bop/{split}_pbr/{image['scene_id']:06d}", f"{image['id']:06d}"
        assert (out / image["file_name"]).samefile(scene / f"rgb/{stem}.jpg")
        with h5py.File(out / f"hdf5/{stem}.hdf5") as file:
            frame = {key: file[key][()] for key in file}
        classes = {entry["idx"]: entry["category_id"] for entry in json.loads(frame["instance_attribute_maps"])}
        assert set(np.unique(frame["instance_segmaps"])) <= {0, *classes}
        assert (frame["class_segmaps"] == frame["category_id_segmaps"]).all()

        masks = {number: frame["instance_segmaps"] == number for number in frame["pose_instance_ids"]}
        for index, mask in enumerate(masks.values()):
            assert (np.asarray(Image.open(scene / f"mask_visib/{stem}_{index:06d}.png")) == 255 * mask).all()
        entries = coco.imgToAnns[image["id"]]
        for entry, number in zip(entries, [number for number in masks if masks[number].any()], strict=True):
            assert (coco.annToMask(entry) == masks[number]).all() and entry["category_id"] == classes[number]
        rows = np.loadtxt(out / f"labels/{split}/{stem}.txt", ndmin=2)
        boxes = np.array([entry["bbox"] for entry in entries if not entry["iscrowd"]])
        assert rows[:, 0].tolist() == [entry["category_id"] - 1 for entry in entries if not entry["iscrowd"]]
        assert rows[:, 1:] * [160, 120, 160, 120] == pytest.approx(
            np.c_[boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:]], abs=1e-3
        )


def test_hdf5_poses_are_of_the_part_frame_and_bop_s_of_the_centred_model(demo_dataset):
    models = read_json(demo_dataset / "bop/models/models_info.json")
    assert models["1"]["centre_in_drafting_frame"] == pytest.approx([0, 0, 81])
    assert [models["2"][f"size_{axis}"] for axis in "xyz"] == pytest.approx([280, 190, 6])
    for path in demo_dataset.glob("bop/*_pbr/*/scene_gt.json"):
        for image_id, entries in read_json(path).items():
            with h5py.File(demo_dataset / f"hdf5/{int(image_id):06d}.hdf5") as file:
                for pose, entry in zip(file["poses"][()], entries, strict=True):
                    centre_m = np.array(models[str(entry["obj_id"])]["centre_in_drafting_frame"]) / 1000
                    assert 1000 * apply(pose, centre_m) == pytest.approx(entry["cam_t_m2c"])


def test_no_picture_is_black_or_burnt_out(demo_dataset):
    for path in demo_dataset.glob("images/*/*"):
        grey = np.asarray(Image.open(path).convert("L"))
        assert 50 < grey.mean() < 200 and grey.std() > 5
        assert np.mean(grey > 250) < 0.2 and np.mean(grey < 8) < 0.2


def test_no_file_holds_a_path_of_this_machine(demo_dataset):
    root = demo_dataset.parents[1].as_posix().encode()
    assert [name for name, content in contents(demo_dataset).items() if root in content] == []
    assert root not in (demo_dataset / "dataset.json").read_bytes()


def test_options_odd_names_and_a_class_of_two_shapes(tmp_path):
    shapes = {
        "cube": trimesh.creation.box((100, 100, 100)),
        "a": trimesh.creation.annulus(30, 50, 9),
        "b": trimesh.creation.cone(40, 90),
    }
    recipe = write_recipe(
        tmp_path,
        source=write_parts(tmp_path / "parts", shapes),
        classes={"0123": ["cube"], "../螺母: no": ["a", "b"]},
        class_ids={"0123": 7},
        images=4,
        views_per_scene=2,
        procedures="room_float",
        camera=SMALL_CAMERA,
        files={"picture": "png", "yolo": "polygons", "normals": True, "report": False},
        render={"quality": "draft"},
    )
    out = generate(recipe, tmp_path / "out")
    assert yaml.safe_load((out / "data.yaml").read_bytes())["names"] == ["../螺母: no", "0123"]
    models = read_json(out / "bop/models/models_info.json")
    assert {key: entry["category_id"] for key, entry in models.items()} == {"1": 1, "7": 7, "8": 1}
    assert trimesh.load(out / "bop/models/obj_000007.ply").extents == pytest.approx([100, 100, 100])
    for split, coco, image in images_of(out):
        with h5py.File(out / f"hdf5/{image['id']:06d}.hdf5") as file:
            assert (file["colors"][()] == np.asarray(Image.open(out / image["file_name"]))).all()
            lengths = np.linalg.norm(2 * file["normals"][()] - 1, axis=2)
            assert lengths == pytest.approx((file["depth"][()] > 0).astype(float), abs=1e-3)
        lines = (out / f"labels/{split}/{image['id']:06d}.txt").read_text().splitlines()
        for line, entry in zip(lines, [e for e in coco.imgToAnns[image["id"]] if not e["iscrowd"]], strict=True):
            points = np.array(line.split()[1:], float).reshape(-1, 2) * [160, 120]
            assert [*points.min(axis=0), *np.ptp(points, axis=0)] == pytest.approx(entry["bbox"], abs=1e-3)
            assert int(line.split()[0]) == (entry["category_id"] == 7)


def test_the_manual_s_hdf5_example_runs(demo_dataset, capsys):
    example = (ROOT / "docs/using.md").read_text(encoding="utf-8").split("```python\n")[-1].partition("```")[0]
    exec(example.replace('"out/', f'"{demo_dataset.as_posix()}/'), {})
    assert capsys.readouterr().out.split()[0] in NAMES
