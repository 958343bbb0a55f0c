"""`partsynth train` and `predict`."""

import hashlib
import itertools
import re
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
from photographs import (
    SIZE,
    by_pycocotools,
    command,
    dump,
    output_of,
    refusal_of,
    scores_of,
    with_ml,
    write_photographs,
)
from PIL import Image
from support import ROOT, read_json

TINY = "--size", 112, "--steps", 60


@pytest.fixture(scope="module")
def model(sets):
    output_of("train", sets / "outlined", "-o", sets / "model", *TINY)
    return sets / "model"


@with_ml
def test_the_detector_learns_and_takes_the_test_set_s_ids(sets, model, tmp_path):
    truth = sets / "test/coco.json"
    output_of("predict", model, truth, "-o", tmp_path / "labelled.json")
    bare = [
        {k: entry[k] for k in ("image_id", "category_id", "bbox", "score")}
        for entry in read_json(tmp_path / "labelled.json")
    ]
    score = scores_of(truth, dump(tmp_path / "bare.json", bare))["map50"]
    output_of("predict", model, sets / "test/images", "-o", tmp_path / "folder.json")
    assert scores_of(truth, tmp_path / "folder.json")["map50"] == score > 0.7
    assert "trained on 16 of these" in output_of("predict", model, sets / "train", "-o", tmp_path / "folder.json")
    assert "left as it is" in refusal_of("predict", model, truth, "-o", truth)


@with_ml
def test_it_outlines_parts_and_its_threshold_separates_right_from_wrong(sets, model, tmp_path):
    output_of("predict", model, truth := sets / "test/coco.json", "-o", found := tmp_path / "found.json")
    assert by_pycocotools(truth, found, "segm").stats[1] > 0.9
    scores = scores_of(truth, found, "--threshold", read_json(model / "model.json")["threshold"])
    assert min(scores["precision"], scores["recall"]) > 0.9


@pytest.fixture(scope="module")
def quick(sets, small_backbone):
    """The options of a quick training, and the model that they give."""
    options = "train", sets / "outlined", "--size", 112, "--steps", 80, "--backbone", small_backbone
    output_of(*options, "-o", sets / "quick")
    return options, sets / "quick"


def weights(model):
    return [path.read_bytes() for path in sorted(model.glob("*.safetensors"))]


@with_ml
def test_training_that_is_stopped_in_every_stage_resumes_to_the_same_weights(sets, quick, tmp_path, monkeypatch):
    import torch

    from partsynth.validation.detector.learning import optimising

    steps, step = [], torch.optim.AdamW.step

    def step_until_stopped(optimiser):
        steps.append(None)
        if len(steps) % 70 == 0:
            raise KeyboardInterrupt
        monkeypatch.setattr(optimising, "CHECKPOINT_EVERY_S", 0 if len(steps) % 70 == 66 else 1000)
        step(optimiser)

    monkeypatch.setattr(torch.optim.AdamW, "step", step_until_stopped)
    assert command(*quick[0], "-o", tmp_path)[0] == 1
    assert "not trained to the end" in refusal_of("predict", tmp_path, sets / "test", "-o", tmp_path / "p.json")
    assert "other seed" in refusal_of(*quick[0], "-o", tmp_path, "--seed", 1)
    statuses = [command(*quick[0], "-o", tmp_path)[0] for _ in range(7)]
    assert statuses[:3] == [1, 1, 1] and statuses[-1] == 0
    assert weights(tmp_path) == weights(quick[1]) and not (tmp_path / "unfinished").exists()


