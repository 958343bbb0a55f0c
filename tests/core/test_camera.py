"""Lens distortion and camera places, held against OpenCV."""

import cv2
import h5py
import numpy as np
import pytest
import trimesh
from support import SMALL_CAMERA, box_at, generate, job_for, plan_of, shot_of, views, write_recipe

from partsynth.core.colour import luminance
from partsynth.core.errors import InputError
from partsynth.core.geometry.lens import DistortedCamera, FisheyeCamera
from partsynth.core.geometry.transforms import apply, inverse, pose
from partsynth.core.plan import Material
from partsynth.labels.bodies import Bodies
from partsynth.labels.trace import trace
from partsynth.recipe.settings import IgnoreRegionSettings
from partsynth.scene.quality import QUALITIES
from partsynth.sensor.distortion import through_lens, through_pinhole

LENS = (-0.21, 0.08, 0.002, -0.001, 0.01)
RATIONAL = (0.52, -2.61, 0.0006, -0.0003, 1.49, 0.4, -2.44, 1.42)
TILTED = (*RATIONAL, 0.004, -0.001, -0.003, 0.002, 0.03, -0.02)
FISHEYE = (-0.03, 0.008, -0.002, 0.001)


def opencv_pixels(camera, points):
    project = cv2.fisheye.projectPoints if isinstance(camera, FisheyeCamera) else cv2.projectPoints
    return project(np.float64(points)[:, None], np.zeros(3), np.zeros(3), camera.matrix, camera.coefficients)[0][:, 0]


@pytest.mark.parametrize("count", [4, 5, 8, 12, 14])
@pytest.mark.parametrize("seed", range(5))
def test_each_pixel_s_ray_is_projected_onto_it_by_opencv(seed, count):
    limits = [0.15, 0.02, 0.01, 0.01, 0.01, 0.1, 0.02, 0.01, 0.01, 0.005, 0.01, 0.005, 0.1, 0.1][:count]
    numbers = tuple(np.random.default_rng(seed).uniform(-1, 1, count) * limits)
    camera = (FisheyeCamera if count == 4 else DistortedCamera)(160, 120, 150, 161, 88.3, 52.6, numbers)
    pixels = np.indices((160, 120)).reshape(2, -1).T
    rays = np.stack([*camera.slopes(*pixels.T), np.ones(len(pixels))], axis=1)
    assert np.abs(opencv_pixels(camera, rays) - pixels).max() < 1e-3
    assert np.abs(camera.project(rays) - pixels).max() < 1e-3


def test_a_lens_that_folds_over_is_refused(demo_step, tmp_path):
    with pytest.raises(InputError, match="cannot be undone"):
        job_for(tmp_path, source=demo_step, classes=["nut"], camera={"distortion": [-1.5, 0, 0, 0]})


@pytest.mark.parametrize("lens", [LENS, (0.25, -0.05, -0.004, 0.003, 0.0), TILTED, FISHEYE])
def test_points_are_rendered_and_labelled_where_opencv_projects_them(renderer, lens):
    camera = (FisheyeCamera if lens == FISHEYE else DistortedCamera)(320, 240, 286.2, 290.0, 165.3, 117.0, lens)
    pixels = np.array([(x, y) for x in (14, 100, 215, 305) for y in (14, 120, 225)])
    points = np.stack([*camera.slopes(*pixels.T), np.ones(len(pixels))], axis=1) + np.array([0.0012, -0.0007, 0])
    dots = [box_at((0.03, 0.03, 1e-5), point) for point in points]
    shot = shot_of(dots, camera.cropped(camera.covered), np.eye(4))
    renderer.show(plan_of(dots, Material((0, 0, 0), 1, 0, 0, False)))
    light = renderer.picture(shot, QUALITIES["high"])()
    for optics, picture in ((camera, through_lens(light, camera)), (camera.pinhole, through_pinhole(light, camera))):
        labels, dark, worst = (
            trace(Bodies(dots), optics, np.eye(4), IgnoreRegionSettings()),
            1 - luminance(picture),
            0.0,
        )
        rows, columns = np.indices(dark.shape)
        for number, expected in enumerate(opencv_pixels(optics, points), 1):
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
    (target,) = trace(Bodies([box_at((0.2, 0.1, 1e-4), edge)]), camera, np.eye(4), IgnoreRegionSettings()).targets
    assert target.visible_fraction == pytest.approx(0.5, abs=0.03)


WIDE = FisheyeCamera(160, 160, 52, 52, 79.5, 79.5, FISHEYE)


