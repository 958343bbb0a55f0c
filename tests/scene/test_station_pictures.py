"""A gauge's ring under a telecentric lens, and large pictures that share a still."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from support import box_at, job_for, scenes, shot_of, write_parts

from partsynth.batch.worker.frames import make_frame
from partsynth.core.colour import luminance
from partsynth.core.geometry.camera import Camera
from partsynth.core.geometry.transforms import inverse, looking_along, pose
from partsynth.core.plan import PLAIN, Instance, Lamp, Room, ScenePlan, Travel
from partsynth.scene.quality import QUALITIES, Pass, Quality


def test_a_backlit_ring_measures_the_same_at_two_heights(renderer, physics, tmp_path):
    source, diameters_px = (
        write_parts(tmp_path / "parts", {"ring": trimesh.creation.annulus(6, 10, 3, sections=180)}),
        [],
    )
    for height_mm in (2, 60):
        places = [{"class": "ring", "position_mm": [0, 0, height_mm]}]
        job = job_for(
            tmp_path,
            source=source,
            images=1,
            seed=height_mm,
            procedures="station",
            station={"feed": "placed", "places": places, "random_share": 0},
            camera={"projection": "telecentric", "field_mm": 32, "width": 160, "height": 120, "mount_m": [0, 0, 0.15]},
            light={"rigs": "backlight"},
            sensor={"channels": "mono", "bits": 12, "linear": True, "vignette": 0},
            files={"picture": "png"},
        )
        scene = next(scenes(job, physics))
        renderer.show(scene.plan)
        linear = renderer.picture((view := next(scene.views)).shot, QUALITIES["draft"])()
        frame = make_frame(scene.geometry.context.recipe, job.tasks[0], scene.plan, view, linear, 0.8 * scene.plan.gain)
        on_ring = view.labels.instance_map > 0
        black, white = np.median(frame.picture[on_ring]), np.median(frame.picture[~on_ring])
        areas_px = np.array([np.sum((white - frame.picture) / (white - black)), on_ring.sum()])
        diameters_px.append(2 * np.sqrt(areas_px / np.pi / (1 - 0.6**2)))
        assert view.labels.depth_m[on_ring] == pytest.approx(0.15 - (height_mm + 1.5) / 1000, abs=1e-6)
    assert diameters_px[0] == pytest.approx(diameters_px[1], abs=0.2)
    assert np.ravel(diameters_px) == pytest.approx(100, abs=0.3)


def test_a_picture_over_a_still_is_the_whole_render_whatever_came_before(renderer, monkeypatch):
    monkeypatch.setattr("partsynth.scene.renderer.LARGE_PX", 0)
    camera, view = (
        Camera(160, 128, 200, 200, 79.5, 63.5),
        inverse(pose(looking_along(np.array([0, 0.2, -1])), (0, -0.2, 1))),
    )
    table, stop = box_at((2, 2, 0.1), (0, 0, -0.05), 0), box_at((0.1, 0.3, 0.05), (-0.25, 0, 0.025), 0)
    scenery = (
        Instance(table, scenery=True),
        Instance(stop, material=replace(PLAIN, colour=(0.8, 0.1, 0.1)), scenery=True),
    )
    sun = Lamp("sun", (1, 1, 1), 1.5, np.array([-1.0, 0, 0.7]), np.zeros(3), 0.4)
    quality = Quality(Pass(8), still_step=1)

    def picture(places, steady=True):
        ride = Travel(np.array([0.05, 0, 0]), range(2))
        parts = [Instance(box_at((0.1, 0.1, 0.14), (x, y, 0.07)), travel=ride) for x, y in places]
        renderer.show(ScenePlan((*parts, *scenery), (sun,), Room((), (1, 1, 1)), steady=steady))
        shot = shot_of([one.at(1).body for one in (*parts, *scenery)], camera, view)
        return renderer.picture(replace(shot, focus_m=1.0, seed=len(places), time=1), quality)()

    two = [(-0.1, 0.15), (0.05, -0.15)]
    first, whole = picture(two), picture(two, steady=False)
    renderer._stills.clear()
    empty, again = picture([]), picture(two)
    assert len(renderer._stills) == 1 and again.tobytes() == first.tobytes()
    changed = np.abs(luminance(whole - empty)) > 0.1  # the parts and their long shadows
    errors = np.abs(luminance(first - whole))
    assert changed.mean() > 0.05 and errors[changed].mean() < 0.04 and errors.mean() < 0.015
