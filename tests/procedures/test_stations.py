"""Stations: where their parts go, what stays the same, and what is refused."""

from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pytest
import trimesh
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation
from support import SMALL_CAMERA, job_for, nut, scenes, touch, world_points, write_parts

from partsynth.batch.job import prepare_job
from partsynth.commands.generating.init import JOBS
from partsynth.core.errors import InputError
from partsynth.core.geometry.transforms import apply, inverse, pose
from partsynth.core.parts import Placed
from partsynth.io.sources import read_source
from partsynth.procedures.catalogue import PlannedScene
from partsynth.recipe.starter import starter_recipe
from partsynth.recipe.text import load_recipe
from partsynth.shapes.convex_pieces import convex_pieces_m

REGION = [[-40, -30, 0], [40, 30, 30]]
PLACES = [
    {"class": "nut", "position_mm": [-20, 5, 2.4], "rotation_deg": [0, 0, 30]},
    {"class": "hook", "position_mm": [10, -20, 12], "rotation_deg": [10, 20, 30], "name": "left"},
]


def boxes(*corners):
    return trimesh.util.concatenate([trimesh.creation.box(bounds=np.array(pair, float)) for pair in corners])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stations")
    hook = boxes(([0, 0, 0], [24, 3, 3]), ([0, 3, 0], [3, 12, 3]), ([21, 3, 0], [24, 9, 3]))
    ring = trimesh.creation.annulus(7.5, 10, 2.5, sections=24)
    write_parts(folder / "parts", {"ring": ring, "hook": hook, "nut": nut(12)})
    walls = [([x, -32, 0], [x + 2, 32, 30]) for x in (-42, 40)] + [([-40, y, 0], [40, y + 2, 30]) for y in (-32, 30)]
    boxes(([-42, -32, -3], [42, 32, 0]), *walls, ([9, -30, 0], [10, 30, 22])).export(folder / "tote.stl")
    boxes(([-150, -40, -20], [150, 40, 0])).export(folder / "plate.stl")
    boxes(([-60, -40, -20], [0, 40, 0]), ([0, -40, -20], [60, 40, 8])).export(folder / "step.stl")
    return folder


def station_job(folder, station, images=1, **settings):
    settings = {"source": "parts", "procedures": {"station": 1}} | settings
    settings["camera"] = SMALL_CAMERA | settings.get("camera", {})
    return job_for(folder, images=images, station={"random_share": 0} | station, **settings)


def planned(job):
    """Without physics, which only a pile needs."""
    return [PlannedScene(job.inputs, task, None, None) for task in job.tasks]


def parts_of(scene):
    return [instance for instance in scene.geometry.instances if not instance.scenery]


def world_from_part(body):
    return body.world_from_model @ body.part.model_from_part


def test_placed_poses_fill_their_tolerance_and_never_leave_it(folder):
    job = station_job(folder, {"places": PLACES, "tolerance_mm": 0.5, "tolerance_deg": 2}, images=300)
    errors = []
    for scene in planned(job):
        for instance, place in zip(parts_of(scene), PLACES, strict=True):
            nominal = Rotation.from_euler("xyz", place["rotation_deg"], degrees=True)
            actual = world_from_part(instance.body)
            turn = (Rotation.from_matrix(actual[:3, :3]) * nominal.inv()).as_rotvec(degrees=True)
            errors.append([*(1000 * actual[:3, 3] - place["position_mm"]), *turn])
            assert np.allclose(
                world_from_part(instance.nominal), pose(nominal.as_matrix(), np.divide(place["position_mm"], 1000))
            )
    assert [instance.nominal.path for instance in parts_of(scene)] == ["place_1", "left"]
    errors = np.array(errors)
    assert np.abs(errors[:, 2:5]).max() < 1e-9
    for fractions in (errors[:, [0, 1, 5]] / [0.5, 0.5, 2]).T:
        assert 0.97 < -fractions.min() <= 1 and 0.97 < fractions.max() <= 1
        assert np.histogram(fractions, 4, (-1, 1))[0].min() > 0.2 * len(fractions)


