"""The add-on's operators and properties, in this process's Blender."""

import json
import shutil
import subprocess
import sys
import threading
import time

import h5py
import numpy as np
import pytest
from support import contents, differing, nut, read_json, write_parts, write_recipe

import partsynth
from partsynth.core.geometry.transforms import inverse, pose
from partsynth.recipe import kinds
from partsynth.recipe.schema import settings_of
from partsynth.recipe.settings import PUBLISHED, Recipe
from partsynth.recipe.text import load_recipe, with_value

KINDS = (
    "scenes",
    "objects",
    "meshes",
    "materials",
    "images",
    "lights",
    "cameras",
    "worlds",
    "collections",
    "libraries",
)


@pytest.fixture
def bpy(blender):
    partsynth.register()
    yield blender
    partsynth.unregister()


@pytest.fixture
def settings(bpy, demo_step):
    bpy.ops.partsynth.import_parts(filepath=str(demo_step))
    return bpy.context.scene.partsynth


def inventory(bpy):
    return {kind: sorted(block.name for block in getattr(bpy.data, kind)) for kind in KINDS}


def categories(settings):
    return {row.name: row.category for row in settings.rows if row.category}


def test_an_assembly_appears_as_a_hierarchy_with_shared_meshes(bpy, settings):
    bpy.context.view_layer.update()
    nuts = [member.object for member in settings.rows["nut"].members]
    assert len(nuts) == settings.rows["nut"].instances == 6 and len({item.data for item in nuts}) == 1
    assert nuts[0].parent.parent.name == "mount_1"
    assert list(nuts[0].matrix_world.translation) == pytest.approx([-0.32, -0.07, -0.0465])
    assert settings.rows["geometric-plate"].size.replace(" \N{MULTIPLICATION SIGN} ", "x") == "280x190x6 mm"


def test_the_list_and_the_viewport_keep_in_step(bpy, settings):
    names = [row.name for row in settings.rows]
    settings.active_row = names.index("fastener")
    assert len(bpy.context.selected_objects) == 6 * 4
    bpy.ops.partsynth.assign_class(rows="SELECTED")
    assert categories(settings) == {"fastener": "fastener"}
    bpy.context.view_layer.objects.active = bpy.data.objects["rail_2"]
    assert settings.active_row == names.index("rail")


def test_many_rows_get_a_class_and_the_list_survives_csv(bpy, settings, tmp_path):
    settings.rows["washer"].is_target = True
    settings.search, settings.class_name = "BO", "=things"
    bpy.ops.partsynth.assign_class(rows="LISTED")
    expected = {"manhole-box": "=things", "bolt": "=things", "washer": "washer"}
    assert categories(settings) == expected
    bpy.ops.partsynth.save_categories(filepath=str(tmp_path / "list.csv"))
    assert ",'=things" in (tmp_path / "list.csv").read_text()
    settings.search = ""
    bpy.ops.partsynth.assign_class(rows="LISTED", clear=True)
    assert not categories(settings)
    bpy.ops.partsynth.load_categories(filepath=str(tmp_path / "list.csv"))
    assert categories(settings) == expected and json.loads(settings.class_names) == ["washer", "=things"]


def test_folders_and_several_meshes_import(bpy, tmp_path):
    write_parts(tmp_path, {"m6": nut(10), "m8": nut(13), "m10": nut(17)}, {"ring": nut(90)})
    settings = bpy.context.scene.partsynth
    bpy.ops.partsynth.import_parts(directory=f"{tmp_path}/", files=[{"name": ""}])
    assert len(settings.rows) == 4 and set(categories(settings)) == {"m6", "m8", "m10"}
    bpy.ops.partsynth.import_parts(directory=f"{tmp_path}/Classes/", files=[{"name": "m6.ply"}, {"name": "m8.ply"}])
    bpy.ops.partsynth.save_recipe(filepath=str(tmp_path / "recipe.yaml"))
    assert load_recipe(tmp_path / "recipe.yaml").meshes.files == ("m6.ply", "m8.ply")
    assert "source: Classes" in (tmp_path / "recipe.yaml").read_text()


