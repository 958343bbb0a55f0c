"""Telecentric and line-scan cameras, and cameras from a data sheet."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import box_at, job_for, plan_of, scenes, shot_of

from partsynth.batch.camera import with_camera
from partsynth.core.colour import luminance
from partsynth.core.errors import InputError
from partsynth.core.geometry.parallel import LineScanCamera, TelecentricCamera
from partsynth.core.geometry.transforms import apply, inverse, pose
from partsynth.core.parts import Placed
from partsynth.core.plan import Material
from partsynth.labels.bodies import Bodies
from partsynth.labels.trace import trace
from partsynth.recipe.settings import IgnoreRegionSettings
from partsynth.recipe.text import parse_recipe, recipe_as_raw
from partsynth.scene.quality import Pass, Quality

KINDS = (TelecentricCamera, LineScanCamera)
TELECENTRIC = {"projection": "telecentric", "field_mm": 40}
LINE_SCAN = {"projection": "line_scan", "mount_m": [0, 0, 0.5]}
BELT = {"procedures": "station", "station": {"feed": "belt", "belt_mm_per_frame": [12, 16, 0]}}


def resolved(folder, camera, **settings):
    return with_camera(parse_recipe(recipe_as_raw({"source": "a.step", "camera": camera, **settings}), folder))[0]


@pytest.mark.parametrize("kind", KINDS)
def test_cam_k_projects_each_pixel_s_ray_onto_it_as_the_manual_says(kind):
    camera, rng = kind(160, 120, 150, 161, 88.3, 52.6, 0.4), np.random.default_rng(0)
    pixels, depths = rng.integers(-200, 300, (50, 2)), rng.uniform(0.01, 3, 50)
    x, y, z = (points := camera.points(*pixels.T, depths)).T
    by_k = np.stack([x if kind is TelecentricCamera else x / z, y, np.ones(50)], axis=1) @ camera.matrix[:2].T
    assert z == pytest.approx(depths)
    assert np.abs([by_k - pixels, camera.project(points) - pixels]).max() < 1e-3


@pytest.mark.parametrize("kind", KINDS)
def test_points_are_rendered_and_labelled_where_they_project(renderer, kind):
    camera = kind(160, 120, 150, 161, 88.3, 52.6, 0.4)
    view = pose(Rotation.from_euler("xyz", [0.4, 2.0, -0.7]).as_matrix(), (0.1, -0.2, 0.3))
    pixels = np.array([(x, y) for x in (12.3, 80.6, 147.1) for y in (11.8, 60.4, 107.5)])
    points = camera.points(*pixels.T, np.linspace(0.25, 0.7, len(pixels)))
    dots = [Placed(box_at((0.02, 0.02, 1e-5), (0, 0, 0)).part, inverse(view) @ pose(translation=at)) for at in points]
    renderer.show(plan_of(dots, Material((0, 0, 0), 1, 0, 0, False)))
    dark = 1 - luminance(renderer.picture(shot_of(dots, camera, view), Quality(Pass(64, "")))())
    labels, grid = trace(Bodies(dots), camera, view, IgnoreRegionSettings()), np.indices(dark.shape)[::-1]
    for number, (pixel, point) in enumerate(zip(pixels, points, strict=True), 1):
        near, mask = (np.abs(grid - pixel[:, None, None]) < 11).all(axis=0), labels.instance_map == number
        width_px = 0.02 * 150 / (0.4 if kind is TelecentricCamera else point[2])
        assert [np.average(axis[near], weights=dark[near]) for axis in grid] == pytest.approx(pixel, abs=0.05)
        assert dark[near].sum() == pytest.approx(width_px * 0.02 * 161 / 0.4, rel=0.02)
        assert grid[:, mask].mean(axis=1) == pytest.approx(pixel, abs=0.51)
        assert labels.depth_m[mask] == pytest.approx(point[2], abs=2e-5)


@pytest.mark.parametrize("projection", ["telecentric", "line_scan"])
def test_free_views_show_their_subject_and_meet_the_occlusion_band(physics, demo_step, tmp_path, projection):
    camera = {"projection": projection, "field_mm": 150, "width": 160, "height": 120}
    settings = {"occlusion": {"visible": [0.4, 0.7]}, "parts": {"instances_per_class": 1}, "views_per_scene": 1}
    job = job_for(
        tmp_path, source=demo_step, classes=["bracket"], images=4, procedures="hdri_float", camera=camera, **settings
    )
    fractions = [t.visible_fraction for s in scenes(job, physics) for view in s.views for t in view.labels.targets]
    assert len(fractions) == 4 and 0.37 < min(fractions) <= max(fractions) < 0.73


@pytest.mark.parametrize(
    ("sheet", "size", "field_mm"),
    [
        ({"sensor": "IMX264", "focal_length_mm": 16, "working_distance_mm": 400}, (2448, 2048), 8.4456 * 384 / 16),
        ({"sensor": "imx264", "width": 612, "focal_length_mm": 16, "mount_m": [0, 0, 0.4]}, (612, 512), 202.69),
        ({"width": 1000, "pixel_um": 5, "focal_length_mm": 25, "mount_m": [0.3, 0, 0.4]}, (1000, 480), 95),
        ({"sensor_width_mm": 8.8, "projection": "telecentric", "magnification": 0.25}, (640, 480), 35.2),
        ({"field_mm": 120, "working_distance_mm": 300}, (640, 480), 120),
        ({**LINE_SCAN, "field_mm": 200}, (640, 480), 200),
        ({"projection": "line_scan", "field_mm": 200}, (640, 480), 200),
    ],
)
def test_a_data_sheet_gives_the_field_of_view_and_resolves_once(tmp_path, sheet, size, field_mm):
    recipe = resolved(tmp_path, sheet)
    lens, distance_m = recipe.camera.lens, recipe.camera.working_distance_m
    corners = lens.points(np.array([0, size[0]]), np.array([0, size[0]]), np.full(2, distance_m))
    assert (lens.width, lens.height) == size
    assert 1000 * np.ptp(corners[:, :2], axis=0) == pytest.approx([field_mm] * 2, rel=1e-4)
    assert with_camera(recipe)[0] == recipe
    assert replace(recipe.camera, mount_m=None).lens == lens  # as a station's random scenes have it


def test_a_line_scan_camera_s_rows_follow_the_belt(tmp_path):
    from partsynth.procedures.camera.framing import mount_pose

    camera = resolved(tmp_path, LINE_SCAN | {"line_mm": 0.5}, **BELT).camera
    before, after = camera.lens.project(apply(mount_pose(camera), np.array([[0, 0, 0.1], [0.012, 0.016, 0.1]])))
    assert after - before == pytest.approx([0, 40], abs=1e-4)


def test_bop_leaves_the_default_outputs_for_cameras_that_it_cannot_describe(tmp_path):
    assert resolved(tmp_path, TELECENTRIC).outputs == resolved(tmp_path, LINE_SCAN).outputs == ("hdf5", "coco", "yolo")
    assert "bop" in resolved(tmp_path, {"projection": "fisheye"}).outputs


@pytest.mark.parametrize(
    ("camera", "settings", "message"),
    [
        ({"projection": "telecentric"}, {}, "needs the width that it covers"),
        ({"projection": "line_scan"}, {}, "needs a scale"),
        (TELECENTRIC, {"outputs": ["coco", "bop"]}, "BOP knows only pinhole"),
        (TELECENTRIC, {"depth_sensor": {"enabled": True}}, "measures disparity"),
        (TELECENTRIC | {"distortion": [0.1, 0, 0, 0]}, {}, "distortion does not apply"),
        (TELECENTRIC | {"fx": 500}, {}, "field_mm is given beside camera.fx"),
        ({"magnification": 0.5}, {}, "does not apply to the projection pinhole"),
        ({"focal_length_mm": 16}, {}, "needs its sensor"),
        ({"pixel_um": 3.45}, {}, "needs the sensor's pixels"),
        ({"sensor": "imx264", "focal_length_mm": 16, "working_distance_mm": 0.4}, {}, "cannot focus at 0.4 mm"),
        (LINE_SCAN | {"mount_m": [0.3, 0.3, 0.5]}, BELT, "may lean at most"),
        ({}, {"sensor": {"bits": 12}}, "Set files.picture to png"),
        ({}, {"sensor": {"channels": "bayer"}}, "Set files.picture to png"),
        ({}, {"sensor": {"bits": 11}}, "must be one of 8, 10, 12"),
        ({}, {"outputs": ["mot"]}, "feed: belt"),
        ({"width": 4000}, {"files": {"tile_px": 16}}, "tiles, and the limit is"),
    ],
)
def test_optics_that_cannot_be_are_refused(tmp_path, camera, settings, message):
    with pytest.raises(InputError, match=message):
        resolved(tmp_path, camera, **settings)