def test_an_assembly_moves_as_one_and_keeps_its_paths(folder, demo_step):
    station = {"feed": "assembly", "tolerance_mm": 3, "tolerance_deg": 0, "assembly_position_mm": [0, 0, 100]}
    job = station_job(folder, station, images=8, source=demo_step, classes=["bracket"])
    shifts = []
    for scene in planned(job):
        pairs = list(zip(parts_of(scene), job.inputs.library.assembly, strict=True))
        moves = np.array([one.body.world_from_model @ inverse(drawn.world_from_model) for one, drawn in pairs])
        assert np.allclose(moves, pose(translation=[*moves[0, :2, 3], 0.1]))
        assert all(one.nominal.path == drawn.path for one, drawn in pairs)
        shifts.append(moves[0, :2, 3])
    assert 0.002 < np.abs(shifts).max() <= 0.003
    assert job.inputs.recipe.slivers_in("station").visible == 0


def test_loose_parts_lie_on_each_level_of_the_scenery_and_within_the_region(folder, blender):
    station = {"scenery": "step.stl", "region_mm": [[-55, -35, 0], [55, 35, 30]]}
    levels = set()
    for scene in planned(station_job(folder, station, images=4, parts={"instances_per_class": 2})):
        bodies = [instance.body for instance in scene.geometry.instances]
        assert len(bodies) == 7 and not any(touch(one, other) for one, other in combinations(bodies, 2))
        for body in bodies[:-1]:
            assert (np.abs(world_points(body)[:, :2]) <= [0.055, 0.035]).all() and touch(body, bodies[-1], 1e-4)
            levels.add(round(1000 * world_points(body)[:, 2].min()))
    assert levels == {0, 8}


def test_loose_parts_fall_into_a_dish_and_not_beside_it(folder, physics):
    trimesh.creation.revolve([[0, -3], [50, 17], [50, 20], [0, 0]], sections=16).export(folder / "dish.stl")
    job = station_job(folder, {"scenery": "dish.stl"}, classes=["hook"], parts={"instances_per_class": 3})
    bodies = [instance.body for instance in parts_of(next(scenes(job, physics)))]
    assert len(bodies) == 3 and all(world_points(body)[:, 2].min() > 0 for body in bodies)


def test_a_belt_carries_its_parts_in_and_out_of_the_image(folder):
    station = {"scenery": "plate.stl", "region_mm": REGION, "belt_mm_per_frame": [-20, 0, 0]}
    job = station_job(folder, station, images=12, parts={"instances_per_class": 1}, camera={"mount_m": [0, 0, 0.11]})
    (scene,) = planned(job)
    frames = [{target.instance_id: target for target in view.labels.targets} for view in scene.views]
    entered = left = 0
    for before, after in pairwise(frames):
        for number in before.keys() & after.keys():
            moved = after[number].camera_from_model - before[number].camera_from_model
            assert np.allclose(moved, pose(translation=(-0.02, 0, 0)) - np.eye(4))
        # A frame's travel is 26 px: none appears or vanishes in the middle of the image.
        assert all(after[number].silhouette_box.left > 160 - 32 for number in after.keys() - before.keys())
        assert all(before[number].silhouette_box.right < 32 for number in before.keys() - after.keys())
        entered, left = entered + len(after.keys() - before.keys()), left + len(before.keys() - after.keys())
    assert entered > 5 and left > 5


def test_a_station_stays_the_same_and_mixes_in_its_random_share(folder):
    station = {"scenery": "plate.stl", "region_mm": REGION, "random_share": 0.25, "light_tolerance": 0.05}
    job = station_job(folder, station, images=12, camera={"mount_m": [0, -0.1, 0.2]}, parts={"instances_per_class": 1})
    assert Counter(task.procedure for task in job.tasks) == {"station": 9, "station_random": 3}
    tasks = [task for task in job.tasks if task.procedure == "station"][:4]
    first, *others = made = [PlannedScene(job.inputs, task, None, None) for task in tasks]
    views = [next(scene.views) for scene in made]
    for scene in others:
        assert np.array_equal(scene.plan.backdrop.surfaces[0].texture, first.plan.backdrop.surfaces[0].texture)
        assert repr((scene.plan.lamps, scene.plan.backdrop.sky)) == repr((first.plan.lamps, first.plan.backdrop.sky))
        assert scene.plan.instances[-1].material == first.plan.instances[-1].material
    assert all(np.allclose(inverse(view.shot.camera_from_world)[:3, 3], [0, -0.1, 0.2]) for view in views)
    assert 0 < np.abs(2 ** np.array([view.exposure_ev for view in views]) - 1).max() <= 0.05
    free = PlannedScene(job.inputs, next(task for task in job.tasks if task.procedure != "station"), None, None)
    assert not free.plan.steady and not any(instance.scenery for instance in free.plan.instances)