@with_ml
def test_a_time_limit_ends_every_stage_and_still_gives_a_model(sets, small_backbone, tmp_path, monkeypatch):
    """On a clock that runs by the work done, so the machine's speed plays no part."""
    from partsynth.validation.detector.backbone import Backbone
    from partsynth.validation.training import clock, reference_trainer

    ticks, crop_tokens = itertools.count(time.monotonic() + 1, 0.1), Backbone.crop_tokens
    monkeypatch.setattr(Backbone, "crop_tokens", lambda *a: [*itertools.islice(ticks, 30), crop_tokens(*a)][-1])
    for module in (clock, reference_trainer):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=ticks.__next__))
    options = "--size", 112, "--steps", 5000, "--backbone", small_backbone, "--minutes", 3
    begun = next(ticks)
    output_of("train", sets / "outlined", "-o", tmp_path / "model", *options)
    assert 150 < next(ticks) - begun <= 180
    output_of("predict", tmp_path / "model", sets / "test", "-o", tmp_path / "found.json")
    assert scores_of(sets / "test", tmp_path / "found.json")["map50"] > 0.5


@with_ml
def test_photographs_adapt_a_model_and_those_without_parts_are_refused_at_no_loss(sets, quick, tmp_path):
    (empty := tmp_path / "empty").mkdir()
    for number in range(10):
        Image.new("RGB", SIZE, (100 + number,) * 3).save(empty / f"{number}.png")
    write_photographs(tmp_path / "site", 10, 7)
    options = *quick[0], "--features", tmp_path / "kept", "-o"
    assert "at least 10" in refusal_of(*options, tmp_path / "few", "--photos", sets / "real")
    assert "is sure of 0 part(s)" in refusal_of(*options, tmp_path / "plain", "--photos", empty)
    output_of(*options, tmp_path / "plain")
    assert weights(tmp_path / "plain") == weights(quick[1])
    assert "adapted to 10" in output_of(*options, tmp_path / "adapted", "--photos", tmp_path / "site")
    assert not set(weights(tmp_path / "adapted")) & set(weights(quick[1]))
    scores = []
    for name in ("plain", "adapted"):
        output_of("predict", tmp_path / name, sets / "test", "-o", tmp_path / "found.json")
        scores.append(scores_of(sets / "test", tmp_path / "found.json")["map50"])
    assert scores[1] >= scores[0] > 0.7
    seen = output_of("predict", tmp_path / "adapted", tmp_path / "site", "-o", tmp_path / "found.json")
    assert "trained on 10 of these" in seen
    assert "reference detector" in refusal_of(*options, tmp_path / "other", "--minutes", 1, "--command=x")


@with_ml
def test_boxes_alone_give_no_masks_and_spoil_none(sets, quick, tmp_path):
    output_of("train", sets / "train", *quick[0][2:], "-o", tmp_path / "boxes")
    output_of("train", sets / "train", "--start", quick[1], "--steps", 20, "-o", tmp_path / "tuned")
    for name in ("boxes", "tuned"):
        output_of("predict", tmp_path / name, sets / "test", "-o", found := tmp_path / "found.json")
        assert {"segmentation" in entry for entry in read_json(found)} == {name == "tuned"}
        assert scores_of(sets / "test", found)["map50"] > 0.5
    assert by_pycocotools(sets / "test/coco.json", found, "segm").stats[1] > 0.7


