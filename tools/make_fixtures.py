"""Save a tiny recipe, dataset and .blend of this version in tests/fixtures/<version>, for later versions to open.

Usage: python tools/make_fixtures.py. Run it with the oldest supported Blender, before a release and never after it.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import bpy

import partsynth
from partsynth import api
from partsynth.core.version import VERSION

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path.insert(0, str(TESTS))

from faults import tiny_recipe  # noqa: E402

# A .blend stores a choice by its position, so some are not the first.
SETTINGS = {"images": 2, "views_per_scene": 1, "seed": 7, "files": {"report": False, "yolo": "polygons"}}


def make(folder: Path) -> None:
    recipe = tiny_recipe(folder, **SETTINGS)
    blender: Any = bpy
    os.environ["HOME"] = str(folder)  # a .blend remembers it
    blender.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    partsynth.register()
    blender.ops.partsynth.load_recipe(filepath=str(recipe))
    blender.ops.partsynth.save_recipe(filepath=str(recipe))  # with every setting stated
    blender.context.scene.partsynth.source = "//parts"
    blender.ops.wm.save_as_mainfile(filepath=str(folder / "panel.blend"), compress=True)
    api.generate(recipe, folder / "dataset")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        make(Path(name).resolve())
        shutil.rmtree(target := TESTS / "fixtures" / VERSION, ignore_errors=True)
        shutil.copytree(name, target, ignore=shutil.ignore_patterns("lock", ".cache"))
    print(f"Saved {target}", flush=True)
    os._exit(0)  # bpy can crash while Python shuts down
