"""`partsynth train`, `predict` and `study`."""

import hashlib
import shutil
import subprocess
import sys

import pytest
import trimesh
from photographs import command, dump, output_of, refusal_of, scores_of, with_ml, write_photographs
from support import ROOT, SMALL_CAMERA, read_json, write_parts, write_recipe

from partsynth.recipe.text import dump_yaml
from partsynth.validation.study.settings import load_study
from partsynth.validation.study.variants import plan

TINY = "--size", 112, "--steps", 60

# Stands for any other trainer: it learns each class's mean colour, and finds the box of the pixels near it.
COLOUR_TRAINER = """
import json, pathlib, sys
import numpy as np, yaml
from PIL import Image

action, model, source, *out = sys.argv[1], *map(pathlib.Path, sys.argv[2:])
if action == "train":
    colours = {}
    for path in (source.parent / yaml.safe_load(source.read_text())["train"]).iterdir():
        picture = Image.open(path)
        for index, x, y, *_ in np.loadtxt(source.parent / f"labels/train/{path.stem}.txt"):
            colours[int(index)] = picture.getpixel((int(x * picture.width), int(y * picture.height)))
    (model / "colours.json").write_text(json.dumps(colours))
else:
    for path in source.iterdir():
        pixels, lines = np.asarray(Image.open(path), int), ""
        for index, colour in json.loads((model / "colours.json").read_text()).items():
            points = np.argwhere(np.abs(pixels - colour).sum(axis=2) < 30)[:, ::-1] / pixels.shape[1::-1]
            lines += " ".join(map(str, (index, *(points.min(0) + points.max(0)) / 2, *np.ptp(points, 0), 0.9))) + "\\n"
        (out[0] / f"{path.stem}.txt").write_text(lines)
"""


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    root = tmp_path_factory.mktemp("my sets; $HOME")
    dump(root / "trainer.py", COLOUR_TRAINER)
    write_photographs(root / "train", 16, 1)
    write_photographs(root / "real", 6, 2, names=("Bolt", "Nut"))
    write_photographs(root / "test", 8, 3, names=("BOLT", "nut"))
    return root


@pytest.fixture(scope="module")
def model(sets):
    output_of("train", sets / "train", "-o", sets / "model", *TINY)
    return sets / "model"


@with_ml
def test_the_detector_learns_and_takes_the_test_set_s_ids(sets, model, tmp_path):
    truth = sets / "test/coco.json"
    output_of("predict", model, truth, "-o", tmp_path / "labelled.json")
    bare = [
        {k: own[k] for k in ("image_id", "category_id", "bbox", "score")}
        for own in read_json(tmp_path / "labelled.json")
    ]
    score = scores_of(truth, dump(tmp_path / "bare.json", bare))["map50"]
    output_of("predict", model, sets / "test/images", "-o", tmp_path / "folder.json")
    assert scores_of(truth, tmp_path / "folder.json")["map50"] == score > 0.7
    assert "trained on 16 of these" in output_of("predict", model, sets / "train", "-o", tmp_path / "folder.json")
    assert "left as it is" in refusal_of("predict", model, truth, "-o", truth)


@with_ml
def test_stopped_training_resumes_to_the_same_weights(sets, model, tmp_path, monkeypatch):
    from partsynth.validation.training import detector

    calls, loss = [], detector.loss

    def loss_until_stopped(*arguments):
        calls.append(None)
        if len(calls) == 10:
            raise KeyboardInterrupt
        monkeypatch.setattr(detector, "CHECKPOINT_EVERY_S", 0 if len(calls) == 7 else 1000)
        return loss(*arguments)

    monkeypatch.setattr(detector, "loss", loss_until_stopped)
    assert command("train", sets / "train", "-o", tmp_path, *TINY)[0] == 1
    assert "not trained to the end" in refusal_of("predict", tmp_path, sets / "test", "-o", tmp_path / "p.json")
    output_of("train", sets / "train", "-o", tmp_path, *TINY)
    assert len(calls) == 60 + 3
    assert (tmp_path / "head.safetensors").read_bytes() == (model / "head.safetensors").read_bytes()


@with_ml
def test_a_model_records_its_datasets_and_is_never_replaced(sets, model, tmp_path):
    output_of("train", sets / "real", "-o", tmp_path, "--start", model, "--steps", 2)
    recorded = [(own["path"], own["images"]) for own in read_json(tmp_path / "model.json")["datasets"]]
    assert recorded == [(str(sets / "train/coco.json"), 16), (str(sets / "real/coco.json"), 6)]
    assert "other data" in refusal_of("train", sets / "real", "-o", model, *TINY)
    assert "is not empty" in refusal_of("train", sets / "real", "-o", sets / "test")
    assert "Cannot load the backbone" in refusal_of("train", sets / "real", "-o", tmp_path / "b", "--backbone", sets)


def test_without_the_extra_the_help_is_light_and_training_says_what_to_install(sets, tmp_path):
    script = """
import sys
from partsynth.cli import main
main(["--help"])
assert not {"numpy", "PIL", "scipy", "yaml", "torch"} & set(sys.modules)

class Absent:
    def find_spec(self, name, *_):
        if name in ("torch", "bpy"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Absent())
assert main(["train", sys.argv[1], "-o", sys.argv[2]]) == main(["gap", "--real", sys.argv[1], sys.argv[1]]) == 1
"""
    result = subprocess.run(
        [sys.executable, "-P", "-c", script, sets / "train", tmp_path], capture_output=True, text=True
    )
    assert result.returncode == 0 and result.stderr.count('pip install ".[ml]"') == 2, result.stderr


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
    assert "is not the test set" in refusal_of(*options, "--set", "test=real")


