"""Stated materials: which faces get them, and which instances share a finish."""

import numpy as np
import pytest
from support import SMALL_CAMERA, job_for, scenes

from partsynth.core.errors import InputError
from partsynth.core.geometry.mesh import area_vectors

OFF = {"enabled": False}
PLANS_ONLY = {"camera": SMALL_CAMERA, "views_per_scene": 1, "occlusion": OFF, "clutter": OFF}


@pytest.fixture(scope="module")
def valve_step(cad, made_once):
    """A block under a red lid, as one sub-assembly; and a passive pin."""

    def write(path):
        document, at = cad["Document"](), cad["at"]
        block = document.part("block", cad["box"]((0, 0, 0), (20, 20, 10)))
        lid = document.part("lid", cad["box"]((1, 1, 10), (19, 19, 12)), (1, 0, 0))
        valve = document.assembly("valve", [(block, at(0, 0, 0)), (lid, at(0, 0, 0))])
        pin = document.part("pin", cad["cylinder"]((0, 0, 0), (0, 0, 1), 6, 25))
        document.assembly("top", [(valve, at(0, 0, 0)), (pin, at(40, 0, 0)), (pin, at(60, 0, 0))])
        document.write(path)

    return made_once("valve.step", write)


@pytest.fixture
def job(valve_step, tmp_path):
    usual = PLANS_ONLY | {"source": valve_step, "classes": ["valve"], "images": 3, "procedures": "hdri_float"}
    return lambda **settings: job_for(tmp_path, **usual | settings)


def areas_mm2(part):
    return {
        stated.choice.get("family"): round(1e6 * np.linalg.norm(area_vectors(mesh.triangles_m), axis=1).sum())
        for stated, mesh in zip(part.materials, part.meshes_by_material, strict=True)
    }


@pytest.mark.parametrize(
    ("materials", "areas"),
    [
        ({"by_part": {"lid": "brass"}}, {None: 1600, "brass": 792}),
        ({"by_class": {"valve": "steel"}, "by_part": {"L*": "glass"}}, {"steel": 1600, "glass": 792}),
        ({"by_part": {"valve": "steel"}, "by_colour": {"#ff0000": "brass"}}, {"steel": 1600, "brass": 792}),
        ({"by_face": {"valve": {"face_at_mm": [0, 5, 5], "material": "gold"}}}, {None: 2192, "gold": 200}),
        ({"by_face": {"valve": {"body_at_mm": [9, 9, 4], "material": "pcb"}}}, {None: 792, "pcb": 1600}),
    ],
)
def test_bodies_and_faces_get_their_materials(job, materials, areas):
    assert areas_mm2(job(materials=materials).inputs.library.targets[0]) == areas


def test_a_path_names_one_use_of_a_passive_part(job):
    library = job(materials={"by_part": {"pin": "steel", "top/pin_2": "brass"}}).inputs.library
    pins = [body.part.materials[0].choice["family"] for body in library.assembly if body.part.name == "pin"]
    assert pins == ["steel", "brass"]


@pytest.mark.parametrize(
    ("materials", "message"),
    [
        ({"by_part": {"lidd": "brass"}}, "Did you mean 'lid'"),
        ({"by_colour": {"#00ff00": "brass"}}, "They have .*#ff0000"),
        ({"by_face": {"valve": {"face_at_mm": [90, 0, 0], "material": "gold"}}}, "is not on 'valve'"),
        ({"threads": ["pinn"]}, "Did you mean 'pin'"),
    ],
)
def test_a_material_for_nothing_is_refused(job, materials, message):
    with pytest.raises(InputError, match=message):
        job(materials=materials)


def colours_by_scene(job, physics):
    plans = [scene.plan for scene in scenes(job, physics)]
    return [np.array([one.material.colour for one in plan.instances if one.body.part.is_target]) for plan in plans]


def test_a_scene_is_one_batch_of_a_stated_material_and_grey_metal_stays_grey(job, physics):
    for choice in ("machined", {"family": "steel", "colour": "#a0a0a0"}):
        settings = {"images": 12, "parts": {"instances_per_class": 4, "distractors": 0}}
        batches = colours_by_scene(job(**settings, materials={"by_class": {"valve": choice}}), physics)
        assert all((batch.max(axis=0) <= 1.03 / 0.97 * batch.min(axis=0)).all() for batch in batches)
        colours = np.concatenate(batches)
        assert np.ptp(colours[:, 0]) > 0.02 and (np.ptp(colours, axis=1) < 0.03 * colours[:, 0]).all()


def test_a_station_keeps_one_finish_unless_told_otherwise(job, physics):
    station = {"feed": "assembly", "random_share": 0}
    for materials, is_steady in (({}, True), ({"by_class": {"valve": "steel"}}, True), ({"batch": "scene"}, False)):
        made = job(classes=["valve", "pin"], procedures="station", station=station, materials=materials)
        colours = np.array(colours_by_scene(made, physics))
        assert (colours.max(axis=0) <= 1.03 / 0.97 * colours.min(axis=0)).all() == is_steady


def test_parts_lie_on_the_stated_surface(job, physics):
    for scene in scenes(job(procedures="bench", materials={"surface": "brushed stainless"}), physics):
        (floor,) = scene.plan.backdrop.surfaces
        along, across = (np.abs(np.diff(floor.texture.astype(float), axis=axis)).mean() for axis in (1, 0))
        assert floor.metalness == 1 and floor.roughness < 0.5 and floor.anisotropy and across > 5 * along
