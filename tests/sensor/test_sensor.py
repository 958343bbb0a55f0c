"""Each flaw of the camera and of the depth camera, measured on a known picture."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy import ndimage
from support import box_at

from partsynth.core.colour import to_linear
from partsynth.core.geometry.camera import Camera
from partsynth.core.geometry.transforms import pose
from partsynth.core.parts import Placed
from partsynth.core.plan import Instance, Room, ScenePlan, Travel
from partsynth.io.encoding import encode_picture
from partsynth.io.images import load_picture
from partsynth.labels.bodies import Bodies
from partsynth.labels.trace import surface_normals, trace
from partsynth.recipe.sensor import MOSAICS, DepthSensorSettings, SensorSettings
from partsynth.recipe.settings import FileSettings, IgnoreRegionSettings
from partsynth.sensor.depth import measured_depth
from partsynth.sensor.develop import develop
from partsynth.sensor.motion import blurred_along_belt

NONE = (0, 0)
PERFECT = SensorSettings(True, NONE, NONE, NONE, NONE, NONE, 0, NONE, NONE, NONE, (1, 1), NONE, 0)
CAMERA = Camera(200, 100, 400, 400, 99.5, 49.5)
EXACT = DepthSensorSettings(True, baseline_m=0.05, noise_px=0, step_px=0, grazing_deg=90, shiny_loss=0)


def developed(light, seed=0, **flaws):
    """As linear light again."""
    streams = np.random.default_rng(seed), np.random.default_rng(seed)
    return to_linear(develop(light.astype(np.float32), replace(PERFECT, **flaws), *streams) / 255)


def even(level):
    return np.full((81, 121, 3), level)


def test_a_sensor_without_flaws_is_one_that_is_off():
    light = np.random.default_rng(0).random((40, 50, 3))
    assert (developed(light) == developed(light, enabled=False, noise=(0.1, 0.1), blur_px=(3, 3))).all()


@pytest.mark.parametrize("seed", range(3))
def test_blurs_have_their_width_and_move_nothing(seed):
    light = even(0.0)
    light[40, 60] = 3
    for flaw, variance in (({"blur_px": (1.5, 1.5)}, 2 * 1.5**2), ({"motion_px": (9, 9)}, 9**2 / 12 + 1 / 3)):
        weights = developed(light, seed, **flaw)[..., 1].ravel()
        offsets = np.indices((81, 121)).reshape(2, -1).T - (40, 60)
        assert np.average(offsets, axis=0, weights=weights) == pytest.approx([0, 0], abs=1e-3)
        assert np.average(np.sum(offsets**2, axis=1), weights=weights) == pytest.approx(variance, rel=0.1)


def test_shot_noise_grows_with_the_light_and_read_noise_does_not():
    assert [developed(even(level), noise=(0.01, 0.01)).std() for level in (0.045, 0.18)] == pytest.approx(
        [0.005, 0.01], rel=0.05
    )
    assert [developed(even(level), read_noise=(0.008, 0.008)).std() for level in (0.045, 0.18)] == pytest.approx(
        [0.008] * 2, rel=0.05
    )


def test_vignette_white_balance_monochrome_sharpening_and_jpeg():
    shaded = developed(even(0.4), vignette=(0.5, 0.5))
    assert [shaded[0, 0, 1], shaded[40, 60, 1]] == pytest.approx([0.2, 0.4], rel=0.02)
    stops = np.log2([developed(even(0.2), seed, white_balance=0.5)[0, 0] / 0.2 for seed in range(12)])
    assert np.abs(stops).max(axis=0) == pytest.approx([0.45, 0, 0.45], abs=0.08)
    coloured = np.random.default_rng(0).random((40, 48, 3)) / 2
    assert not np.ptp(developed(coloured, monochrome=1, noise=(0.02, 0.02), white_balance=0.5), axis=2).any()
    step = np.where(np.arange(121)[:, None] < 60, even(0.1), even(0.3))
    assert developed(step, sharpen=(1.5, 1.5)).max() > 0.35 > developed(step).max()
    errors = [np.abs(developed(coloured, jpeg_share=1, jpeg_quality=(q, q)) - coloured).mean() for q in (10, 95)]
    assert errors[0] > errors[1] > 0.01


def measured(bodies, shine=0.0, **flaws):
    labels = trace(Bodies(bodies), CAMERA, np.eye(4), IgnoreRegionSettings())
    normals, shines = surface_normals(Bodies(bodies), labels), np.full(len(bodies) + 1, shine)
    return measured_depth(labels, normals, shines, 1, replace(EXACT, **flaws), np.random.default_rng(0)), labels.depth_m


def wall(distance):
    return box_at((9, 9, 1e-3), (0, 0, distance + 5e-4))


def test_depth_noise_and_steps_grow_with_the_square_of_the_distance():
    found, exact = measured([wall(1)])
    assert found == pytest.approx(exact)
    assert [measured([wall(z)], noise_px=0.1)[0].std() for z in (1, 2)] == pytest.approx([0.005, 0.02], rel=0.05)
    disparities = 20 / measured([wall(1.03)], noise_px=0.3, step_px=0.25)[0]
    assert np.abs(disparities * 4 - np.rint(disparities * 4)).max() < 1e-3 < disparities.std()


def test_the_projector_casts_a_shadow_on_one_side():
    found, exact = measured([wall(2), box_at((0.1, 9, 1e-3), (0, 0, 1))])
    first = np.flatnonzero(exact[50] < 1.5)[0]
    assert np.flatnonzero(found[50] == 0).tolist() == pytest.approx(list(range(first - 10, first)), abs=1)


def test_grazing_surfaces_and_shiny_metal_drop_out():
    def tilted(degrees):
        cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        body = box_at((0.3, 0.1, 1e-5), (0, 0, 0))
        found, exact = measured(
            [Placed(body.part, pose([[1, 0, 0], [0, cosine, -sine], [0, sine, cosine]], (0, 0, 1)))], grazing_deg=65
        )
        return np.mean(found[exact > 0] == 0)

    assert tilted(45) < 0.02 and tilted(80) > 0.95
    assert np.mean(measured([wall(1)], shine=1.0, shiny_loss=0.6)[0] == 0) == pytest.approx(0.6, abs=0.01)


def raw(light, **settings):
    return develop(light.astype(np.float32), SensorSettings(False, **settings), *np.random.default_rng(0).spawn(2))


@pytest.mark.parametrize(("channels", "bits"), [("mono", 8), ("mono", 10), ("mono", 12), ("rgb", 14), ("rgb", 16)])
def test_a_linear_sensor_counts_the_light_and_its_file_holds_that(tmp_path, channels, bits):
    light = np.random.default_rng(bits).uniform(0, 0.2, (40, 60, 1 if channels == "mono" else 3))
    picture, path = raw(light, channels=channels, bits=bits, linear=True), tmp_path / "picture.png"
    assert np.abs(picture / 2 ** (-bits % 8) - light.squeeze() * (2**bits - 1)).max() < 0.51
    path.write_bytes(encode_picture(picture, FileSettings("png")))
    assert np.array_equal(np.atleast_3d(cv2.imread(path, cv2.IMREAD_UNCHANGED))[..., ::-1].squeeze(), picture)
    assert np.array_equal(load_picture(path), cv2.imread(path)[..., ::-1])  # dark as it is, it is not brightened


def test_a_deep_picture_has_the_flaws_of_its_twin_of_eight_bits():
    light = ndimage.zoom(np.random.default_rng(0).uniform(0.1, 0.5, (6, 8, 3)), (8, 8, 1), order=1).astype(np.float32)
    flawed = SensorSettings(saturation=(1.2, 1.2), sharpen=(1, 1), monochrome=0, jpeg_share=0)
    twin, deep = (develop(light, replace(flawed, bits=b), *np.random.default_rng(0).spawn(2)) for b in (8, 12))
    assert np.abs(deep / 257 - twin).mean() < 1


@pytest.mark.parametrize("pattern", MOSAICS)
def test_opencv_makes_the_same_colours_of_a_raw_mosaic(pattern):
    light = np.random.default_rng(0).random((20, 30, 3))
    mosaic, colours = (raw(light, channels=kind, mosaic=pattern, bits=16, linear=True) for kind in ("bayer", "rgb"))
    by_opencv = cv2.cvtColor(mosaic, getattr(cv2, f"COLOR_Bayer{pattern.upper()}2RGB"))
    assert np.abs(by_opencv.astype(int) - colours)[1:-1, 1:-1].max() <= 1


@pytest.mark.parametrize(
    ("settings", "length_px"), [({"shutter": 0.25, "motion_px": NONE}, 10), ({"motion_px": (6, 6)}, 6)]
)
def test_a_belt_blurs_its_parts_along_their_travel_and_leaves_the_scenery_sharp(settings, length_px):
    part, fixture = box_at((0.05, 0.05, 1e-4), (0, 0, 1)), box_at((0.05, 0.05, 1e-4), (0.15, 0, 1), category_id=0)
    instances = Instance(part, travel=Travel(np.array([0.06, 0.08, 0]), range(1))), Instance(fixture, scenery=True)
    labels = trace(Bodies([part, fixture]), CAMERA, np.eye(4), IgnoreRegionSettings())
    sharp, plan = (labels.instance_map > 0)[..., None].astype(np.float32), ScenePlan(instances, (), Room((), (1, 1, 1)))
    blurred = blurred_along_belt(sharp, labels, plan, SensorSettings(**settings), np.random.default_rng(0))
    assert np.array_equal(blurred[:, 130:], sharp[:, 130:])
    grid, weights = np.indices((100, 130))[::-1].reshape(2, -1), [one[:, :130].ravel() for one in (sharp, blurred)]
    assert np.average(grid, 1, weights[1]) == pytest.approx(np.average(grid, 1, weights[0]), abs=1e-3)
    added = np.cov(grid, aweights=weights[1], ddof=0) - np.cov(grid, aweights=weights[0], ddof=0)
    assert added == pytest.approx(np.outer([0.6, 0.8], [0.6, 0.8]) * length_px**2 / 12, abs=0.45)
