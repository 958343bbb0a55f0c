import importlib
import os
import runpy
import sys
from functools import partial
from pathlib import Path

import pytest
from filelock import FileLock

from partsynth.core.errors import PartSynthError, importing

sys.path.insert(0, str(Path(__file__).parent))  # `python -P` leaves it out

if "PYTEST_XDIST_WORKER" in os.environ:  # PyTorch's threads spin while a neighbour has their core
    os.environ["OMP_NUM_THREADS"] = "1"

from support import ROOT, SHARED, SMALL_CAMERA, generate, write_recipe


@pytest.fixture(scope="session", autouse=True)
def system_libraries():
    """One clear message, instead of the same ImportError from a hundred tests."""
    try:
        with importing("Blender (bpy)", "Start the tests with: python tools/run.py test"):
            importlib.import_module("bpy")
    except PartSynthError as error:
        pytest.exit(str(error))


@pytest.fixture(scope="session", autouse=True)
def scratch_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PARTSYNTH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the real test data at ../shared is absent")
    return SHARED


@pytest.fixture(scope="session")
def cad():
    """The demo script's helpers, for writing STEP files."""
    return runpy.run_path(str(ROOT / "examples/demo/make_assembly.py"))


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Makes a file or folder once for all of pytest-xdist's workers. Tests must copy it before they change it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "made_once"

    def made(name, make):
        with FileLock(folder / f"{name}.lock"):
            if not (done := folder / f"{name}.done").exists():
                make(folder / name)
                done.touch()
        return folder / name

    return made


@pytest.fixture(scope="session")
def demo_step(cad, made_once):
    def write(path):
        cad["build"](document := cad["Document"]())
        document.write(path)

    return made_once("demo.step", write)


@pytest.fixture(scope="session")
def demo_recipe(demo_step, made_once):
    """All five procedures, small, with an off-centre K and unequal focal lengths."""
    write = partial(
        write_recipe,
        source=demo_step,
        classes=["manhole-box", "geometric-plate", "bracket"],
        images=14,
        views_per_scene=3,
        procedures="all",
        camera=SMALL_CAMERA | {"fx": 150, "fy": 161, "cx": 88.3, "cy": 52.6},
        sensor={"enabled": False},
    )
    return made_once("recipe", write) / "recipe.yaml"


@pytest.fixture(scope="session")
def demo_dataset(demo_recipe, made_once):
    return made_once("demo", lambda folder: generate(demo_recipe, folder / "out")) / "out"


@pytest.fixture
def blender():
    """With a new, empty file for each test."""
    import bpy

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return bpy


@pytest.fixture
def physics(blender):
    from partsynth.physics.drop import Physics

    return Physics()


@pytest.fixture
def renderer(blender, tmp_path):
    from partsynth.scene.devices import activate_device
    from partsynth.scene.renderer import Renderer

    scene = blender.data.scenes.new("test")
    yield Renderer(scene, activate_device("cpu"), tmp_path)
    blender.data.scenes.remove(scene)
