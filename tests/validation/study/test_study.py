"""`partsynth study`."""

import hashlib
import shutil
import sys

import pytest
import trimesh
from photographs import dump, output_of, refusal_of, scores_of, with_ml
from support import ROOT, SMALL_CAMERA, read_json, write_parts, write_recipe

from partsynth.recipe.text import dump_yaml
from partsynth.validation.study.settings import load_study
from partsynth.validation.study.variants import plan


def other_trainer(action, *places):
    return [sys.executable, "trainer.py", action, "{model}", *places]


def write_study(sets, name, **keys):
    training = {"command": other_trainer("train", "{data_yaml}")}
    training["predict_command"] = other_trainer("predict", "{pictures}", "{predictions}")
    study = {"dataset": "train", "test": "test", "seeds": 1, "training": training, "compare": {"gap": False}}
    return dump(sets / f"{name}.yaml", dump_yaml(study | keys))


def test_another_trainer_plugs_in_and_the_test_set_is_frozen(sets, tmp_path):
    bars = {"arm": "Baseline", "examples": 8, "precision": 0.6, "recall": 0.6, "not_covered": ["<b>oil</b>"]}
    options = "study", write_study(sets, "other", sign_off=bars), "-o", tmp_path
    assert "Passed. Classes: 2 pass" in output_of(*options)
    results, page = read_json(tmp_path / "results.json"), (tmp_path / "sign_off.html").read_text()
    assert results["arms"]["baseline"]["map50"]["mean"] == 1
    assert results["sign_off"]["classes"]["nut"]["miss_rate_at_most"] == pytest.approx(1 - 0.025 ** (1 / 8))
    assert "&lt;b&gt;oil" in page and str(sets) not in page
    assert hashlib.sha256(next(tmp_path.rglob("colours.json")).read_bytes()).hexdigest() in page
    assert all("<h1>" in (tmp_path / name).read_text() for name in ("index.html", "errors.html"))
    assert "is not the test set" in refusal_of(*options, "--set", "test=real")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"real": "test"}, "8 test picture(s)"),
        ({"dataset": "test"}, "8 test picture(s)"),
        ({"test": None}, "`test:`"),
        ({"sede": 2}, "Did you mean 'seeds'?"),
        ({"sign_off": {"arm": "baselin"}}, "Did you mean 'baseline'?"),
        ({"compare": {"leave_out": ["sensor"]}}, "need a `recipe:`"),
        ({"compare": {"real_images": [7], "real_ways": "mixed"}, "real": "real"}, "has 6 to train on"),
        ({"compare": {"sizes": [17], "gap": False}}, "has 16"),
        (
            {"compare": {"variants": {"fine": {"render": {"qualty": "high"}}}}, "dataset": None, "recipe": "r.yaml"},
            "'fine'",
        ),
        ({"training": {"command": "trainer {data}", "predict_command": "x"}}, "Did you mean 'dataset'?"),
    ],
)
def test_a_study_that_would_mislead_or_break_is_refused_before_any_training(sets, tmp_path, keys, message):
    dump(sets / "r.yaml", "source: parts.step")
    assert message in refusal_of("study", write_study(sets, "bad", **keys), "-o", tmp_path)
    assert not list(tmp_path.rglob("colours.json"))


def test_the_example_plans_every_kind_of_variant():
    _, variants = plan(load_study(ROOT / "examples/study/study.yaml"), real_pictures=100)
    assert len({variant.group for variant in variants}) == 6


@with_ml
def test_a_tiny_study_runs_from_recipe_to_sign_off_and_resumes(sets, small_backbone, tmp_path):
    shapes = {"nut": trimesh.creation.icosphere(1, 10), "bolt": trimesh.creation.box((20, 20, 20))}
    few = {"instances_per_class": 1, "distractors": 0}
    recipe = write_recipe(
        tmp_path, source=write_parts(tmp_path / "parts", shapes), images=6, camera=SMALL_CAMERA, parts=few
    )
    shutil.copytree(sets / "train", tmp_path / "blocks")
    study = {
        "recipe": recipe,
        "settings": {"procedures": "hdri_float", "render.quality": "draft", "split": "train", "views_per_scene": 3},
        "test": sets / "test",
        "real": sets / "real",
        "seeds": 2,
        "training": {"size": 112, "steps": 20, "fine_tune_steps": 4, "backbone": small_backbone},
        "compare": {
            "leave_out": ["sensor"],
            "datasets": {"blocks": "blocks"},
            "sizes": [2, 3],
            "real_images": [4],
            "real_ways": ["mixed", "fine_tuned"],
            "real_shares": [0.5],
            "matrix": 3,
        },
    }
    file, out = dump(tmp_path / "tiny.yaml", dump_yaml(study)), tmp_path / "tiny_results"
    output_of("study", file)
    results = read_json(out / "results.json")
    variants = results["arms"]
    assert len(variants) == 8 and len(list(out.glob("models/*"))) == 16
    assert variants["blocks"]["map50"]["mean"] > variants["baseline"]["map50"]["mean"] + 0.1
    assert results["gap"]["ranking"][0] == "blocks" and results["gap"]["rank_correlation"] > 0
    assert results["gap"]["datasets"]["blocks"]["views"]["objects"]["by_class"].keys() == {"nut", "bolt"}
    assert list(results["matrix"]["real only"]) == ["photographs", "baseline (synthetic)", "without sensor (synthetic)"]
    assert results["curves"]["synthetic"]["per_class"]["nut"]["g"] is not None
    assert "3 sizes" in results["curves"]["real fine-tuned"]["overall"]["reason"]
    assert "enabled: false" in (out / "datasets/without_sensor/recipe.yaml").read_text()
    for name, sizes in {"4 real mixed at 50%": [6, 6], "4 real fine-tuned": [6, 4], "3 synthetic": [3]}.items():
        assert [
            entry["images"] for entry in read_json(out / variants[name]["models"][0] / "model.json")["datasets"]
        ] == sizes
    by_eval = scores_of(sets / "test", out / variants["real only"]["predictions"][1])["map50"]
    assert variants["real only"]["map50"]["seeds"][1] == pytest.approx(by_eval)
    # The baseline's renders look nothing like the test set's blocks.
    assert "Failed: it finds 0 of 16 objects" in (out / "sign_off.html").read_text()

    shutil.rmtree(out / variants["blocks"]["models"][1])
    kept = {path: path.stat().st_mtime_ns for path in out.rglob("head.safetensors")}
    output_of("study", file)
    assert read_json(out / "results.json") == results
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
