"""Materials, lamps, clutter and occlusion, judged by plans and labels. Nothing is rendered."""

from collections import Counter
from dataclasses import astuple, replace
from itertools import combinations

import numpy as np
import pytest
import trimesh
from support import SMALL_CAMERA, bodies_of, job_for, nut, part_from, scenes, touch, views, world_points, write_parts

from partsynth.core.colour import black_body, to_srgb
from partsynth.core.errors import InputError
from partsynth.core.geometry.shading import softened_edges
from partsynth.core.geometry.transforms import pose, random_rotation
from partsynth.core.parts import Part
from partsynth.procedures.clutter.placement import CLEARLY_ANOTHER_SHAPE
from partsynth.procedures.clutter.shapes import random_shape
from partsynth.shapes.similarity import is_shaped_like_a_target, shape_likeness

CLASSES = ["manhole-box", "geometric-plate", "bracket"]
OFF = {"enabled": False}
PLANS_ONLY = {"views_per_scene": 1, "occlusion": OFF, "camera": SMALL_CAMERA}
NO_CLUTTER = {"shapes": 0, "look_alikes": 0, "hard_negatives": 0, "empty_share": 0}


@pytest.fixture
def demo(demo_step, tmp_path):
    def job(**settings):
        usual = {"source": demo_step, "classes": CLASSES, "camera": SMALL_CAMERA, "procedures": "hdri_float"}
        return job_for(tmp_path, **usual | settings)

    return job


@pytest.fixture
def nuts(tmp_path):
    """A target, a passive part much like it, and two that are not."""
    others = {"large nut": nut(23), "rod": trimesh.creation.cylinder(1.5, 22), "cube": trimesh.creation.box([12] * 3)}
    return write_parts(tmp_path / "parts", {"nut": nut(20)}, others)


def fractions_of(job, physics):
    return np.array([t.visible_fraction for view in views(job, physics) for t in view.labels.visible_targets])


@pytest.mark.parametrize("band", [(0.15, 0.35), (0.4, 0.6), (0.65, 0.85)])
def test_floating_targets_lie_in_the_band(demo, physics, band):
    job = demo(images=20, procedures=["hdri_float", "room_float"], occlusion={"visible": band})
    shares = fractions_of(job, physics)
    assert len(shares) > 50 and np.mean((shares >= band[0]) & (shares <= band[1])) >= 0.9


def test_bands_follow_their_weights_and_resting_parts_are_covered_too(demo, physics):
    shares = fractions_of(demo(images=25, occlusion={"visible": [[0.2, 0.4, 1], [0.8, 1, 3]]}), physics)
    assert [np.mean(shares <= 0.4), np.mean(shares >= 0.8)] == pytest.approx([0.25, 0.75], abs=0.08)
    dropped = fractions_of(demo(images=10, procedures="hdri_drop", occlusion={"visible": [0.3, 0.6]}), physics)
    assert np.mean(dropped <= 0.6) > 0.85


def test_occluders_touch_nothing_and_stay_above_the_floor(demo, physics):
    job = demo(images=4, procedures="room_drop", occlusion={"visible": [0.2, 0.4]})
    plans = [scene.plan for scene in scenes(job, physics)]
    pairs = [(plan, one.body) for plan in plans for one in plan.instances if one.state == "occluder"]
    assert len(pairs) > 1
    for plan, occluder in pairs:
        others = [one.body for one in plan.instances if one.state != "hidden" and one.body is not occluder]
        assert world_points(occluder)[:, 2].min() > 0 and not any(touch(occluder, other) for other in others)


@pytest.mark.parametrize("truncated", [0, 1])
def test_truncation_has_its_own_setting(demo, physics, truncated):
    settings = {"visible": [0.1, 1], "truncated": truncated}
    job = demo(images=10, classes=["manhole-box"], parts={"instances_per_class": 1}, occlusion=settings)
    targets = [view.labels.targets[0] for view in views(job, physics)]
    cut = np.mean([target.silhouette.sum() < 0.97 * target.canvas_px for target in targets])
    assert cut == pytest.approx(truncated, abs=0.2)


def described(job, physics):
    (scene,) = scenes(job, physics)
    plan, shown = scene.plan, list(scene.views)
    instances = [instance for instance in plan.instances if instance.state != "occluder"]
    return {
        "bodies": [instance.body.world_from_model.tolist() for instance in instances],
        "materials": [(instance.material, instance.marks) for instance in instances],
        "lamps": repr([astuple(lamp) for lamp in plan.lamps]),
        "backdrop": repr(plan.backdrop),
        "cameras": [view.labels.camera_from_world.tolist() for view in shown],
        "labels": [view.labels.instance_map.tobytes() for view in shown],
        "exposure": [view.exposure_ev for view in shown],
    }