def random_value(rng, kind, folder):
    if isinstance(kind, kinds.Number):
        number = kind.low + (kind.high - kind.low) * rng.random()
        return int(number) if kind.whole else number
    if isinstance(kind, kinds.Span):
        return sorted(random_value(rng, kind.each, folder) for _ in range(2))
    if isinstance(kind, kinds.Weights):
        return {name: float(rng.random()) for name in kind.options[1:]}
    if isinstance(kind, kinds.Choice | kinds.Choices):
        return str(rng.choice(kind.options))
    return {kinds.Flag: bool(rng.integers(2)), kinds.Location: str(folder)}[type(kind)]


@pytest.mark.parametrize("seed", range(4))
def test_every_setting_survives_yaml_panel_blend_and_yaml(bpy, demo_step, tmp_path, seed):
    rng = np.random.default_rng(seed)
    fixed = {
        "source": str(demo_step),
        "classes": {"z: 0123": ["b*t"], "frame": ["demo/frame"]},
        "class_ids": {"z: 0123": 9},
        "meshes.files": ["a, b.stl"],
        "camera.distortion": [-0.1, 0.01, 0, 1e-4],
        "camera.calibration_entry": "cam1",
        "camera.mount_m": [0, 0.1, 1],
        "camera.look_at_m": [0, 0, 0.05],
        "camera.rig": [{"position_m": [0.06, 0, 0]}],
        "environment.region": "Bench: 1",
        "keypoints.points": {"frame": [[0, 1, 2.5]]},
        "materials.by_class": {"frame": {"family": "cast", "colour": "#123456"}, "z: 0123": "own"},
        "materials.by_part": {"b*t": "brushed 304"},
        "materials.by_colour": {"#ff0000": {"family": "glass", "refract": True}},
        "materials.by_face": {"frame": [{"face_at_mm": [0, 1, 2.5], "material": "brass"}]},
        "materials.surface": "blue belt",
        "materials.threads": {"z: 0123": "M8x1", "nut": "auto"},
        "light.colour": "#ff8000",
        "light.bars": [{"position_mm": [0, -200, 250], "colour": "660nm"}],
        "station.places": [{"class": "z: 0123", "position_mm": [0, 0, 12]}],
        "station.region_mm": [[-100, -80, 0], [100, 80, 60]],
        "station.belt_mm_per_frame": [20, 0, 0],
        "station.assembly_position_mm": [1, 2, 3],
        "station.assembly_rotation_deg": [0, 0, 90],
        "occlusion.visible": [[0.1, 0.3, 2], [0.5, 1]],
        "site.colours": ["#123456", "#000010"],
        "site.surfaces": [{"colour": "#808080", "grain": 0.001, "stretch": 4}],
        "symmetry.overrides": {"frame": [{"axis": [0, 0, 1], "order": 2}], "z: 0123": "none"},
    }
    raw = {}
    for item in settings_of(Recipe):
        if item.key in fixed or seed:  # seed 0 leaves the rest at their defaults
            value = fixed.get(item.key) or random_value(rng, item.kind, tmp_path)
            raw = with_value(raw, item.key.split("."), value)
    recipe = write_recipe(tmp_path, **raw)
    bpy.ops.partsynth.load_recipe(filepath=str(recipe))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "saved.blend"))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "saved.blend"))
    bpy.ops.partsynth.save_recipe(filepath=str(tmp_path / "again.yaml"))
    assert load_recipe(tmp_path / "again.yaml") == load_recipe(recipe)
    assert categories(bpy.context.scene.partsynth) == {"frame": "frame", "bracket": "z: 0123", "bolt": "z: 0123"}


