"""The files of every released version still open. tools/make_fixtures.py saves those of this one."""

import shutil

import pytest
from support import ROOT, contents, generate, read_json

import partsynth
from partsynth.core.version import VERSION
from partsynth.recipe.text import load_recipe

VERSIONS = sorted({VERSION, *(folder.name for folder in ROOT.glob("tests/fixtures/*/"))})


@pytest.fixture(params=VERSIONS)
def saved(request, tmp_path):
    return shutil.copytree(ROOT / "tests/fixtures" / request.param, tmp_path / "saved")


def test_an_old_dataset_can_be_extended_and_passes_the_audit(saved):
    pictures = {name: content for name, content in contents(saved / "dataset").items() if name.endswith(".jpg")}
    out = generate(saved / "recipe.yaml", saved / "dataset", "images=3", "files.report=true")
    assert read_json(out / "dataset.json")["counts"]["images"] == 3 and pictures.items() < contents(out).items()
    assert '"fault_counts":{}' in (out / "report/data.js").read_text()


def test_an_old_blend_holds_the_old_recipe(saved, blender):
    partsynth.register()
    try:
        blender.ops.wm.open_mainfile(filepath=str(saved / "panel.blend"))
        blender.ops.partsynth.save_recipe(filepath=str(saved / "again.yaml"))
    finally:
        partsynth.unregister()
    recipe = load_recipe(saved / "recipe.yaml")
    assert load_recipe(saved / "again.yaml") == recipe and (recipe.seed, recipe.files.yolo) == (7, "polygons")
    assert load_recipe(saved / "dataset/recipe.yaml").source == recipe.source == saved / "parts"
