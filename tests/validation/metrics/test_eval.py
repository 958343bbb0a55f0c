"""`partsynth eval`."""

import re

import numpy as np
import pytest
from photographs import (
    SIZE,
    by_pycocotools,
    dump,
    output_of,
    perfect_predictions,
    refusal_of,
    scores_of,
    write_photographs,
)
from support import read_json


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    return write_photographs(tmp_path_factory.mktemp("truth"), 10)


def sloppy_predictions(coco, seed):
    """Shifted, doubled, misnamed and stray boxes, with many equal scores, and over 100 in one picture."""
    rng, class_ids, found = np.random.default_rng(seed), [category["id"] for category in coco["categories"]], []
    for entry in coco["annotations"]:
        for _ in range(rng.integers(3)):
            box = np.abs(entry["bbox"] + rng.normal(0, 0.08, 4) * np.tile(entry["bbox"][2:], 2))
            found.append(
                (entry["image_id"], entry["category_id"] if rng.random() < 0.9 else rng.choice(class_ids), box)
            )
    found += [(image["id"], rng.choice(class_ids), rng.uniform(1, 120, 4)) for image in coco["images"] * 2]
    found += [(*found[0][:2], rng.uniform(1, 120, 4)) for _ in range(150)]
    return [
        {"image_id": image, "category_id": int(class_id), "bbox": box.tolist(), "score": round(rng.random(), 1)}
        for image, class_id, box in (found[place] for place in rng.permutation(len(found)))
    ]


def assert_as_pycocotools(truth, predictions):
    ours, theirs = scores_of(truth, predictions), by_pycocotools(truth, predictions)
    figures = [ours["map"], ours["map50"], ours["map75"], *(group["map"] for group in ours["by_size"].values())]
    assert [-1 if value is None else value for value in figures] == pytest.approx(theirs.stats[:6], abs=1e-9)
    per_class = theirs.eval["precision"][..., 0, -1].mean(axis=(0, 1))
    assert [group["map"] for group in ours["per_class"].values()] == pytest.approx(per_class, abs=1e-9)
    assert 0 < ours["map"] < 1


def test_the_scores_on_real_labels_are_those_of_pycocotools(shared, tmp_path):
    truth = shared / "data/lmo/coco.json"
    assert_as_pycocotools(truth, dump(tmp_path / "p.json", sloppy_predictions(read_json(truth), 0)))


@pytest.mark.parametrize("seed", range(5))
def test_so_they_are_with_crowds_and_areas_of_masks(truth, tmp_path, seed):
    coco, rng = read_json(truth), np.random.default_rng(seed)
    for entry in coco["annotations"]:
        entry |= {"iscrowd": int(rng.random() < 0.2), "area": int(rng.choice([500, 32**2, 3000, 96**2, 20_000]))}
    coco["images"].reverse()
    assert_as_pycocotools(dump(tmp_path / "coco.json", coco), dump(tmp_path / "p.json", sloppy_predictions(coco, seed)))


def test_known_mistakes_are_counted_where_they_belong(truth, tmp_path):
    coco = read_json(truth)
    found = perfect_predictions(coco)
    for place in (0, 2, 4):  # three barely visible nuts: one too unsure, two taken for bolts
        found[place] |= {"category_id": 2} if place else {"score": 0.25}
    for place, entry in enumerate(coco["annotations"]):
        entry["visib_fract"] = 0.3 if place in (0, 2, 4) else 1.0
    scores = scores_of(dump(tmp_path / "coco.json", coco), dump(tmp_path / "p.json", found))
    nut, bolt = scores["per_class"].values()
    assert (nut["precision"], nut["recall"], nut["f1"]) == pytest.approx((1, 0.7, 14 / 17))
    assert (bolt["precision"], bolt["recall"], bolt["false_alarms"]) == pytest.approx((10 / 12, 1, 2))
    assert bolt["intervals"]["recall"] == pytest.approx([0.025**0.1, 1])
    assert [band["recall"] for band in scores["by_visibility"].values()] == [None, 0, None, None, 1]
    assert scores["confusions"] == [{"truth": "nut", "predicted": "bolt", "count": 2}]
    assert scores["calibration"]["error"] == pytest.approx((0.75 + 19 * (0.9 - 17 / 19)) / 20)
    assert scores["best_threshold"] == pytest.approx({"threshold": 0.25, "f1": 0.9})