def test_a_failed_command_is_reported_and_can_be_mended(sets, tmp_path, monkeypatch):
    monkeypatch.chdir(sets)
    options = "train", "train", "-o", tmp_path / "model", "--command"
    status, _, message = command(*options, f'"{sys.executable}" -c "exit(3)"')
    assert status == 1 and "status 3" in message
    output_of(*options, f'"{sys.executable}" trainer.py train {{model}} {{data_yaml}}')
    options = "predict", tmp_path / "model", "test", "-o", tmp_path / "p.json"
    assert "--command" in refusal_of(*options)
    output_of(*options, "--command", f'"{sys.executable}" trainer.py predict {{model}} {{pictures}} {{predictions}}')
    assert scores_of("test", tmp_path / "p.json")["map50"] == 1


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


def test_the_example_plans_every_kind_of_arm():
    _, arms = plan(load_study(ROOT / "examples/study/study.yaml"), real_pictures=100)
    assert len({arm.group for arm in arms}) == 6


@with_ml
def test_a_tiny_study_runs_from_recipe_to_sign_off_and_resumes(sets, tmp_path):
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
        "training": {"size": 112, "steps": 40, "fine_tune_steps": 8},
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
    arms = results["arms"]
    assert len(arms) == 8 and len(list(out.glob("models/*"))) == 16
    assert arms["blocks"]["map50"]["mean"] > arms["baseline"]["map50"]["mean"] + 0.1
    assert results["gap"]["ranking"][0] == "blocks" and results["gap"]["rank_correlation"] > 0
    assert results["gap"]["datasets"]["blocks"]["views"]["objects"]["by_class"].keys() == {"nut", "bolt"}
    assert list(results["matrix"]["real only"]) == ["photographs", "baseline (synthetic)", "without sensor (synthetic)"]
    assert results["curves"]["synthetic"]["per_class"]["nut"]["g"] is not None
    assert "3 sizes" in results["curves"]["real fine-tuned"]["overall"]["reason"]
    assert "enabled: false" in (out / "datasets/without_sensor/recipe.yaml").read_text()
    for name, sizes in {"4 real mixed at 50%": [6, 6], "4 real fine-tuned": [6, 4], "3 synthetic": [3]}.items():
        assert [own["images"] for own in read_json(out / arms[name]["models"][0] / "model.json")["datasets"]] == sizes
    by_eval = scores_of(sets / "test", out / arms["real only"]["predictions"][1])["map50"]
    assert arms["real only"]["map50"]["seeds"][1] == pytest.approx(by_eval)
    assert "2 with too few examples" in (out / "sign_off.html").read_text()

    shutil.rmtree(out / arms["blocks"]["models"][1])
    kept = {path: path.stat().st_mtime_ns for path in out.rglob("head.safetensors")}
    output_of("study", file)
    assert read_json(out / "results.json") == results
    assert kept == {path: path.stat().st_mtime_ns for path in kept}


@with_ml
def test_the_loss_passes_over_filling_rows_and_ignored_regions():
    import torch

    from partsynth.validation.training.head import ABSENT, IGNORED, cell_centres, loss

    centres, box = cell_centres(torch.zeros(1, 8, 8)), [1.0, 1, 3, 3]
    boxes, logits = torch.tensor(box).expand(1, 64, 4), torch.full((1, 64, 2), -30.0)
    logits[0, ((centres > 1) & (centres < 3)).all(dim=1), 1] = 30

    def loss_with(*rows):
        return float(loss(logits, boxes, centres, torch.tensor([[[*box, 1], *rows]])))

    assert loss_with() == loss_with([0, 0, 8, 8, ABSENT]) == pytest.approx(0, abs=1e-6)
    logits[0, -1, 0] = 30  # a sure false alarm, which costs a quarter of its logit
    assert loss_with([6, 6, 8, 8, ABSENT]) == pytest.approx(7.5)
    assert loss_with([6, 6, 8, 8, IGNORED]) == pytest.approx(0, abs=1e-6)


@with_ml
def test_attention_in_blocks_equals_the_fused_one():
    import torch

    from partsynth.validation.training.backbone import _attention_in_blocks

    query, key, value = torch.randn(3, 2, 3, 900, 16, generator=torch.Generator().manual_seed(0))
    fused = torch.nn.functional.scaled_dot_product_attention(query, key, value).transpose(1, 2)
    assert torch.allclose(_attention_in_blocks(None, query, key, value)[0], fused, atol=1e-5)


def test_the_lmo_studies_compare_what_their_page_says(tmp_path):
    folder = shutil.copytree(
        ROOT / "examples/lmo", tmp_path / "lmo", ignore=shutil.ignore_patterns("data", "*_dataset", "*_results")
    )
    (folder / "data/models").mkdir(parents=True)
    dump(folder / "data/camera.json", {"fx": 572, "fy": 573, "cx": 325, "cy": 242, "width": 640, "height": 480})
    page = (ROOT / "docs/sim-to-real.md").read_text(encoding="utf-8")
    for name, photographs, count in (("study.yaml", 0, 12), ("real_study.yaml", 20, 6)):
        arms = plan(load_study(folder / name), photographs)[1]
        assert len(arms) == count and all(f"`{arm.name}`" in page for arm in arms)
