"""`predict` on videos, with `--draw`, and with `--labels`."""

import json
import sys
import zipfile
from fractions import Fraction
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest
from photographs import COLOURS, SIZE, dump, output_of, refusal_of, with_ml
from PIL import Image, ImageDraw
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from support import read_json

from partsynth.io.captions import Legend
from partsynth.io.datasets.outlines import decoded_mask
from partsynth.io.encoding import encode_rle
from partsynth.validation.predicting import video

SCORES = [[0.95, 0.9], [0.55, 0.45], [0.98, 0.97], [0.9, 0.6], [], [0.9, 0.03], [0.8, 0.8], [0.99, 0.99]]


@pytest.fixture(scope="module")
def model(sets):
    start = f'"{sys.executable}" "{sets / "trainer.py"}"'
    output_of("train", sets / "train", "-o", sets / "colours", "--command", start + " train {model} {data_yaml}")
    return sets / "colours", "--command", start + " predict {model} {pictures} {predictions}"


@pytest.fixture
def scored(sets, model, monkeypatch):
    """The test set's labels, found with `SCORES` and their masks. The very first is listed under both classes."""
    from partsynth.validation.metrics.predictions import Detections
    from partsynth.validation.training.command_trainer import CommandTrainer

    def predict(_, model, images):
        rows, masks, ids = [], [], {name: number for number, name in model.classes.items()}
        for place, sample in enumerate(images.samples):
            for label, score in zip(sample.labels, SCORES[place], strict=False):
                rows.append((place, ids[images.classes[label.class_id].lower()], *label.box, score))
                masks.append(label.outline)
        return Detections.of([*rows, (0, 3 - rows[0][1], *rows[0][2:6], 0.85)], [*masks, masks[0]])

    monkeypatch.setattr(CommandTrainer, "predict", predict)
    return "predict", *model, sets / "test"


def write_clip(path, codec="libx264", rotation=0, size=SIZE):
    """The nut moves 10 pixels a frame. Frames come every 0.1 s, with a pause before the last."""
    import av

    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 10, {"crf": "1"} if codec == "libx264" else {})
        stream.cctx.width, stream.cctx.height = size[::-1] if rotation else size
        stream.cctx.pix_fmt = "yuv444p"
        stream.set_display_rotation(rotation)
        for number, tick in enumerate((0, 1, 2, 3, 9)):
            pen = ImageDraw.Draw(picture := Image.new("RGB", size, "grey"))
            pen.rectangle((10 + 10 * number, 20, 40 + 10 * number, 50), COLOURS["nut"])
            pen.rectangle((100, 70, 140, 100), COLOURS["bolt"])
            frame = av.VideoFrame.from_image(picture.rotate(-rotation, expand=True))
            frame.pts, frame.time_base = tick, Fraction(1, 10)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@with_ml
@pytest.mark.parametrize(
    ("name", "options", "step"),
    [("belt 1.MP4", {"rotation": -90}, 1), ("%d.mkv", {"codec": "ffv1", "size": (161, 121)}, 2)],
)
def test_a_video_gives_results_by_frame_a_video_and_pre_labels(model, tmp_path, monkeypatch, name, options, step):
    import av

    monkeypatch.setattr(video, "_SCRATCH_BYTES", 3 * 3 * 161 * 121)
    clip, out = write_clip(tmp_path / name, **options), tmp_path / "out"
    outputs = "-o", out / "found.json", "--draw", out, "--labels", tmp_path / "labels"
    output_of("predict", *model, clip, *outputs, "--step", step, "--count", 2)
    nuts = [entry for entry in read_json(out / "found.json") if entry["category_name"] == "nut"]
    numbers, times_s = list(range(0, 5, step)), [0, 0.1, 0.2, 0.3, 0.9][::step]
    assert [(entry["image_id"], entry["time_s"]) for entry in nuts] == list(zip(numbers, times_s, strict=True))
    assert np.allclose([entry["bbox"] for entry in nuts], [[10 + 10 * n, 20, 30, 30] for n in numbers], atol=1)
    with (out / f"{clip.stem}.mp4").open("rb") as file, av.open(file) as container:
        frames = list(container.decode(video=0))
    assert [frame.time for frame in frames] == pytest.approx(times_s)
    for number, frame in zip(numbers, frames, strict=True):
        pixels = frame.to_ndarray(format="rgb24").astype(int)
        assert np.abs(pixels[35, 25 + 10 * number] - COLOURS["nut"]).max() < 25
        assert np.abs(pixels[35, 8 + 10 * number] - Legend()["nut"].colour).max() < 70
    labels = read_json(tmp_path / "labels/annotations/instances_default.json")
    picture = Image.open(tmp_path / "labels/images/default" / labels["images"][1]["file_name"])
    x, y, *_ = next(e["bbox"] for e in labels["annotations"] if (e["image_id"], e["category_id"]) == (2, 1))
    assert len(labels["images"]) == 2 and np.allclose(picture.getpixel((x + 4, y + 4)), COLOURS["nut"], atol=25)


