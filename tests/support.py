"""Small parts, recipes and runs for the tests."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import trimesh

from partsynth.batch.job import prepare_job
from partsynth.core.geometry.shading import shaded_mesh
from partsynth.core.geometry.transforms import apply, pose
from partsynth.core.parts import Part, Placed
from partsynth.core.plan import PLAIN, Instance, Room, ScenePlan, Shot
from partsynth.labels.bodies import Bodies
from partsynth.labels.trace import trace
from partsynth.procedures.catalogue import PlannedScene
from partsynth.recipe.settings import IgnoreRegionSettings
from partsynth.recipe.text import dump_yaml, load_recipe

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
SMALL_CAMERA = {"width": 160, "height": 120}
COMMAND = [sys.executable, "-P", "-m", "partsynth"]


def part_from(shape, category_id=1, name="part"):
    mesh = shaded_mesh(np.array(shape.vertices), np.array(shape.faces))
    return Part.centred(name, mesh, category_id, category_id)


def box_at(extents, centre, category_id=1):
    return Placed(part_from(trimesh.creation.box(extents), category_id), pose(translation=centre))


def shot_of(bodies, camera, camera_from_world):
    labels = trace(Bodies(bodies), camera, camera_from_world, IgnoreRegionSettings())
    depths = labels.depth_m[labels.depth_m > 0]
    return Shot(camera, camera_from_world, labels.extent, (depths.min(), depths.max()), float(depths.mean()))


def plan_of(bodies, material=PLAIN, lamps=(), sky=1):
    return ScenePlan(tuple(Instance(body, material=material) for body in bodies), lamps, Room((), (sky,) * 3))


def bodies_of(scene):
    """A planned scene's parts and clutter, without its occluders."""
    return [instance.body for instance in scene.geometry.instances if instance.state != "occluder"]


def scenes(job, physics):
    from partsynth.scene.environment import environment_of

    return (PlannedScene(job.inputs, task, physics.drop, environment_of, physics.settle) for task in job.tasks)


def views(job, physics):
    return (view for scene in scenes(job, physics) for view in scene.views)


def world_points(body):
    return apply(body.world_from_model, body.part.mesh.vertices_m)


def touch(one, other, lowered_m=0.0):
    from mathutils.bvhtree import BVHTree

    one_tree, other_tree = (
        BVHTree.FromPolygons(((world_points(b) - [0, 0, down]) / one.part.size_m).tolist(), b.part.mesh.faces.tolist())
        for b, down in ((one, lowered_m), (other, 0))
    )
    return bool(one_tree.overlap(other_tree))


def cycles_passes(bpy, scene, path):
    bpy.utils.expose_bundled_modules()
    import OpenImageIO

    layer, settings = scene.view_layers[0], scene.render.image_settings
    layer.use_pass_z = layer.use_pass_object_index = True
    settings.media_type = "MULTI_LAYER_IMAGE"
    settings.file_format, settings.color_depth = "OPEN_EXR_MULTILAYER", "32"
    scene.render.filepath, scene.cycles.samples, scene.cycles.use_denoising = str(path), 1, False
    scene.cycles.filter_width = 0.01  # so that its one sample goes through the pixel's centre
    bpy.ops.render.render(write_still=True, scene=scene.name)
    channels, file, part = {}, OpenImageIO.ImageInput.open(str(path)), 0
    while file.seek_subimage(part, 0):
        names = [name.split(".", 1)[1] for name in file.spec().channelnames]
        channels |= dict(zip(names, np.moveaxis(file.read_image("float"), 2, 0), strict=True))
        part += 1
    return channels["Object Index.X"], channels["Depth.Z"]


def nut(size):
    return trimesh.creation.annulus(0.25 * size, 0.5 * size, 0.4 * size, sections=6)


def frame(size):
    bars = [((1, 0.05, 0.05), (0, y, 0)) for y in (-0.3, 0.3)] + [
        ((0.05, 0.55, 0.05), (x, 0, 0)) for x in (-0.47, 0.47)
    ]
    boxes = [trimesh.creation.box(extents, pose(translation=centre)) for extents, centre in bars]
    return trimesh.util.concatenate(boxes).apply_scale(size)


def write_parts(folder, classes, structure=None):
    """A Classes/Structure folder from shapes in millimetres."""
    for kind, shapes in (("Classes", classes), ("Structure", structure or {})):
        (folder / kind).mkdir(parents=True)
        for name, shape in shapes.items():
            shape.export(folder / kind / f"{name}.ply")
    return folder


def write_recipe(folder, **settings):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "recipe.yaml").write_text(dump_yaml(settings), encoding="utf-8")
    return folder / "recipe.yaml"


def job_for(folder, **settings):
    return prepare_job(load_recipe(write_recipe(folder, **settings)))


def run(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)


def generate(recipe, out, *overrides, workers=1):
    result = run("generate", recipe, "-o", out, "--workers", workers, *(f"--set={item}" for item in overrides))
    assert result.returncode == 0, result.stderr
    return out


def read_json(path):
    return json.loads(path.read_bytes())


def contents(out):
    """Every file's bytes but those of dataset.json and the report, which hold timings."""
    files = (path for path in out.rglob("*") if path.is_file() and path.name not in ("dataset.json", "lock"))
    files = (path for path in files if path.relative_to(out).parts[0] != "report")
    found = {path.relative_to(out).as_posix(): path.read_bytes() for path in files}
    if "recipe.yaml" in found:  # its way to the source depends on where the dataset lies
        found["recipe.yaml"] = re.sub(rb"\A(#.*\n)?source: .*/", b"source: ", found["recipe.yaml"])
    return found


def differing(one, other):
    return sorted(name for name in one.keys() | other.keys() if one.get(name) != other.get(name))


def judge(out):
    """The outside judge's verdict."""
    command = [sys.executable, SHARED / "tools/check_dataset.py", out]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
