"""The files of every released version still open. tools/make_fixtures.py saves those of this one."""

import json
import shutil

import pytest
import trimesh
from support import ROOT, contents, generate, read_json, write_recipe

import partsynth
from partsynth import api
from partsynth.audit.dataset import open_dataset
from partsynth.batch.inputs import could_have_been, input_hashes
from partsynth.core.plan import Assets
from partsynth.core.version import VERSION
from partsynth.recipe.text import load_recipe, read_recipe

VERSIONS = sorted({VERSION, *(folder.name for folder in ROOT.glob("tests/fixtures/*/"))})


@pytest.fixture(params=VERSIONS)
def saved(request, tmp_path):
    return shutil.copytree(ROOT / "tests/fixtures" / request.param, tmp_path / "saved")


def test_an_old_dataset_can_be_extended_and_passes_the_audit(saved):
    pictures = {name: content for name, content in contents(saved / "dataset").items() if name.endswith(".jpg")}
    out = generate(saved / "recipe.yaml", saved / "dataset", "images=3", "files.report=true")
    assert read_json(out / "dataset.json")["counts"]["images"] == 3 and pictures.items() < contents(out).items()
    assert "No fault in" in (out / "report/index.html").read_text()


@pytest.fixture
def first(tmp_path):
    """The dataset of 0.1.0, as if its scenes had had two views each and only the first scene's first were made."""
    out = shutil.copytree(ROOT / "tests/fixtures/0.1.0", tmp_path / "saved") / "dataset"
    for path in [*out.rglob("*val*"), *out.glob("hdf5/000001.*"), *out.glob(".partsynth/scenes/000001*")]:
        if path.name != "models_eval":
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    for name in ("data.yaml", "dataset_info.json", "test_targets_bop19.json", "test_targets_bop24.json"):
        next(out.rglob(name)).unlink()
    edit(out / ".partsynth/settings.json", {"views_per_scene": 2, "images": 1})
    edit(out / "dataset.json", {"counts": {"images": 1}})
    return out


def edit(path, changes):
    path.write_text(json.dumps(read_json(path) | changes))


def test_what_a_recipe_never_stated_stays_and_so_does_a_short_scene_with_its_models(first):
    """The block's model is what an older reader made of it: the same box, of four times the triangles."""
    for folder in ("models", "models_eval"):
        trimesh.load(path := first / f"bop/{folder}/obj_000001.ply").subdivide().export(path)
    before = {name: content for name, content in contents(first).items() if "00000" in name}
    recipe = write_recipe(first.parent, source="parts", images=3)
    with pytest.raises(api.InputError, match="seed was 7 and is now 0"):
        api.generate(read_recipe(recipe, [f"source={first.parent / 'parts'}", "seed=0"]), first)
    description = api.generate(recipe, first, workers=1)
    assert before.items() < contents(first).items() and not (first / "edited").exists()
    old, new = description["made_by"]
    assert (old["partsynth"], old["blender"], old["images"]) == ("0.1.0", "4.5.18 LTS", [[0, 0]])
    assert (new["partsynth"], new["images"]) == (VERSION, [[1, 2]]) and "parts.up" in old["without_settings"]
    assert description["short_scenes"] == {"0": 1} and description["audit"]["faults"] == []
    models = read_json(first / "bop/models/models_info.json")
    assert {number: info["category_id"] for number, info in models.items()} == {"1": 1, "2": 2, "3": 1}
    poses = read_json(first / "bop/val_pbr/000001/scene_gt.json")
    assert {entry["obj_id"] for entries in poses.values() for entry in entries} == {2, 3}
    dataset = open_dataset(first)
    assert [dataset.slivers(image, "assembly").visible for image in (0, 1)] == [0.1, 0]

    whole = contents(first)
    for name in ("dataset.json", "bop/models/obj_000001.ply", "bop/models/models_info.json"):
        (first / name).write_bytes(b"")
    repaired = api.generate(recipe, first, workers=1)
    assert contents(first) == whole and repaired["made_by"] == [old, new]


def test_a_damaged_old_scene_is_drawn_anew_and_its_edit_is_kept(tmp_path):
    saved = shutil.copytree(ROOT / "tests/fixtures/0.1.0", tmp_path / "saved")
    out, edits = saved / "dataset", {"labels/train/000000.txt": b"0 0.1 0.1 0.2 0.2 0.3 0.1\n"}
    edits["labels/val/000001.txt"] = b"1 0.1 0.1 0.2 0.2 0.3 0.1"
    for name, content in edits.items():
        (out / name).write_bytes(content)
    (out / "hdf5/000000.hdf5").write_bytes(b"")
    description = api.generate(saved / "recipe.yaml", out, workers=1)
    assert {entry["partsynth"]: entry["images"] for entry in description["made_by"]} == {
        VERSION: [[0, 0]],
        "0.1.0": [[1, 1]],
    }
    assert (out / "edited/1/labels/train/000000.txt").read_bytes() == edits["labels/train/000000.txt"]
    assert (out / "labels/val/000001.txt").read_bytes() == edits["labels/val/000001.txt"]


def test_a_newer_reader_may_read_more_files_of_a_source_but_not_other_ones(tmp_path):
    def hashed(*names):
        return input_hashes([tmp_path / name for name in names], [], Assets())["source"]

    for name in ("a.obj", "a.png", "b.obj"):
        (tmp_path / name).write_text(name)
    assert could_have_been(hashed("a.obj", "a.png"), hashed("a.obj"))
    assert not any(could_have_been(hashed("a.obj", "a.png"), before) for before in (hashed("b.obj"), hashed()))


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
