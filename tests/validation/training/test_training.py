"""`partsynth train` and `predict`."""

import subprocess
import sys

import pytest
from photographs import command, dump, output_of, refusal_of, scores_of, with_ml
from support import read_json

TINY = "--size", 112, "--steps", 60


@pytest.fixture(scope="module")
def model(sets):
    output_of("train", sets / "train", "-o", sets / "model", *TINY)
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
    recorded = [(entry["path"], entry["images"]) for entry in read_json(tmp_path / "model.json")["datasets"]]
    assert recorded == [(str(sets / "train/coco.json"), 16), (str(sets / "real/coco.json"), 6)]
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