def cut_depth(one, other):
    """By Blender's nearest points, which the simulation's own checks do not use."""
    from mathutils.bvhtree import BVHTree

    shape = trimesh.Trimesh(world_points(one), one.part.mesh.faces)
    points = np.concatenate([shape.vertices, trimesh.sample.sample_surface(shape, 1500, seed=1)[0]])
    solid = world_points(other)
    points = 1000 * points[((points > solid.min(axis=0)) & (points < solid.max(axis=0))).all(axis=1)]
    tree = BVHTree.FromPolygons((1000 * solid).tolist(), other.part.mesh.faces.tolist())

    def is_inside(point):
        hits = ((tree.ray_cast(point, way)[1], way) for way in ((0.3, 0.5, 0.8), (-0.6, 0.1, -0.7), (0.2, -0.9, 0.1)))
        return all(normal and np.dot(normal, way) > 0 for normal, way in hits)

    return max((tree.find_nearest(point)[3] for point in points.tolist() if is_inside(point)), default=0) / 1000


def test_no_part_of_a_pile_cuts_another_or_the_tote_or_hangs_in_the_air(folder, physics):
    station = {"feed": "pile", "scenery": "tote.stl"}
    job = station_job(folder, station, images=2, classes=["ring", "hook"], parts={"in_bin": 26})
    piles, hooked = [[instance.body for instance in scene.geometry.instances] for scene in scenes(job, physics)], 0
    for *bodies, tote in piles:
        centres = np.array([body.centre_m for body in bodies])
        assert len(bodies) == 26 and (np.abs(centres[:, :2]) < [0.04, 0.03]).all()
        assert centres[:, 0].min() < 0.009 and centres[:, 0].max() > 0.01, "both sides of the divider"
        for body in bodies:
            close = [other for other in bodies if 0 < np.linalg.norm(other.centre_m - body.centre_m) < 0.027]
            size = body.part.size_m
            assert any(touch(body, other, 0.01 * size) for other in (tote, *close))
            for other in (other for other in (tote, *close) if touch(body, other)):
                assert max(cut_depth(body, other), cut_depth(other, body)) < 0.01 * size
            hull = Delaunay(apply(body.world_from_model, 0.8 * body.part.hull[0]))
            hooked += any((hull.find_simplex(world_points(other)) >= 0).any() for other in close)
    assert hooked > 8, "parts reach into each other's hollows"

    physics.drop(Placed(tote.part, np.eye(4)), [])
    again = PlannedScene(job.inputs, job.tasks[1], physics.drop, None, physics.settle).geometry.instances
    assert all(
        np.array_equal(a.body.world_from_model, b.world_from_model) for a, b in zip(again, piles[1], strict=True)
    )


def test_convex_pieces_hold_the_part_and_leave_its_hole_open(folder):
    ring = next(part for part in station_job(folder, {}).inputs.library.parts if part.name == "ring")
    pieces, points = convex_pieces_m(ring), np.random.default_rng(0).uniform(-0.011, 0.011, (4000, 3)) * [1, 1, 0.1]
    inside = np.any([Delaunay(piece).find_simplex(points) >= 0 for piece in pieces], axis=0)
    radii = 1000 * np.linalg.norm(points[:, :2], axis=1)
    assert inside[(radii > 7.6) & (radii < 9.8)].mean() > 0.98 and not inside[(radii < 7.2) | (radii > 10)].any()


