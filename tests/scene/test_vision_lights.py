"""Each machine-vision light, by what it does to a flat face, a chamfer and the floor under a telecentric lens."""

from types import SimpleNamespace

import numpy as np
import pytest
import trimesh
from support import job_for, run, scenes, write_parts, write_recipe

from partsynth import api
from partsynth.batch.worker.scene_maker import exposure_gain
from partsynth.core.errors import InputError
from partsynth.scene.quality import QUALITIES

PX_PER_MM, SIDE_PX = 2, 64
RADII_MM = np.hypot(*np.indices((SIDE_PX, SIDE_PX)) - (SIDE_PX - 1) / 2) / PX_PER_MM
LEFT = np.indices((SIDE_PX, SIDE_PX))[1] < SIDE_PX / 2
FLAT, CHAMFER, FLOOR = (RADII_MM > 4) & (RADII_MM < 6), (RADII_MM > 7.7) & (RADII_MM < 9.3), RADII_MM > 14


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lights")
    ring = trimesh.creation.revolve([(3, 0), (10, 0), (10, 1), (7, 3.5), (3, 3.5), (3, 0)], sections=96)
    trimesh.creation.box((60, 60, 10)).apply_translation((0, 0, -5)).export(folder / "plate.stl")
    return {
        "source": write_parts(folder / "parts", {"ring": ring, "lid": trimesh.creation.box((14, 26, 2))}),
        "classes": ["ring"],
        "images": 2,
        "views_per_scene": 1,
        "procedures": "station",
        "station": {
            "feed": "placed",
            "places": [{"class": "ring", "position_mm": [0, 0, 0]}],
            "tolerance_mm": 0,
            "random_share": 0,
        },
        "camera": {"width": SIDE_PX, "height": SIDE_PX, "projection": "telecentric", "field_mm": SIDE_PX / PX_PER_MM},
        "materials": {"by_class": {"ring": "stainless"}},
    }


@pytest.fixture
def shoot(settings, renderer, physics, tmp_path):
    def shot(light, **station):
        job = job_for(tmp_path, **settings | {"light": light, "station": settings["station"] | station})
        first, second = scenes(job, physics)
        assert first.plan.steady and repr(first.plan.lamps) == repr(second.plan.lamps)
        renderer.show(first.plan)
        view = next(first.views)
        pixels = exposure_gain(renderer, view) * renderer.picture(view.shot, QUALITIES["draft"])()
        grey = pixels.mean(axis=2)
        means = {"flat": grey[FLAT].mean(), "chamfer": grey[CHAMFER].mean(), "floor": grey[FLOOR].mean()}
        return SimpleNamespace(pixels=pixels, grey=grey, **means)

    return shot


def test_a_backlight_shows_the_outline_also_on_a_plate(shoot, settings):
    for station in ({}, {"scenery": settings["source"].parent / "plate.stl"}):
        seen = shoot({"rigs": "backlight"}, **station)
        assert 0.8 < seen.floor < 0.9 and max(seen.flat, seen.chamfer) < 0.02
        area_mm2 = np.sum(1 - seen.grey[RADII_MM > 5] / seen.floor) / PX_PER_MM**2 + np.pi * 5**2
        assert 2 * np.sqrt(area_mm2 / np.pi) == pytest.approx(20, abs=0.15)


def test_a_dark_field_shows_slopes_and_a_coaxial_light_flat_faces(shoot):
    dark, coaxial, dome = (shoot({"rigs": rig}) for rig in ("dark_field", "coaxial", "dome"))
    assert max(dark.flat, dark.floor) < 0.04 and dark.chamfer > 0.4
    assert coaxial.flat > 0.5 and max(coaxial.chamfer, coaxial.floor) < 0.25 * coaxial.flat
    assert 0.5 < dome.flat / dome.chamfer < 1.5 and dome.grey[FLOOR].std() < 0.15 * dome.floor


def test_a_bar_shines_from_its_place_in_its_colour(shoot):
    seen = shoot({"colour": "red", "bars": [{"position_mm": [-200, 0, 40]}]})
    assert seen.grey[CHAMFER & LEFT].mean() > 10 * seen.grey[CHAMFER & ~LEFT].mean()
    red, green, blue = seen.pixels[FLOOR & LEFT].mean(axis=0)
    assert red > 5 * max(green, blue)


def test_a_bar_that_could_light_nothing_is_refused(settings, tmp_path):
    for position, message in (([0, 0.2, 0.3], "among the parts"), ([0, 200, -100], "beneath the floor")):
        with pytest.raises(InputError, match=message):
            job_for(tmp_path, **settings, light={"bars": [{"position_mm": position}]})


def test_a_part_under_glass_is_seen_where_its_label_is(settings, tmp_path):
    import h5py

    places = [*settings["station"]["places"], {"class": "lid", "position_mm": [-7, 0, 8]}]
    changes = {
        "classes": ["ring", "lid"],
        "images": 1,
        "station": settings["station"] | {"places": places},
        "camera": {"width": SIDE_PX, "height": SIDE_PX, "fx": 200, "mount_m": [0, -0.05, 0.1]},
        "light": {"rigs": "backlight"},
        "materials": {"by_class": {"lid": "glass"}},
        "files": {"report": False},
    }
    api.generate(write_recipe(tmp_path, **settings | changes), out := tmp_path / "out")
    assert (result := run("check", out)).returncode == 0, result.stdout
    with h5py.File(out / "hdf5/000000.hdf5") as file:
        grey, classes = file["colors"][..., 1], file["class_segmaps"][()]
    assert np.mean((grey < 140) != (classes == 1)) < 0.02
    assert 170 < np.median(grey[classes == 2]) < np.median(grey[classes == 0]) - 3