def test_no_predictions_score_nothing(truth, tmp_path):
    scores = scores_of(truth, dump(tmp_path / "p.json", []))
    assert (scores["map"], scores["recall"], scores["precision"]) == (0, 0, None)


def test_yolo_predictions_are_matched_by_file_and_class_name(truth, tmp_path):
    coco = read_json(truth)
    for number, image in enumerate(coco["images"]):
        lines = ""
        for entry in coco["annotations"][2 * number : 2 * number + 2]:
            x, y, width, height = np.divide(entry["bbox"], SIZE * 2)
            lines += f"{2 - entry['category_id']} {x + width / 2} {y + height / 2} {width} {height} 0.8\n"
        dump(tmp_path / "run/labels" / image["file_name"][7:].replace("jpg", "txt"), lines)
    options = "eval", "--truth", truth, "--predictions", tmp_path / "run"
    assert "--names" in refusal_of(*options)
    assert scores_of(truth, tmp_path / "run", "--names", dump(tmp_path / "data.yaml", "names: [Bolt, NUT]"))["map"] == 1
    assert "Did you mean 'bolt'?" in refusal_of(*options, "--names", dump(tmp_path / "a.txt", "bolts\nnut"))


def test_ultralytics_json_may_count_classes_from_0_or_1_but_not_either(truth, tmp_path):
    names = dump(tmp_path / "data.yaml", "names: [nut, bolt]")
    named = [
        entry | {"image_id": f"shot_0_{entry['image_id'] - 10}"} for entry in perfect_predictions(read_json(truth))
    ]
    for shift in (0, -1):
        found = [entry | {"category_id": entry["category_id"] + shift} for entry in named]
        assert scores_of(truth, dump(tmp_path / "p.json", found), "--names", names)["map"] == 1
    options = "--predictions", dump(tmp_path / "p.json", named[::2]), "--names", names
    assert "from 0 or from 1" in refusal_of("eval", "--truth", truth, *options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image_id": 3}, "prediction number 2: the image id 3 is not in"),
        ({"file_name": "other.jpg"}, "the picture 'other' is not in"),
        ({"category_id": 0}, "the category id 0 is not in .* which has 1 nut, 2 bolt"),
        ({"category_name": "nuts"}, "Did you mean 'nut'"),
        ({"score": None}, "prediction number 2 cannot be read"),
    ],
)
def test_a_prediction_that_does_not_fit_is_named(truth, tmp_path, change, message):
    found = perfect_predictions(read_json(truth))
    found[1] |= change
    assert re.search(message, refusal_of("eval", "--truth", truth, "--predictions", dump(tmp_path / "p.json", found)))


def test_the_page_shows_the_worst_cases_and_keeps_text_as_text(tmp_path):
    truth = write_photographs(tmp_path / "set", 4, names=('<script>nut"', "Bolzen für Tür"))
    found = perfect_predictions(read_json(truth))[1:]
    found.append(found[0] | {"bbox": [0, 0, 9, 9], "score": 0.77})
    options = "eval", "--truth", truth, "--predictions", dump(tmp_path / "p.json", found), "-o"
    for _ in range(2):
        output_of(*options, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    captions = re.findall("<figcaption>(.*?)</", page)
    assert captions == ['&lt;script&gt;nut"; shot_0_0.jpg', "Bolzen f&#252;r T&#252;r 0.77; shot_0_0.jpg"]
    assert "left as it is" in refusal_of(*options, mine := dump(tmp_path / "mine.html", "mine"))
    assert mine.read_text() == "mine"