@pytest.mark.parametrize(
    ("station", "settings", "message"),
    [
        ({"places": [{"class": "nut", "position_mm": [0, 0, -10]}], "scenery": "plate.stl"}, {}, "inside the scenery"),
        ({"places": PLACES[:1] * 2}, {}, "place_1 lies inside 'nut' at place_2"),
        ({"places": [{"class": "nutt", "position_mm": [0, 0, 0]}]}, {}, "no class 'nutt'.*nut"),
        ({"places": [{"class": "nut"}]}, {}, "station.places.1 must be like"),
        ({"feed": "placed"}, {}, "needs station.places"),
        ({"feed": "assembly"}, {}, "only loose parts"),
        ({"places": PLACES}, {"camera": {"mount_m": [1, 0, 0.2], "look_at_m": [1, 0, 0]}}, "sees no place"),
        (
            {"places": [{"class": "nut", "position_mm": [0, 0, -40]}], "scenery": "plate.stl"},
            {"camera": {"mount_m": [0, 0, 0.2]}},
            "sees no place.*hidden",
        ),
        ({"scenery": "plate.stl"}, {"camera": {"mount_m": [0, 0, -0.01]}}, "camera is inside"),
        ({"region_mm": REGION}, {"camera": {"mount_m": [0, 0, -0.3]}}, "beneath the floor"),
        ({"region_mm": REGION}, {"camera": {"mount_m": [1, 0, 0.2], "look_at_m": [1, 0, 0]}}, "none of the region"),
        ({"region_mm": [[-5, -5, 0], [5, 5, 30]]}, {}, "smaller than 'hook'"),
        ({"region_mm": [[-0.04, -0.03, 0], [0.04, 0.03, 0.03]], "feed": "pile"}, {}, "smaller than.*in mm"),
        ({"region_mm": [[-99, -1, 0], [99, 1, 30]], "feed": "belt"}, {}, "smaller than"),
        ({"region_mm": [[-40, -30, -15], [40, 30, -5]], "scenery": "plate.stl"}, {}, "inside or beneath the scenery"),
        ({"region_mm": REGION}, {"parts": {"instances_per_class": 40}}, "no room for 120 parts"),
        ({"region_mm": REGION, "feed": "pile"}, {"parts": {"in_bin": 900}}, "no room for 900 parts"),
        ({"belt_mm_per_frame": [0, 0, 0]}, {}, "a belt is level and moves"),
        ({"belt_mm_per_frame": [300, 0, 0], "region_mm": REGION}, {"views_per_scene": 1000}, "the limit is 5,000"),
        ({"scenery": "plates.stl"}, {}, "station.scenery: .*does not exist.*plate.stl"),
        ({"scenery": "parts/Classes/ring.ply"}, {}, "nothing but targets"),
    ],
)
def test_a_station_that_cannot_work_is_refused(folder, station, settings, message):
    with pytest.raises(InputError, match=message):
        station_job(folder, station, **settings)


def test_scenery_from_a_blend_is_rendered_where_it_is_labelled(folder, blender, renderer):
    from partsynth.scene.quality import QUALITIES

    scene = blender.data.scenes.new("fixture")
    scene.unit_settings.scale_length = 0.001
    block = trimesh.creation.box(bounds=[[-40, -10, 0], [-20, 10, 30]])
    (data := blender.data.meshes.new("block")).from_pydata(block.vertices.tolist(), [], block.faces.tolist())
    data.materials.append(red := blender.data.materials.new("red"))
    red.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = (0.8, 0, 0, 1)
    scene.collection.objects.link(item := blender.data.objects.new("jaw", data))
    item.modifiers.new("mirror", "MIRROR")
    blender.data.libraries.write(str(folder / "fixture.blend"), {scene})

    places = [{"class": "nut", "position_mm": [0, 0, 2.4]}]
    settings = {"camera": {"mount_m": [0, 0, 0.12]}, "materials": {"by_class": {"nut": "steel"}}}
    (made,) = planned(station_job(folder, {"scenery": "fixture.blend", "places": places}, **settings))
    renderer.show(made.plan)
    view = next(made.views)
    picture, jaws = renderer.picture(view.shot, QUALITIES["draft"])(), view.labels.instance_map == 2
    assert view.labels.depth_m[60, [32, 128]] == pytest.approx(0.09) and jaws[60, [32, 128]].all()
    is_red = picture[..., 0] > 3 * picture[..., 1]
    assert (is_red & jaws).sum() > 0.85 * (is_red | jaws).sum()


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("source", ["parts", "step"])
def test_a_starter_runs_as_it_is(folder, demo_step, source, job):
    path, recipe = demo_step if source == "step" else folder / source, folder / "starter.yaml"
    recipe.write_text(starter_recipe(read_source(path), path, folder, job), encoding="utf-8")
    made = prepare_job(load_recipe(recipe, ["images=1", "camera.width=160", "camera.height=120"]))
    assert not [note for note in made.notes if "station" in note]
    assert ("station" in made.inputs.recipe.mix) == (job != "handheld")
    if job not in ("handheld", "bin-picking"):
        targets = next(planned(made)[0].views).labels.visible_targets
        assert targets and (job == "belt" or all(target.visible_fraction == 1 for target in targets))
