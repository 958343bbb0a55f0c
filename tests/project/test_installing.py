"""PartSynth as users get it, away from the checkout: the extension's zips, a wheel, and a git URL."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.util import find_spec
from pathlib import Path

import pytest
from support import ROOT, contents, differing, nut, read_json, write_parts

pytestmark = pytest.mark.skipif(sysconfig.get_platform() != "linux-x86_64", reason="it builds the zips for Linux")
LIBRARIES = Path(find_spec("numpy").origin).parents[1]
INSTALL = """
import bpy, importlib.util, sys
assert not any(map(importlib.util.find_spec, ['partsynth', 'yaml', 'h5py', 'scipy', 'OCP']))
bpy.ops.extensions.package_install_files(filepath=sys.argv[1], repo='user_default', enable_on_install=True)
import atexit, addon_utils
atexit.register(addon_utils.disable_all)
"""
FULL = """
try:
    bpy.ops.partsynth.generate(recipe='missing.yaml', output='out')
    sys.exit('it did not raise')
except RuntimeError as error:
    assert 'Cannot read the recipe' in str(error)
bpy.ops.partsynth.load_recipe(filepath=sys.argv[2])
bpy.ops.partsynth.build_scene(procedure='room_drop')
assert bpy.ops.partsynth.generate(output='out') == {'FINISHED'}
"""
LIGHT = """
try:
    bpy.ops.partsynth.import_parts(filepath=sys.argv[2])
    sys.exit('it did not raise')
except RuntimeError as error:
    assert 'Install the full PartSynth zip' in str(error), error
bpy.context.preferences.addons['bl_ext.user_default.partsynth'].preferences.device = 'cpu'
bpy.ops.partsynth.import_parts(filepath='parts')
bpy.context.scene.partsynth.images = 1
bpy.context.scene.partsynth.render__quality = 'draft'
bpy.ops.partsynth.generate()
"""


def python_with(folder, wanted):
    """A new environment that holds links to some of this one's libraries, which saves installing Blender again."""
    venv.create(folder, symlinks=True)
    libraries = next(folder.glob("lib/*/site-packages"))
    for entry in LIBRARIES.iterdir():
        if wanted(entry.name):
            (libraries / entry.name).symlink_to(entry)
    return folder / "bin/python"


def run_in(folder, *command):
    environment = os.environ | {
        "BLENDER_USER_RESOURCES": str(folder / "profile"),
        "PARTSYNTH_CACHE": str(folder / "cache"),
    }
    result = subprocess.run(
        list(map(str, command)), cwd=folder, env=environment, capture_output=True, text=True, timeout=900
    )
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder, python = tmp_path_factory.mktemp("dist"), f"{sys.version_info.major}.{sys.version_info.minor}"
    run_in(
        folder,
        sys.executable,
        ROOT / "tools/build_extension.py",
        "--platform",
        "linux-x64",
        "--python",
        python,
        "--dist",
        folder,
    )
    return folder


@pytest.fixture
def bare_blender(tmp_path):
    """With what Blender itself comes with, and nothing of ours."""
    bundled = (
        "bpy",
        "numpy",
        "requests",
        "urllib3",
        "certifi",
        "idna",
        "charset_normalizer",
        "cattr",
        "attr",
        "typing_ext",
    )
    return python_with(tmp_path / "python", lambda name: name.startswith(bundled) and "stubs" not in name)


def test_the_zip_alone_makes_the_same_dataset_through_the_operators(
    dist, bare_blender, demo_recipe, demo_dataset, tmp_path
):
    run_in(tmp_path, bare_blender, "-c", INSTALL + FULL, next(dist.glob("partsynth-*-linux-x64-py*.zip")), demo_recipe)
    assert differing(contents(tmp_path / "out"), contents(demo_dataset)) == []


def test_the_light_zip_reads_meshes_and_says_how_to_get_step(dist, bare_blender, demo_step, tmp_path):
    archive = next(dist.glob("light/*.zip"))
    write_parts(tmp_path / "parts", {"nut": nut(5)})
    run_in(tmp_path, bare_blender, "-c", INSTALL + LIGHT, archive, demo_step)
    assert archive.stat().st_size < 100e6 and read_json(tmp_path / "parts_dataset/dataset.json")["complete"]


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_package_runs_the_demo(tmp_path, way):
    copy = shutil.copytree(
        ROOT, tmp_path / "copy", ignore=shutil.ignore_patterns(".*", "dist", "out", "build", "*.egg-info")
    )
    shutil.copytree(ROOT / "examples/demo", tmp_path / "demo")
    python = python_with(tmp_path / "python", lambda name: "partsynth" not in name)
    if way == "wheel":
        run_in(tmp_path, python, "-m", "pip", "wheel", "--no-deps", copy)
        requirement = next(tmp_path.glob("partsynth-*.whl"))
    else:
        identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
        for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Copy"]):
            run_in(copy, "git", *command)
        requirement = f"git+{copy.as_uri()}"
    run_in(tmp_path, python, "-m", "pip", "install", "--no-index" if way == "wheel" else "--no-deps", requirement)
    shutil.rmtree(copy)
    run_in(tmp_path, python, "demo/make_assembly.py")
    small = (
        "--set=camera={width: 96, height: 72}",
        "--set=images=5",
        "--set=views_per_scene=1",
        "--set=render.quality=draft",
    )
    run_in(tmp_path, python.with_name("partsynth"), "generate", "demo/recipe.yaml", "-o", "out", *small)
    assert read_json(tmp_path / "out/dataset.json")["counts"]["procedures"]["assembly"] == 1