def test_a_typed_number_is_saved_as_typed_and_presets_fill_the_weights(bpy, settings, tmp_path):
    settings.rows["geometric-plate"].is_target = True
    assert (settings.procedures, settings.procedures__bench, settings.procedures__assembly) == ("default", 56, 15)
    settings.use_camera__fx, settings.camera__fx, settings.procedures = True, 572.4, "float_assembly"
    settings.procedures__room_drop = 0.1
    bpy.ops.partsynth.save_recipe(filepath=str(tmp_path / "recipe.yaml"))
    recipe = load_recipe(tmp_path / "recipe.yaml")
    assert (recipe.camera.fx, recipe.camera.fy) == (572.4, None)
    assert recipe.procedures == {"room_drop": 0.1, "hdri_float": 70, "assembly": 30}


def test_the_panel_makes_the_command_line_s_dataset_and_leaves_the_file_alone(bpy, settings, demo_dataset, tmp_path):
    from partsynth.panels.procedures import image_counts

    for name in ("manhole-box", "geometric-plate", "bracket"):
        settings.rows[name].is_target = True
    settings.images, settings.views_per_scene, settings.procedures, settings.sensor__enabled = 14, 3, "all", False
    settings.output = str(shutil.copytree(demo_dataset, tmp_path / "out"))  # which refuses any other setting
    (tmp_path / "out/hdf5/000013.hdf5").unlink()
    for name, value in {"width": 160, "height": 120, "fx": 150, "fy": 161, "cx": 88.3, "cy": 52.6}.items():
        setattr(settings, f"use_camera__{name}", True)
        setattr(settings, f"camera__{name}", value)
    before = inventory(bpy), bpy.context.scene.render.engine, bpy.context.scene.render.resolution_x
    bpy.ops.partsynth.generate()
    assert before == (inventory(bpy), bpy.context.scene.render.engine, bpy.context.scene.render.resolution_x)
    assert differing(contents(tmp_path / "out"), contents(demo_dataset)) == []
    shown = image_counts(tuple((name, 1) for name in PUBLISHED), 14, 3)
    assert shown == {
        name: str(n) for name, n in read_json(demo_dataset / "dataset.json")["counts"]["procedures"].items()
    }


def test_a_built_scene_is_the_dataset_s_and_leaves_nothing_behind(bpy, demo_recipe, demo_dataset):
    from partsynth.addon import activity

    bpy.ops.partsynth.load_recipe(filepath=str(demo_recipe))
    before = inventory(bpy)
    bpy.ops.partsynth.build_scene(procedure="assembly", turn=1)
    bpy.ops.partsynth.build_scene(procedure="hdri_drop", preview=True)
    (built,) = [scene for scene in bpy.data.scenes if scene.partsynth.home]
    assert (
        built.name == "PartSynth: hdri_drop, scene 2, image 6"
        and (activity.sample.work.folder / "picture.png").exists()
    )
    camera = read_json(next(demo_dataset.glob("bop/*/000002/scene_camera.json")))["6"]
    expected = inverse(pose(np.reshape(camera["cam_R_w2c"], (3, 3)), np.array(camera["cam_t_w2c"]) / 1000))
    assert np.array(built.camera.matrix_basis) == pytest.approx(expected @ np.diag([1, -1, -1, 1]), abs=1e-5)
    assert all(image.packed_file and image.size[0] for image in bpy.data.images)
    bpy.ops.partsynth.close_scene()
    assert inventory(bpy) == before
    bpy.ops.partsynth.build_scene(procedure="hdri_float")
    kept = next(scene for scene in bpy.data.scenes if scene.partsynth.home)
    kept.name = "mine now"
    bpy.ops.partsynth.close_scene()
    assert "mine now" in bpy.data.scenes and kept.camera and kept.world