ONLY_ONNXRUNTIME = """
import runpy, sys
sys.modules.update(dict.fromkeys(("torch", "onnx", "partsynth", "scipy")))
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


@with_ml
def test_a_deployed_model_finds_what_predict_does_at_any_size_and_in_tiles(sets, quick, tmp_path):
    import onnxruntime

    from partsynth.validation.detector.learning.boxes import overlaps

    # In its own process, since PyTorch traces far more slowly while pytest listens to its log.
    subprocess.run(
        [sys.executable, "-P", "-m", "partsynth", "deploy", quick[1], "-o", line := tmp_path / "line"], check=True
    )
    assert "is not empty" in refusal_of("deploy", quick[1], "-o", sets / "test")
    assert str(ROOT).encode() not in (line / "model.onnx").read_bytes()
    record, session = read_json(line / "model.json"), onnxruntime.InferenceSession(line / "model.onnx")
    assert record["classes"] == list(read_json(quick[1] / "model.json")["classes"].values())
    (folder := tmp_path / "pictures").mkdir()
    photo = Image.open(min((sets / "test/images").iterdir()))
    (large := Image.new("RGB", (4 * SIZE[0], 3 * SIZE[1]), photo.getpixel((0, 0)))).paste(photo, (250, 130))
    pictures = {
        "0": photo,
        "1": photo.rotate(90, expand=True).resize((131, 170)),
        "2": large,
        "3": photo.resize((9, 5)),
    }
    for name, picture in pictures.items():
        picture.save(folder / f"{name}.png")
    output_of("predict", quick[1], folder, "-o", found := tmp_path / "found.json")
    sure = {}
    for name, picture in pictures.items():
        boxes, scores, classes = session.run(["boxes", "scores", "classes"], {"image": np.asarray(picture)})
        entries = [one for one in read_json(found) if str(one["image_id"]).startswith(name) and one["score"] >= 0.4]
        sure[name] = boxes[scores >= record["threshold"]]
        assert scores[scores >= 0.4] == pytest.approx([one["score"] for one in entries], abs=0.02)
        for entry, box, position in zip(entries, boxes, classes, strict=False):
            assert [*box[:2], *(box[2:] - box[:2])] == pytest.approx(entry["bbox"], abs=1)
            assert list(read_json(quick[1] / "model.json")["classes"])[position] == str(entry["category_id"])
    assert overlaps(sure["0"][:1] + [250, 130] * 2, sure["2"]).max() > 0.5
    example = [sys.executable, "-P", "-c", ONLY_ONNXRUNTIME, line / "example.py", folder / "0.png"]
    assert len(subprocess.check_output(example, text=True).splitlines()) == len(sure["0"])


@with_ml
def test_a_model_of_the_first_release_predicts_and_is_fine_tuned(sets, model, tmp_path):
    """Those have the box head alone, without embeddings, and with one convolution where there are now two."""
    from safetensors.torch import load_file, save_file

    old = shutil.copytree(model, tmp_path / "old", ignore=shutil.ignore_patterns("crop_head.*"))
    head = load_file(model / "head.safetensors")
    for layer in ("context.0", "context.1", "context.2"):
        head[f"{layer}.0.weight"] = head.pop(f"{layer}.1.0.weight") * head[f"{layer}.0.weight"][:, 0]
    kept = {re.sub(r"^(context\.\d)\.1\.1\.", r"\1.1.", key): value for key, value in head.items()}
    save_file({key: value for key, value in kept.items() if "embeddings" not in key}, old / "head.safetensors")
    record = read_json(old / "model.json") | {"hash": hashlib.sha256(*weights(old)).hexdigest(), "version": "0.1.0"}
    del record["threshold"], record["settings"]["stages"]
    dump(old / "model.json", record)
    output_of("train", sets / "outlined", "--start", old, "--steps", 40, "-o", tmp_path / "new")
    for folder in (old, tmp_path / "new"):
        output_of("predict", folder, sets / "test", "-o", tmp_path / "found.json")
        assert scores_of(sets / "test", tmp_path / "found.json")["map50"] > 0.7


@with_ml
def test_a_model_records_its_datasets_and_is_never_replaced(sets, model, tmp_path):
    output_of("train", sets / "real", "-o", tmp_path, "--start", model, "--steps", 2)
    recorded = [(entry["path"], entry["images"]) for entry in read_json(tmp_path / "model.json")["datasets"]]
    assert recorded == [(str(sets / "outlined/coco.json"), 16), (str(sets / "real/coco.json"), 6)]
    assert "other data" in refusal_of("train", sets / "real", "-o", model, *TINY)
    assert "is not empty" in refusal_of("train", sets / "real", "-o", sets / "test")
    assert "another trainer" in refusal_of(
        "train", sets / "real", "-o", tmp_path / "c", "--start", model, "--command=x"
    )
    assert "--command" in refusal_of("predict", model, sets / "test", "-o", tmp_path / "p.json", "--command=x")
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
