"""Calibration files, lens distortion and camera places, held against OpenCV."""

import json

import cv2
import numpy as np
import pytest
from support import SMALL_CAMERA, box_at, job_for, shot_of, views

from partsynth.core.colour import luminance
from partsynth.core.errors import InputError
from partsynth.core.geometry import apply, inverse, pose
from partsynth.core.lens import DistortedCamera
from partsynth.core.plan import Finish, Room, ScenePlan
from partsynth.io.calibration import calibrated
from partsynth.labels.bodies import Bodies
from partsynth.labels.trace import trace
from partsynth.recipe.camera import CameraSettings
from partsynth.recipe.settings import SliverSettings
from partsynth.scene.quality import QUALITIES
from partsynth.sensor.distortion import through_lens, through_pinhole

K = np.array([[572.4, 0, 325.3], [0, 573.6, 242.0], [0, 0, 1]])
LENS = (-0.21, 0.08, 0.002, -0.001, 0.01)
LENSES = [LENS, (0.25, -0.05, -0.004, 0.003, 0.0)]
ROS = f"""\
image_width: 640
image_height: 480
camera_name: head
camera_matrix:
  rows: 3
  cols: 3
  data: {K.ravel().tolist()}
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: {list(LENS)}
"""
TOPIC = f"height: 480\nwidth: 640\ndistortion_model: plumb_bob\nd: {list(LENS)}\nk: {K.ravel().tolist()}\n---\n"


def opencv_pixels(camera, points):
    return cv2.projectPoints(np.float64(points), np.zeros(3), np.zeros(3), camera.matrix, camera.coefficients)[0][:, 0]


def read(path, **stated):
    found = calibrated(CameraSettings(calibration=path, **stated))
    return found.width, found.height, found.pinhole.matrix.tolist(), found.distortion


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
def test_what_opencv_saves_is_read(tmp_path, suffix):
    storage = cv2.FileStorage(str(path := tmp_path / f"camera.{suffix}"), cv2.FILE_STORAGE_WRITE)
    for key, value in {
        "image_width": 640,
        "image_height": 480,
        "camera_matrix": K,
        "dist_coeffs": np.array([LENS]),
    }.items():
        storage.write(key, value)
    storage.release()
    assert read(path) == (640, 480, K.tolist(), LENS)


@pytest.mark.parametrize("text", [ROS, TOPIC, "\ufeff" + ROS.replace("\n", "\r\n")])
def test_ros_files_are_read(tmp_path, text):
    (path := tmp_path / "ost.yaml").write_bytes(text.encode())
    assert read(path) == (640, 480, K.tolist(), LENS)