def test_a_background_run_can_be_cancelled_and_resumed(bpy, demo_recipe, demo_dataset, tmp_path):
    from partsynth.addon import activity
    from partsynth.operators.generate import _start

    threads = set(threading.enumerate())
    _start(bpy.context.scene.partsynth, load_recipe(demo_recipe), tmp_path / "out")
    while activity.dataset.work.done < 4 and activity.dataset.running:
        activity.dataset.update()
        time.sleep(0.02)
    assert activity.dataset.work.seconds_left > 0 and (activity.dataset.work.folder / "picture.png").exists()
    assert set(threading.enumerate()) <= threads, "Blender does not support threads that outlast an operator"
    bpy.ops.partsynth.cancel()
    assert not read_json(tmp_path / "out/dataset.json")["complete"]
    bpy.ops.partsynth.resume()
    activity.dataset.work.wait()
    assert differing(contents(tmp_path / "out"), contents(demo_dataset)) == []


def test_selected_objects_are_used_with_modifiers_scale_and_materials(bpy, tmp_path):
    green = bpy.data.materials.new("green")
    green.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = (0, 0.6, 0, 1)
    for x in (0, 5):
        bpy.ops.mesh.primitive_cube_add(size=0.1, location=(x, 0, 0), rotation=(x, 1, 0))
        bar = bpy.context.object
        bar.scale = (1, 1, 0.5)
        bar.modifiers.new("array", "ARRAY").count = 3
        bar.data.materials.append(green)
    bpy.ops.object.text_add()
    bpy.context.object.data.extrude, bpy.context.object.scale = 0.1, (0.1, 0.1, 0.1)
    bpy.ops.object.camera_add()
    bpy.ops.object.select_all(action="SELECT")
    bpy.ops.partsynth.use_selected()
    settings = bpy.context.scene.partsynth
    assert [(row.name, row.instances) for row in settings.rows] == [("Cube", 2), ("Text", 1)]
    settings.rows[0].category, settings.output = "bar", str(tmp_path / "out")
    settings.images, settings.procedures, settings.camera__width, settings.camera__height = 2, "all", 160, 120
    settings.render__quality, settings.files__report, settings.sensor__monochrome = "draft", False, 0
    before, threads = inventory(bpy), set(threading.enumerate())
    bpy.ops.partsynth.generate()
    settings.images = 3
    bpy.ops.partsynth.generate()
    assert set(threading.enumerate()) <= threads
    assert inventory(bpy) == before and sorted(path.name for path in tmp_path.iterdir()) == ["out", "out_parts"]
    model = read_json(tmp_path / "out/bop/models/models_info.json")["1"]
    assert [model[f"size_{axis}"] for axis in "xyz"] == pytest.approx([300, 100, 50], abs=1e-3)
    for path in (tmp_path / "out/hdf5").iterdir():
        with h5py.File(path) as file:
            red, green, blue = file["colors"][()][file["class_segmaps"][()] == 1].T.astype(int)
        assert np.mean(green > np.maximum(red, blue)) > 0.9
    bar.modifiers["array"].count = 4
    with pytest.raises(RuntimeError, match="dataset of other parts"):
        bpy.ops.partsynth.generate()


def test_errors_reach_the_panel_and_change_nothing(bpy, settings, demo_step, tmp_path):
    from partsynth.addon import activity

    with pytest.raises(RuntimeError, match="Tick at least one part"):
        bpy.ops.partsynth.generate()
    before = inventory(bpy)
    with pytest.raises(RuntimeError):
        bpy.ops.partsynth.load_recipe(filepath=str(write_recipe(tmp_path, source=demo_step, classes=["nutt"], seed=4)))
    assert "Did you mean 'nut'" in activity.errors["recipes"] and settings.seed == 0 and inventory(bpy) == before


def test_enabling_is_light_and_disabling_leaves_nothing():
    script = """
import bpy, sys, partsynth
def state():
    return dir(bpy.types), dir(bpy.ops), bpy.types.Scene.bl_rna.properties.keys(), list(sys.path)
before, loaded = state(), set(sys.modules)
for _ in range(2):
    partsynth.register()
    assert not {'numpy', 'scipy', 'trimesh', 'h5py', 'OCP', 'yaml'} & (set(sys.modules) - loaded)
    partsynth.unregister()
assert state() == before
"""
    result = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