@pytest.mark.parametrize("procedure", ["room_drop", "hdri_float", "assembly", "bin", "bench"])
def test_switching_one_group_off_changes_nothing_else(demo, physics, procedure):
    settings = {"images": 2, "procedures": procedure, "parts": {"in_bin": 5}}
    settings["bench"] = {"lamps": 1}
    usual = described(demo(**settings), physics)
    effects = {"materials": {"materials"}, "light": {"lamps"}, "sensor": set(), "occlusion": {"cameras", "labels"}}
    for group, may_change in effects.items():
        without = described(demo(**settings, **{group: OFF}), physics)
        changed = {key for key in usual if usual[key] != without[key]}
        assert changed <= may_change and (changed or group in ("sensor", "occlusion")), group
    bare = described(demo(**settings, clutter=OFF), physics)
    count = len(bare["bodies"])
    assert count < len(usual["bodies"])
    without_clutter = usual | {key: usual[key][:count] for key in ("bodies", "materials")}
    assert {key for key in usual if without_clutter[key] != bare[key]} <= {"labels"}


def test_each_class_gets_the_material_that_it_is_given(demo, physics):
    by_class = {"manhole-box": "rubber", "bracket": "#2060c0", "geometric-plate": "own"}
    found = {name: [] for name in by_class}
    for scene in scenes(demo(images=8, **PLANS_ONLY, materials={"by_class": by_class}), physics):
        for instance in scene.plan.instances:
            found.get(instance.body.part.name, []).append(instance.material)
    assert all(one.roughness >= 0.6 and not one.metalness and not one.source_colours for one in found["manhole-box"])
    assert all(one.source_colours for one in found["geometric-plate"])
    ratios = 255 * to_srgb(np.array([one.colour for one in found["bracket"]])) / [0x20, 0x60, 0xC0]
    assert 0.02 < np.abs(ratios - 1).max() <= 0.0401 and not any(one.metalness for one in found["bracket"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"materials": {"by_class": {"nutt": "cast"}}}, "no class 'nutt'"),
        ({"materials": {"by_class": {"nut": "steal"}}}, "'steal' is not known"),
        ({"materials": {"by_class": {"nut": ""}}}, "in quotes"),
        ({"materials": {"by_class": {"nut": "own"}}}, "no colours"),
        ({"occlusion": {"visible": [60, 80]}}, "from 0 to 1"),
        ({"keypoints": {"points": {"nut": [[900, 0, 0]]}}}, "far from 'nut'"),
        ({"procedures": "photo"}, "needs assets.photos"),
        ({"procedures": "environment"}, "needs environment.file"),
        ({"clutter": {"folder": "parts/Classes"}}, "shape of the target 'nut'"),
        ({"clutter": {"folder": "nowhere"}}, "no folder with meshes"),
    ],
)
def test_a_setting_that_cannot_hold_is_refused(nuts, tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        job_for(tmp_path, source=nuts, **settings)


def test_only_outer_edges_are_softened():
    mesh = part_from(trimesh.creation.box((2, 2, 2))).mesh
    distances, rounded = softened_edges(mesh)
    assert np.abs(rounded) == pytest.approx(np.full(rounded.shape, 3**-0.5))
    # At a triangle's middle, a third of the way from each of its two sharp edges.
    assert distances.mean(axis=1).min(axis=1) == pytest.approx(np.full(12, 2 / 3))
    hollow = type(mesh)(mesh.vertices_m, mesh.faces[:, ::-1], -mesh.normals)
    assert softened_edges(hollow)[0].min() > 100


def test_rigs_share_the_stated_strength_and_temperature(demo, physics):
    assert black_body(6000) == pytest.approx([1, 1, 1])
    for rig, counts in {"single": {1}, "studio": {1, 2, 3}, "ceiling": {2, 3, 4}, "ring": {1}}.items():
        light = {"rigs": rig, "strength": 2, "temperature_k": 3000, "tint": 0}
        rigs = [s.plan.lamps for s in scenes(demo(images=12, light=light, clutter=OFF, **PLANS_ONLY), physics)]
        assert {len(lamps) for lamps in rigs} == counts
        assert [sum(lamp.strength for lamp in lamps) for lamps in rigs] == pytest.approx([2] * 12)
        assert all(lamp.colour[0] > 1.3 * lamp.colour[1] > 2 * lamp.colour[2] for lamps in rigs for lamp in lamps)


@pytest.mark.parametrize("seed", range(4))
def test_likeness_ignores_the_frame_and_tells_shapes_apart(seed):
    rng = np.random.default_rng(seed)
    wedge = part_from(trimesh.convex.convex_hull([[0, 0, 0], [9, 0, 0], [0, 5, 0], [0, 0, 2], [9, 0, 2], [0, 5, 2]]))
    turned = Part.centred("", wedge.mesh.transformed(pose(random_rotation(rng), rng.normal(size=3))))
    assert shape_likeness(wedge, turned) > 0.97
    assert shape_likeness(part_from(nut(1)), wedge) < 0.8
    distractor = random_shape(rng)
    assert distractor.mesh.bounds_m == pytest.approx(np.array([[-1] * 3, [1] * 3]))


def colours_of(part, material):
    return set(map(tuple, part.mesh.colours)) if material.source_colours else {material.colour}


@pytest.mark.parametrize("seed", range(40))
def test_a_composite_is_closed_faces_outwards_and_has_fittings(seed):
    mesh = random_shape(np.random.default_rng(seed), composite_fraction=1).mesh
    pieces = trimesh.Trimesh(mesh.vertices_m, mesh.faces).split(only_watertight=False, repair=False)
    assert len(pieces) >= 4 and all(piece.is_watertight and piece.volume > 0 for piece in pieces)
    assert mesh.colours.sum(axis=1) == pytest.approx(1) and mesh.colours[:, 0].any()


def test_shapes_and_occluders_often_have_a_target_s_colour_but_never_its_shape(tmp_path, physics):
    simple = {"block": trimesh.creation.box((20, 16, 14)), "pin": trimesh.creation.cylinder(8, 20)}
    materials = {"by_class": dict.fromkeys(simple, "#d01010")}
    settings = {"procedures": "hdri_float", "images": 16, "views_per_scene": 1, "camera": SMALL_CAMERA}
    settings["occlusion"] = {"visible": [[0.85, 1], [0.3, 0.85]]}
    job = job_for(tmp_path, source=write_parts(tmp_path / "parts", simple), materials=materials, **settings)
    shapes, occluders = [], []
    for scene in scenes(job, physics):
        for one in (one for one in scene.plan.instances if not one.body.part.is_target):
            (occluders if one.state == "occluder" else shapes).append((one.body, one.material))
    for things in (shapes, occluders):
        red = [not material.style and material.colour[0] > 20 * max(material.colour[1:]) for _, material in things]
        assert len(things) > 10 and 0.2 < np.mean(red) < 0.7
        assert not any(is_shaped_like_a_target(body.part, job.inputs.library.targets) for body, _ in things)


def added(nuts, tmp_path, physics, **clutter):
    settings = {"procedures": "hdri_float", "images": 20, "clutter": NO_CLUTTER | clutter} | PLANS_ONLY
    job = job_for(tmp_path, source=nuts, parts={"instances_per_class": 1, "distractors": 0}, **settings)
    return [scene.plan.instances for scene in scenes(job, physics)]


def test_look_alikes_share_a_target_s_material_and_size_but_not_its_shape(nuts, tmp_path, physics):
    pairs = [instances for instances in added(nuts, tmp_path, physics, look_alikes=1) if len(instances) == 2]
    assert len(pairs) >= 16
    for first, second in pairs:
        target, other = first.body.part, second.body.part
        assert replace(second.material, source_colours=False) == first.material and not other.is_target
        assert first.material.colour in colours_of(other, second.material) and first.marks == second.marks
        assert 0.7 < other.size_m / target.size_m < 1.4 and shape_likeness(target, other) < CLEARLY_ANOTHER_SHAPE


def test_passive_parts_that_resemble_a_target_come_more_often(nuts, tmp_path, physics):
    names = Counter(i.body.part.name for s in added(nuts, tmp_path, physics, hard_negatives=2) for i in s[1:])
    assert names["large nut"] > 0.8 * names.total() > 25


def test_the_user_s_meshes_are_brought_to_the_targets_size(nuts, tmp_path, physics):
    (tmp_path / "tools").mkdir()
    trimesh.creation.cone(100, 900).export(tmp_path / "tools/spike.stl")
    plans = added(nuts, tmp_path, physics, folder="tools", from_folder=2)
    sizes = [one.body.part.size_m for instances in plans for one in instances if one.body.part.name == "spike"]
    assert len(sizes) > 30 and 0.01 < min(sizes) < max(sizes) < 0.045


def test_only_distractors_are_scaled_and_none_into_a_target(nuts, tmp_path, physics):
    settings = {"procedures": "hdri_float", "images": 6, "views_per_scene": 1, "clutter": OFF}
    job = job_for(tmp_path, source=nuts, parts={"distractor_scale": [0.5, 2]}, **settings)
    sizes = {(b.part.name, round(b.part.size_m, 9)) for scene in scenes(job, physics) for b in bodies_of(scene)}
    counts = Counter(name for name, _ in sizes)
    assert counts["nut"] == counts["large nut"] == 1 and min(counts["rod"], counts["cube"]) > 3


@pytest.mark.parametrize("procedure", ["room_drop", "room_float", "assembly", "bench"])
def test_clutter_overlaps_nothing(demo, physics, procedure):
    settings = {"images": 1, "procedures": procedure}
    parts = len(bodies_of(next(scenes(demo(**settings, clutter=OFF), physics))))
    bodies = bodies_of(next(scenes(demo(**settings, clutter={"look_alikes": 2, "hard_negatives": 2}), physics)))
    assert len(bodies) > parts + 4
    assert not any(
        touch(bodies[one], bodies[other]) for one, other in combinations(range(len(bodies)), 2) if other >= parts
    )


def test_a_chosen_fraction_of_pictures_has_no_target(demo, physics):
    job = demo(images=30, clutter={"empty_share": 0.3}, occlusion=OFF)
    assert sum(not view.labels.targets for view in views(job, physics)) in (8, 9, 10)


def test_an_assembly_can_be_half_built(demo, physics):
    parts = {"passive_left_out": 0.5, "targets_left_out": 1}
    job = demo(procedures="assembly", images=6, views_per_scene=1, parts=parts, clutter=OFF)
    passive = sum(not body.part.is_target for body in job.inputs.library.assembly)
    built = [(bodies_of(scene), next(scene.views)) for scene in scenes(job, physics)]
    assert all(
        sum(body.part.is_target for body in bodies) == len(view.labels.visible_targets) == 1 for bodies, view in built
    )
    assert np.mean([len(bodies) - 1 for bodies, _ in built]) == pytest.approx(passive / 2, rel=0.25)


@pytest.mark.parametrize("size", [5, 600])
def test_a_bin_holds_a_pile_in_which_each_part_rests(tmp_path, physics, size):
    source = write_parts(
        tmp_path / "parts", {"nut": nut(size), "bar": trimesh.creation.box([size, size / 4, size / 5])}
    )
    job = job_for(
        tmp_path, source=source, procedures="bin", images=2, parts={"in_bin": 16}, clutter=OFF, camera=SMALL_CAMERA
    )
    (scene,) = scenes(job, physics)
    *parts, container = bodies = bodies_of(scene)
    assert len(parts) >= 14 and not any(touch(one, other) for one, other in combinations(bodies, 2))
    low, high = world_points(container).min(axis=0), world_points(container).max(axis=0)
    for part in parts:
        assert (part.centre_m > low).all() and (part.centre_m[:2] < high[:2]).all()
        steps = np.array([0.005, 0.01]) * part.part.size_m
        assert any(touch(part, other, step) for step in steps for other in bodies if other is not part)
    assert sum(world_points(part)[:, 2].min() > 0.1 * part.part.size_m for part in parts) >= 3
    assert all(view.labels.camera_from_world[2, 2] < -0.4 for view in scene.views)


@pytest.mark.parametrize("procedure", ["hdri_float", "room_drop", "assembly", "bench"])
def test_all_views_of_a_scene_show_the_same_things_however_many_are_made(demo, physics, procedure):
    settings = {"procedures": procedure, "views_per_scene": 5, "occlusion": {"visible": [0.3, 0.6]}}
    (whole,), (short,) = (scenes(demo(images=images, **settings), physics) for images in (5, 1))
    states = [instance.state for instance in whole.plan.instances]
    assert "occluder" in states and states == [instance.state for instance in short.plan.instances]
    shown, (alone,) = list(whole.views), short.views
    assert not any(states[number - 1] == "hidden" for view in shown for number in view.labels.instances)
    assert np.array_equal(alone.labels.depth_m, shown[0].labels.depth_m)