def test_bop_files_are_read_and_k_follows_another_size(tmp_path):
    (path := tmp_path / "camera.json").write_text(
        json.dumps({"fx": 572.4, "fy": 573.6, "cx": 325.3, "cy": 242.0, "width": 640, "height": 480}, indent="\t")
    )
    assert read(path) == (640, 480, K.tolist(), None)
    assert read(path, width=320) == (320, 240, [[286.2, 0, 162.4], [0, 286.8, 120.75], [0, 0, 1]], None)
    with pytest.raises(InputError, match="another shape"):
        read(path, width=320, height=320)
    with pytest.raises(InputError, match="Remove one"):
        read(path, fx=500)
    path.write_text(json.dumps({str(image): {"cam_K": K.ravel().tolist()} for image in (3, 8)}))
    assert read(path, width=640, height=480)[2] == K.tolist()
    with pytest.raises(InputError, match="lacks the picture's size"):
        read(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ROS.replace("plumb_bob", "equidistant"), "fisheye"),
        (ROS.replace(str(K.ravel().tolist()), str(K.T.ravel().tolist())), "transposed"),
        (ROS.replace("0.01]", "0.01, 0.5, 0, 0]"), "five coefficients"),
        (ROS.replace("572.4", "nan"), "camera.fx must be"),
        (ROS.replace("572.4", "f"), "'f'"),
        ("name: camera", "no camera_matrix"),
        ("", "no keys"),
    ],
)
def test_a_calibration_that_cannot_be_used_says_why(tmp_path, text, message):
    (path := tmp_path / "camera.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read(path)


@pytest.mark.parametrize("seed", range(5))
def test_each_pixel_s_ray_is_projected_onto_it_by_opencv(seed):
    rng = np.random.default_rng(seed)
    camera = DistortedCamera(
        160, 120, 150, 161, 88.3, 52.6, tuple(rng.uniform(-1, 1, 5) * [0.15, 0.02, 0.01, 0.01, 0.01])
    )
    pixels = np.indices((160, 120)).reshape(2, -1).T
    rays = np.stack([*camera.slopes(*pixels.T), np.ones(len(pixels))], axis=1)
    assert np.abs(opencv_pixels(camera, rays) - pixels).max() < 1e-3
    assert np.abs(camera.project(rays) - pixels).max() < 1e-3


def test_a_lens_that_folds_over_is_refused(demo_step, tmp_path):
    with pytest.raises(InputError, match="cannot be undone"):
        job_for(tmp_path, source=demo_step, classes=["nut"], camera={"distortion": [-1.5, 0, 0, 0]})


@pytest.mark.parametrize("lens", LENSES)
def test_points_are_rendered_and_labelled_where_opencv_projects_them(renderer, lens):
    camera = DistortedCamera(320, 240, 286.2, 290.0, 165.3, 117.0, lens)
    pixels = np.array([(x, y) for x in (14, 100, 215, 305) for y in (14, 120, 225)])
    points = np.stack([*camera.slopes(*pixels.T), np.ones(len(pixels))], axis=1) + np.array([0.0012, -0.0007, 0])
    dots = [box_at((0.03, 0.03, 1e-5), point) for point in points]
    shot = shot_of(dots, camera.cropped(camera.covered), np.eye(4))
    black = (Finish((0, 0, 0), 1, 0, 0, False),) * 12
    renderer.show(ScenePlan(tuple(dots), black, (), Room((), (1, 1, 1))))
    light = renderer.picture(shot, QUALITIES["high"])()
    for own, picture in ((camera, through_lens(light, camera)), (camera.pinhole, through_pinhole(light, camera))):
        labels, dark, worst = trace(Bodies(dots), own, np.eye(4), SliverSettings()), 1 - luminance(picture), 0.0
        rows, columns = np.indices(dark.shape)
        for number, expected in enumerate(opencv_pixels(own, points), 1):
            if (np.abs(expected - (160, 120)) < (150, 110)).all():
                near = np.hypot(columns - expected[0], rows - expected[1]) < 10
                centroid = [np.average(axis[near], weights=dark[near]) for axis in (columns, rows)]
                worst = max(worst, np.linalg.norm(centroid - expected))
                assert (
                    dark[labels.instance_map == number].mean()
                    > 0.8
                    > 0.2
                    > dark[near & (labels.instance_map == 0)].mean()
                )
        assert 0 < worst < 0.2


def test_a_lens_keeps_the_visible_fraction_of_a_cut_part():
    camera = DistortedCamera(160, 120, 150, 150, 79.5, 59.5, LENS)
    edge = (camera.slopes(159, 60)[0] * 1.5 - camera.slopes(158, 60)[0] / 2, 0, 1)
    (target,) = trace(Bodies([box_at((0.2, 0.1, 1e-4), edge)]), camera, np.eye(4), SliverSettings()).targets
    assert target.visible_fraction == pytest.approx(0.5, abs=0.03)


def job_with(demo_step, tmp_path, camera, **settings):
    usual = {"classes": ["manhole-box"], "procedures": "room_drop", "parts": {"instances_per_class": 1}}
    return job_for(tmp_path, source=demo_step, camera=SMALL_CAMERA | camera, **usual | settings)


def test_the_subject_has_the_stated_size_in_pixels(demo_step, tmp_path, physics):
    job = job_with(demo_step, tmp_path, {"subject_px": [40, 44]}, images=5)
    for view in views(job, physics):
        (target,) = view.labels.targets
        assert 40 <= view.labels.camera.fx * target.part.size_m / np.linalg.norm(target.camera_from_model[:3, 3]) <= 44


def test_a_mount_jitters_about_its_place(demo_step, tmp_path, physics):
    mount = {"mount_m": [0.3, 0, 1.5], "jitter_m": 0.02, "jitter_deg": 1}
    poses = np.array(
        [inverse(v.labels.camera_from_world) for v in views(job_with(demo_step, tmp_path, mount, images=8), physics)]
    )
    assert 0.005 < np.abs(poses[:, :3, 3] - mount["mount_m"]).max() <= 0.02
    assert np.degrees(np.arccos(poses[:, :3, 2] @ [-0.3, 0, -1.5] / np.hypot(0.3, 1.5))).max() < 1.5
    with pytest.raises(InputError, match="sees no target"):
        next(views(job_with(demo_step, tmp_path, mount | {"look_at_m": [0.3, 0, 9]}, images=1), physics))


def test_a_stereo_pair_sees_one_scene_from_a_known_baseline(demo_step, tmp_path, physics):
    job = job_with(
        demo_step, tmp_path, {"rig": [{"position_m": [0.06, 0, 0]}]}, images=6, occlusion={"visible": [0.4, 0.6]}
    )
    assert job.inputs.recipe.views_per_scene == 6 and "6 views" in job.notes[-1]
    shown = list(views(job, physics))
    assert [view.image_id for view in shown] == list(range(6))
    for left, right in zip(shown[::2], shown[1::2], strict=True):
        between = left.labels.camera_from_world @ inverse(right.labels.camera_from_world)
        assert between == pytest.approx(pose(translation=(0.06, 0, 0)))
        assert (left.shot.occluders, left.shot.hidden) == (right.shot.occluders, right.shot.hidden)
        centres = [apply(view.labels.targets[0].camera_from_model, np.zeros(3)) for view in (left, right)]
        assert centres[0] - centres[1] == pytest.approx([0.06, 0, 0])
