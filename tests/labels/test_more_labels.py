"""Keypoints, oriented boxes, crops, the depth camera and lens distortion, in finished datasets."""

from operator import attrgetter

import cv2
import h5py
import numpy as np
import pytest
import yaml
from PIL import Image
from pycocotools.coco import COCO
from support import SMALL_CAMERA, box_at, generate, read_json, run, write_recipe

from partsynth.core.geometry.camera import Camera
from partsynth.core.geometry.transforms import UNIT_BOX_CORNERS
from partsynth.io.datasets.outlines import oriented_box
from partsynth.labels.bodies import Bodies
from partsynth.labels.keypoints import keypoints_of
from partsynth.labels.trace import trace
from partsynth.recipe.settings import IgnoreRegionSettings

AS_POSED = attrgetter("camera_from_model")
POINTS_MM = [[0, 0, 0], [10, 5, 2]]


@pytest.fixture(scope="module")
def recipe(demo_step, tmp_path_factory):
    return write_recipe(
        tmp_path_factory.mktemp("recipe"),
        source=demo_step,
        classes={"box/1": ["manhole-box"], "bracket": ["bracket"]},
        images=6,
        views_per_scene=3,
        split="train",
        procedures=["room_drop", "hdri_float"],
        camera=SMALL_CAMERA | {"distortion": [-0.25, 0.08, 0.003, -0.002, 0]},
        keypoints={"enabled": True, "points": {"bracket": POINTS_MM}},
        depth_sensor={"enabled": True},
        render={"quality": "draft"},
        files={"crops": True, "normals": True, "report": False},
    )


@pytest.fixture(scope="module")
def out(recipe, tmp_path_factory):
    return generate(recipe, tmp_path_factory.mktemp("dataset") / "out")


def test_the_audit_passes_and_bop_is_undistorted(out):
    assert (result := run("check", out)).returncode == 0, result.stdout
    distorted, plain = (
        np.asarray(Image.open(out / f), int) for f in ("images/train/000000.jpg", "bop/train_pbr/000000/rgb/000000.jpg")
    )
    difference = np.abs(distorted - plain)
    assert difference[50:70, 70:90].mean() < difference[:20, :20].mean()
    assert (out / "bop/train_pbr/000000/depth_sensor/000000.png").exists()


def test_keypoints_are_where_opencv_projects_them_in_coco_and_yolo(out):
    coco, bounds = COCO(out / "annotations/instances_train.json"), read_json(out / "dataset.json")["bounds_m"]
    assert [len(category["keypoints"]) for category in coco.dataset["categories"]] == [8, 2]
    assert yaml.safe_load((out / "data.yaml").read_text())["kpt_shape"] == [8, 3]
    low, high = np.array(bounds["1"][0])
    model_points = {1: np.where(UNIT_BOX_CORNERS > 0, high, low), 2: np.array(POINTS_MM) / 1000}
    states = set()
    for image_id in coco.imgs:
        rows = iter((out / f"labels/train/{image_id:06d}.txt").read_text().splitlines())
        with h5py.File(out / f"hdf5/{image_id:06d}.hdf5") as file:
            poses = dict(zip(file["pose_instance_ids"][()], file["poses"][()], strict=True))
            for note in coco.imgToAnns[image_id]:
                (number,) = np.unique(file["instance_segmaps"][()][coco.annToMask(note) > 0])
                rotation, shift = cv2.Rodrigues(poses[number][:3, :3])[0], poses[number][:3, 3]
                expected = cv2.projectPoints(
                    model_points[note["category_id"]], rotation, shift, file["cam_K"][()], file["distortion"][()]
                )[0][:, 0]
                points = np.reshape(note["keypoints"], (-1, 3))
                inside = points[:, 2] > 0
                assert points[inside, :2] == pytest.approx(expected[inside], abs=0.01)
                assert not points[~inside].any() and note["num_keypoints"] == inside.sum()
                states |= set(points[:, 2])
                if not note["iscrowd"]:
                    row = np.array(next(rows).split()[5:], float).reshape(8, 3)[: len(points)]
                    assert row[inside] * [160, 120, 1] == pytest.approx(points[inside] + [0.5, 0.5, 0], abs=0.01)
    assert states == {0, 1, 2}


def test_a_keypoint_is_hidden_by_its_own_part_and_by_others():
    bodies = Bodies([box_at((0.2, 0.2, 0.2), (0, 0, 1)), box_at((0.1, 1, 0.01), (0.06, 0, 0.5), 0)])
    labels = trace(bodies, Camera(100, 100, 100, 100, 49.5, 49.5), np.eye(4), IgnoreRegionSettings())
    assert keypoints_of(bodies, labels, {}, AS_POSED)[1][:, 2].tolist() == [2, 1, 2, 1, 1, 1, 1, 1]
    assert not keypoints_of(bodies, labels, {1: np.array([[900, 0, 0], [0, 0, -2000]])}, AS_POSED)[1].any()


def test_crops_lie_in_one_folder_a_class(out):
    notes = read_json(out / "annotations/instances_train.json")["annotations"]
    for number, folder in ((1, "box_1"), (2, "bracket")):
        of_class = [note for note in notes if note["category_id"] == number and not note["iscrowd"]]
        sizes = [Image.open(path).size for path in sorted((out / "crops/train" / folder).iterdir())]
        assert len(sizes) == len(of_class) > 0
        assert all(np.greater_equal(size, note["bbox"][2:]).all() for size, note in zip(sizes, of_class, strict=True))


def test_the_depth_camera_s_map_is_near_the_exact_one(out):
    with h5py.File(out / "hdf5/000000.hdf5") as file:
        exact, measured = file["depth"][()], file["sensor_depth"][()]
    assert 0.5 < np.mean(measured > 0) < 1
    assert 0 < np.median(np.abs(measured / exact - 1)[measured > 0]) < 0.03


def test_oriented_boxes_pass_the_audit(recipe, tmp_path):
    out = generate(recipe, tmp_path / "out", "files.yolo=oriented", "images=2", "outputs=[yolo, coco]")
    assert {len(line.split()) for path in out.glob("labels/*/*") for line in path.read_text().splitlines()} == {9}
    assert (result := run("check", out)).returncode == 0, result.stdout


@pytest.mark.parametrize("seed", range(20))
def test_an_oriented_box_is_opencv_s_smallest_unless_that_leaves_the_picture(seed):
    rng, mask = np.random.default_rng(seed), np.zeros((60, 80), np.uint8)
    cv2.line(mask, *(tuple(rng.integers(-5, (85, 65)).tolist()) for _ in range(2)), 1, int(rng.integers(2, 9)))
    corners = np.float32(oriented_box(mask))
    points = np.float32(np.argwhere(mask)[:, None, ::-1] + [[0, 0], [1, 0], [0, 1], [1, 1]]).reshape(-1, 2)
    assert all(
        cv2.pointPolygonTest(corners, tuple(map(float, point)), True) > -1e-3 for point in cv2.convexHull(points)[:, 0]
    )
    assert (corners >= 0).all() and (corners <= (80, 60)).all()
    smallest = cv2.boxPoints(cv2.minAreaRect(points))
    if (smallest >= 0).all() and (smallest <= (80, 60)).all():
        assert cv2.contourArea(corners) == pytest.approx(cv2.contourArea(smallest), rel=1e-3)