@with_ml
def test_what_is_no_video_is_refused(model, tmp_path):
    whole = write_clip(tmp_path / "whole.mp4")
    (tmp_path / "cut.mp4").write_bytes(whole.read_bytes()[:900])
    dump(tmp_path / "empty.avi", "")
    dump(tmp_path / "list.mp4", "ffconcat version 1.0\nfile whole.mp4\n")
    for name in ("cut.mp4", "empty.avi", "list.mp4", "absent.mov"):
        assert "Cannot read the video" in refusal_of("predict", *model, tmp_path / name, "--draw", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_outputs_that_would_clash_are_refused_before_any_work(sets, tmp_path):
    start, mine = ("predict", tmp_path / "no model", sets / "test"), dump(tmp_path / "mine/notes.txt", "")
    assert "Say what to write" in refusal_of(*start)
    assert "is not empty" in refusal_of(*start, "--labels", mine.parent)
    assert "a place each" in refusal_of(*start, "--labels", tmp_path / "a", "--draw", tmp_path / "a/b")


def test_pictures_are_drawn_with_what_reaches_the_threshold(sets, scored, tmp_path):
    assert "12 parts score 0.5 or more" in output_of(*scored, "--draw", tmp_path / "drawn")
    assert sorted(path.name for path in tmp_path.glob("drawn/*.jpg")) == [f"shot_3_{n}.jpg" for n in range(8)]
    drawn = np.asarray(Image.open(tmp_path / "drawn/shot_3_1.jpg"), int)
    sure, unsure = (entry["bbox"] for entry in read_json(sets / "test/coco.json")["annotations"][2:4])
    colours = [style.colour for style in Legend("ab").values()]
    edges = [drawn[y + 5 : y + height - 5, x + width + 1].mean(axis=0) for x, y, width, height in (sure, unsure)]
    assert (np.abs(np.subtract(edges, colours)).max(axis=1) < 30).tolist() == [True, False]
    assert "13 parts" in output_of(*scored, "--draw", tmp_path / "more", "--threshold", 0.4)


def test_pre_labels_come_least_certain_first_and_go_back_through_mix(sets, scored, tmp_path):
    output_of(*scored, "--labels", out := tmp_path / "labels")
    labels, truth = COCO(out / "annotations/instances_default.json"), COCO(sets / "test/coco.json")
    tasks, names = read_json(out / "label_studio.json"), [image["file_name"] for image in labels.dataset["images"]]
    order = [int(name[-5]) for name in names]
    assert order == [1, 3, 6, 0, 5, 2, 7, 4] and names == sorted(names)
    assert [e.get("value") for e in ElementTree.parse(out / "label_studio.xml").iter("Label")] == ["BOLT", "nut"]
    for rank, (number, task) in enumerate(zip(order, tasks, strict=True), 1):
        pairs = zip(truth.imgToAnns[10 + number], SCORES[number], strict=False)
        wanted = [(truth.cats[entry["category_id"]]["name"], entry["bbox"]) for entry, score in pairs if score >= 0.5]
        assert [(labels.cats[e["category_id"]]["name"], e["bbox"]) for e in labels.imgToAnns[rank]] == wanted
        values = [region["value"] for region in task["predictions"][0]["result"]]
        boxes = [np.multiply([v["x"], v["y"], v["width"], v["height"]], SIZE * 2) / 100 for v in values]
        assert [(*v["rectanglelabels"], box.round(3).tolist()) for v, box in zip(values, boxes, strict=True)] == wanted
        copy = out / unquote(task["data"]["image"].partition("?d=")[2])
        assert copy.read_bytes() == (sets / f"test/images/shot_3_{number}.jpg").read_bytes()
    zipfile.ZipFile(out / "cvat.zip").extractall(tmp_path / "unpacked")
    inputs = "--synthetic", sets / "train", "--real", tmp_path / "unpacked", "--test", sets / "real"
    assert "16 synthetic and 8 real" in output_of("mix", *inputs, "-o", tmp_path / "mixed")
    assert len(json.loads((tmp_path / "mixed/annotations/instances_train.json").read_text())["annotations"]) == 32 + 12


def test_polygons_follow_the_masks_with_few_corners(sets, scored, tmp_path):
    output_of(*scored, "--labels", tmp_path / "labels", "--shape", "polygons", "--count", 2)
    entries = read_json(tmp_path / "labels/annotations/instances_default.json")["annotations"]
    regions = [r for task in read_json(tmp_path / "labels/label_studio.json") for r in task["predictions"][0]["result"]]
    truth = read_json(sets / "test/coco.json")["annotations"]
    for entry, region, label in zip(entries, regions, (truth[2], *truth[6:8]), strict=True):
        (ring,), mask = (
            entry["segmentation"],
            encode_rle(decoded_mask(entry["segmentation"], SIZE[::-1]).view(np.uint8)),
        )
        assert len(ring) <= 50 and coco_mask.iou([mask], [label["segmentation"]], [0]) > 0.93
        assert np.allclose(np.multiply(region["value"]["points"], SIZE).ravel() / 100, ring, atol=0.01)