def test_beyond_a_fisheye_s_rim_all_is_black_and_nothing_is_labelled():
    pixels = np.indices((160, 160)).reshape(2, -1).T
    rim = opencv_pixels(WIDE, [[np.tan(np.radians(80)), 0, 1]])[0, 0] - 79.5
    beyond = (np.hypot(*(pixels - 79.5).T) > rim).reshape(160, 160)
    wall = trace(Bodies([box_at((100, 100, 1e-3), (0, 0, 1))]), WIDE, np.eye(4), IgnoreRegionSettings())
    assert ((wall.instance_map == 0) == beyond).all() and ((wall.depth_m == 0) == beyond).all()
    assert wall.targets[0].silhouette.sum() == (~beyond).sum()
    picture = through_lens(np.full((WIDE.covered.height, WIDE.covered.width, 3), 0.5, np.float32), WIDE)
    assert np.allclose(picture, 0.5 * ~beyond[..., None]) and f"{beyond.mean():.1%}" in WIDE.notes[0]


def test_a_fisheye_averages_what_it_squeezes():
    stripes = np.indices((WIDE.covered.height, WIDE.covered.width, 3))[1] % 2 * np.float32(0.5)
    assert np.abs(through_lens(stripes, WIDE)[79, 10:18] - 0.25).max() < 0.08


def test_a_part_near_a_fisheye_s_rim_is_whole_and_one_that_the_frame_halves_is_half():
    camera = FisheyeCamera(160, 80, 52, 52, 79.5, 39.5, (0, 0, 0, 0))
    far_out = box_at((0.2, 0.2, 0.2), (np.tan(np.radians(79)) * 0.9, 0, 1))
    halved = box_at((0.05, 0.05, 0.05), np.array([0, np.sin(40 / 52), np.cos(40 / 52)]) * 0.2)
    assert camera.pinhole.project(far_out.centre_m)[0] > 2 * camera.width
    targets = trace(Bodies([far_out, halved]), camera, np.eye(4), IgnoreRegionSettings()).targets
    assert [target.visible_fraction for target in targets] == pytest.approx([1, 0.5], abs=0.06)


def test_a_dataset_states_its_fisheye_as_opencv_takes_it(tmp_path):
    lens = {"projection": "fisheye", "distortion": FISHEYE, "fx": 44}
    trimesh.creation.box([30, 20, 10]).export(tmp_path / "block.stl")
    recipe = {"source": "block.stl", "images": 1, "procedures": "hdri_float", "render": {"quality": "draft"}}
    recipe |= {"camera": {"width": 96, "height": 64, "subject_size": 0.5} | lens, "files": {"report": True}}
    out = generate(write_recipe(tmp_path, **recipe), tmp_path / "out")
    assert '"faults":[]' in (out / "report/data.js").read_text()
    with h5py.File(out / "hdf5/000000.hdf5") as file:
        data = {key: file[key][()] for key in file}
    assert tuple(data["distortion"]) == FISHEYE and data["projection"] == b"fisheye"
    rows, columns = np.nonzero(data["instance_segmaps"] == data["pose_instance_ids"][0])
    pixels, known = np.float64([columns, rows]).T[:, None], (data["cam_K"], data["distortion"])
    slopes = cv2.fisheye.undistortPoints(pixels, *known)[:, 0]
    points = np.column_stack([slopes, np.ones(len(rows))]) * data["depth"][rows, columns, None]
    off_surface = (np.abs(apply(inverse(data["poses"][0]), points)) - (0.015, 0.01, 0.005)).max(axis=1)
    assert len(rows) > 30 and np.abs(off_surface).max() < 2e-5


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
    settings = {"images": 6, "views_per_scene": 5, "occlusion": {"visible": [0.4, 0.6]}}
    job = job_with(demo_step, tmp_path, {"rig": [{"position_m": [0.06, 0, 0]}]}, **settings)
    assert job.inputs.recipe.views_per_scene == 6 and "6 views" in job.notes[-1]
    shown = list(views(job, physics))
    assert [view.image_id for view in shown] == list(range(6))
    assert [view.time for view in shown] == [0, 0, 1, 1, 2, 2]
    for left, right in zip(shown[::2], shown[1::2], strict=True):
        between = left.labels.camera_from_world @ inverse(right.labels.camera_from_world)
        assert between == pytest.approx(pose(translation=(0.06, 0, 0)))
        assert left.bodies.placed == right.bodies.placed
        centres = [apply(view.labels.targets[0].camera_from_model, np.zeros(3)) for view in (left, right)]
        assert centres[0] - centres[1] == pytest.approx([0.06, 0, 0])
