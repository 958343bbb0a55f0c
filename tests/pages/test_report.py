"""The report in a real browser, opened from the file system, also on data made elsewhere."""

import itertools
import json
import shutil

import numpy as np
import pytest
from photographs import dump, output_of, perfect_predictions, refusal_of, scores_of, write_crowd, write_photographs
from PIL import Image
from pycocotools.coco import COCO
from support import read_json

HOSTILE = "<img src=x onerror=alert(1)></script>"
PAINTED = """canvas => {
  const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
  return Array.from({length: data.length / 4}, (_, i) => +(data[4 * i + 3] > 0));
}"""


def shown_ids(page):
    page.settle()
    return [int(text.split()[1]) for text in page.locator(".tile .title").all_inner_texts()]


def test_generate_writes_a_report_that_can_be_moved(demo_dataset, open_page, tmp_path):
    page = open_page(shutil.copytree(demo_dataset, tmp_path / "a #1 %20 é") / "report")
    assert page.inner_text(".audit").startswith("No fault in 14 images") and shown_ids(page) == list(range(14))
    titles = [text.splitlines()[0] for text in page.locator("figcaption").all_inner_texts()]
    assert titles == ["Class balance", "Box size", "Position", "Visibility", "Brightness", "Viewpoint coverage"]
    counts = read_json(demo_dataset / "dataset.json")["counts"]["instances"]
    assert page.inner_text(".balance").split() == [str(word) for pair in counts.items() for word in pair]
    assert "source: demo.step" in page.text_content("pre") and "render" in page.inner_text("#recipe table")
    assert page.inner_text(".verdict") == "Do not train on this yet." and "draft" not in page.inner_text("#verdict")
    assert page.inner_text(".first").startswith(f"Change first: {min(counts, key=counts.get)} has")
    assert "Raise images to about" in page.inner_text(".first")


def test_the_filters_agree_with_coco(demo_dataset, open_page):
    page, files = (
        open_page(demo_dataset / "report"),
        [read_json(path) for path in sorted(demo_dataset.glob("annotations/*"))],
    )
    images, notes = ([entry for file in files for entry in file[key]] for key in ("images", "annotations"))
    page.select_option("[name=split]", "val")
    assert shown_ids(page) == [image["id"] for image in files[1]["images"]]
    page.select_option("[name=split]", "All")
    page.select_option("[name=procedure]", "hdri_drop")
    assert shown_ids(page) == [image["id"] for image in images if image["procedure"] == "hdri_drop"]
    page.select_option("[name=procedure]", "All")
    fractions = sorted(entry["visib_fract"] for entry in notes)
    for low, high, name, number in (
        (20, 40, "All", None),
        (0, 100 * fractions[3], "All", None),
        (50, 99, "bracket", 3),
    ):
        page.select_option("[name=className]", name)
        page.get_by_label("Visible from").fill(str(low))
        page.keyboard.press("Tab")
        page.keyboard.type(str(high := round(high + 0.05, 1)))
        wanted = [e for e in notes if number in (None, e["category_id"]) and low <= 100 * e["visib_fract"] <= high]
        assert shown_ids(page) == sorted({entry["image_id"] for entry in wanted})
        assert page.locator(".tile g:not(.faint)").count() == len(wanted) and (wanted or low == 20)
    page.check("[name=faulty]")
    assert page.inner_text(".status") == "No image matches"


def test_overlays_switch_on_and_off_and_masks_are_exact(demo_dataset, open_page):
    page = open_page(demo_dataset / "report")

    def painted():
        return np.reshape(page.locator(".tile canvas").first.evaluate(PAINTED), (120, 160))

    page.uncheck("[name=boxes]")
    page.check("[name=masks]")
    coco = COCO(demo_dataset / "annotations/instances_train.json")
    assert (painted() == sum(coco.annToMask(entry) for entry in coco.imgToAnns[0])).all()
    page.uncheck("[name=masks]")
    assert not page.locator(".tile :is(canvas, rect, line, .chip)").count()
    page.check("[name=poses]")
    page.check("[name=depth]")
    page.settle()
    assert page.locator(".tile line").count() and "depth" in page.locator(".tile img").first.get_attribute("src")


def test_a_picture_opens_whole_and_is_browsed_by_button_and_by_key(demo_dataset, open_page):
    page = open_page(demo_dataset / "report")
    for size in ({"width": 380, "height": 640}, {"width": 1280, "height": 720}):
        page.set_viewport_size(size)
        page.locator(".tile").nth(12).press("Enter")
        page.settle()
        box = page.locator("#zoom img").bounding_box()
        assert 0 < box["y"] < box["y"] + box["height"] <= size["height"] and box["width"] > size["width"] / 2
        assert page.inner_text("#zoom h2") == "image 000012, 13 of 14" and "% visible" in page.inner_text("#zoom")
        page.keyboard.press("Escape")
        page.wait_for_selector(".tile:focus")
    page.keyboard.press("Enter")
    for key, shown in (("ArrowRight", 13), ("ArrowRight", 13), ("ArrowLeft", 12), ("ArrowLeft", 11)):
        page.keyboard.press(key)
        assert f"{shown:06d}." in page.get_attribute("#zoom img", "src")
        assert page.is_disabled("#viewer-next") == (shown == 13)
    for button, shown in (("Previous", 10), ("Previous", 9), ("Next", 10)):
        page.locator("#zoom").get_by_text(button).click()
        assert f"{shown:06d}." in page.get_attribute("#zoom img", "src")
    page.keyboard.press("+")
    assert page.locator("#zoom img").bounding_box()["width"] > 1.9 * box["width"]
    for _ in range(5):  # Smaller, Larger, Close, and the first two switches
        page.keyboard.press("Tab")
    page.keyboard.press("Space")
    assert page.locator("#zoom canvas").count() == 1
    page.locator("#zoom").get_by_text("Close").click()
    assert "image 000010" in page.inner_text(".tile:focus") and page.is_checked("#controls [name=masks]")


def test_back_forward_and_reloading_keep_the_controls_and_the_gallery_in_step(demo_dataset, open_page):
    page = open_page(demo_dataset / "report")
    page.click("nav >> text=Gallery")
    page.select_option("[name=procedure]", "hdri_drop")
    chosen = shown_ids(page)
    assert 0 < len(chosen) < 14

    def state():
        return shown_ids(page), page.input_value("[name=procedure]"), page.is_visible("#zoom")

    page.locator(".tile").last.click()
    page.go_back()
    assert state() == (chosen, "hdri_drop", False)
    page.go_forward()
    page.reload()
    assert state() == (chosen, "hdri_drop", True) and f"{chosen[-1]:06d}" in page.inner_text("#zoom h2")
    page.keyboard.press("Escape")
    page.wait_for_selector(".tile:focus")
    page.goto("about:blank")
    page.go_back()
    assert state() == (chosen, "hdri_drop", False)
    page.go_back()
    assert state() == (list(range(14)), "", False)


@pytest.fixture
def foreign_coco(tmp_path):
    """As an annotation tool writes it: polygons, a byte order mark, and the pictures in a folder beside it."""
    (tmp_path / "real/train").mkdir(parents=True)
    (tmp_path / "real/annotations").mkdir()
    images = [{"id": 10 * n, "file_name": f"a#{n}?.png", "width": 64, "height": 48} for n in range(130)]
    for image in images:
        Image.effect_noise((64, 48), 60).save(tmp_path / "real/train" / image["file_name"])
    notes = [
        {"id": 1, "image_id": 0, "category_id": 0, "bbox": [4, 5, 20, 10], "segmentation": [[4, 5, 24, 5, 24, 15]]}
    ]
    coco = {
        "annotations": notes,
        "images": images,
        "categories": [{"id": 0, "name": HOSTILE}, {"id": 1, "name": "bracket"}],
    }
    (tmp_path / "real/annotations/instances_train.json").write_text(json.dumps(coco), encoding="utf-8-sig")
    return tmp_path / "real"


def test_a_foreign_coco_file_opens_and_its_names_stay_text(foreign_coco, open_page):
    output_of("report", foreign_coco)
    page = open_page(foreign_coco / "report")
    assert page.inner_text(".audit").startswith("No fault") and HOSTILE in page.inner_text(".balance")
    for _ in range(4):
        page.click("text=Next")
    page.wait_for_selector("text=121 to 130 of 130")
    assert shown_ids(page)[-1] == 1290
    page.locator(".tile").first.press("Enter")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Escape")
    assert "image 001190" in page.inner_text(".tile:focus") and "91 to 120" in page.inner_text(".status")
    for name in ("3D boxes and axes (the labels have none)", "Depth (the dataset has none)", "Visible from"):
        assert page.get_by_label(name).is_disabled()
    assert page.get_by_label("Masks").is_enabled()
    page.select_option("[name=className]", HOSTILE)
    page.locator(".tile").click()
    assert HOSTILE in page.inner_text("#zoom") and page.locator("#zoom img").count() == 1


def test_real_photographs_stand_beside_ours(shared, demo_dataset, open_page, tmp_path):
    output_of("report", demo_dataset, shared / "data/lmo", "-o", tmp_path / "both")
    page = open_page(tmp_path / "both")
    assert [text.split(" and")[0] for text in page.locator(".audit").all_inner_texts()] == [
        "No fault in 14 images",
        "No fault in 100 images",
    ]
    assert "driller" in page.locator(".coverage").last.inner_text()


def test_a_plain_bop_scene_and_hdf5_alone_have_pictures(demo_dataset, open_page, tmp_path):
    scene = shutil.copytree(
        demo_dataset / "bop/train_pbr/000000", tmp_path / "set/test/000002", ignore=shutil.ignore_patterns("mask*")
    )
    shutil.copytree(demo_dataset / "bop/models", tmp_path / "set/models")
    alone = shutil.copytree(
        demo_dataset, tmp_path / "alone", ignore=shutil.ignore_patterns("bop", "images", "labels", "annotations")
    )
    (alone / "recipe.yaml").write_text((alone / "recipe.yaml").read_text().replace("hdf5, coco, bop, yolo", "hdf5"))
    output_of("report", scene, alone)
    page = open_page(scene / "report")
    assert page.locator(".tile img").count() == 3 + 14 and page.locator(".audit", has_text="No fault").count() == 2


def test_a_fault_shows_in_the_report_and_nothing_else_is_replaced(demo_dataset, open_page, tmp_path):
    out = shutil.copytree(demo_dataset, tmp_path / "out")
    (out / "hdf5/000004.hdf5").unlink()
    (out / "report/notes.txt").write_text("mine")
    output_of("report", out)
    assert (out / "report/notes.txt").read_text() == "mine"
    page = open_page(out / "report")
    page.check("[name=faulty]")
    assert shown_ids(page) == [4] and "hdf5/000004.hdf5" in page.inner_text(".first")
    assert page.inner_text(".verdict.bad").startswith("Do not train") and "generate command" in page.inner_text(
        ".first"
    )
    assert "not a PartSynth report" in refusal_of("report", out, "-o", out / "labels")


def rectangles(page, selector):
    script = "nodes => nodes.map(node => node.getBoundingClientRect()).map(r => [r.left, r.top, r.right, r.bottom])"
    return np.reshape(page.eval_on_selector_all(selector, script), (-1, 4))


def overlapping(ones, others):
    return ((ones[:, None, :2] < others[:, 2:] - 0.1) & (ones[:, None, 2:] > others[:, :2] + 0.1)).all(axis=2)


@pytest.fixture(scope="module")
def crowds(tmp_path_factory):
    """The report of one picture of 100 small parts, beside a dataset that has as many large parts as small ones."""
    root = tmp_path_factory.mktemp("crowds")
    write_crowd(root / "small", [100])
    large = write_crowd(root / "large", [12, 12, 24])
    dump(large, large.read_text().replace("M4 washer", "m4 WASHER"))
    output_of("report", root / "small", root / "large")
    return root / "small/report"


def test_twelve_classes_and_a_hundred_small_parts_can_be_read(crowds, open_page):
    page, names = open_page(crowds), [entry["name"] for entry in read_json(crowds.with_name("coco.json"))["categories"]]
    key = page.locator("#gallery .key").first.locator("> span").all_inner_texts()
    assert key == [f"{number}\n{name}" for number, name in enumerate(names, 1)]
    strokes = page.eval_on_selector_all(".tile g", "nodes => nodes.map(g => g.getAttribute('stroke'))")[:12]
    colours = np.array([text[4:-1].split(",") for text in strokes], int)
    assert len(colours) == 12 and min(np.linalg.norm(a - b) for a, b in itertools.combinations(colours, 2)) > 60
    page.locator(".tile").first.click()
    page.settle()
    for picture, fewest in ((".tile:only-child", 30), (".stage", 100)):
        captions, parts = rectangles(page, f"{picture} .chip"), rectangles(page, f"{picture} rect")
        assert len(parts) == 100 and len(captions) >= fewest and (captions[:, 3] - captions[:, 1]).min() >= 14
        assert not overlapping(captions, parts).any() and overlapping(captions, captions).sum() == len(captions)
    page.keyboard.press("+")
    page.settle()
    assert page.locator(".stage .chip").all_inner_texts() == [names[place % 12] for place in range(100)]


def test_two_datasets_are_plotted_on_the_same_axes(crowds, open_page):
    page = open_page(crowds)
    assert page.locator(".histogram").count() == 2 and page.locator(".balance tr").count() == 12
    sizes = page.locator(".plot", has_text="Box size")
    assert sizes.locator(".key").inner_text().split() == ["small", "large"]
    bars = [rectangles(page, f".plot:nth-child(2) .histogram .series-{number}") for number in (0, 1)]
    assert np.ptp([one[:, 3] for one in bars]) < 0.1
    # All of one are 20 pixels, and of the other half are 20 and half 70.
    heights = np.array([one[:, 3] - one[:, 1] for one in bars])
    assert (heights / heights.max())[:, [4, 8]].ravel() == pytest.approx([1, 0, 0.5, 0.5], abs=0.01)
    page.select_option("[name=className]", "M4 washer")
    assert page.locator(".tile").count() == 4 and sizes.locator(".key > span").count() == 2


@pytest.fixture
def predicted(tmp_path):
    """Picture 10 is right, 11 has a miss, 12 a false alarm, and 13 a part that scores 0.3."""
    truth = write_photographs(tmp_path / "photos", 4, masks=True)
    found = perfect_predictions(labels := read_json(truth))
    for entry, label in zip(found, labels["annotations"], strict=True):
        entry |= {"file_name": f"shot_0_{entry['image_id'] - 10}.jpg", "segmentation": label["segmentation"]}
        entry["category_name"] = labels["categories"][entry["category_id"] - 1]["name"]
    found[7]["score"] = 0.3
    found[2] = found[4] | {"bbox": [1, 1, 9, 9], "score": 0.7, "segmentation": [[1, 1, 10, 1, 10, 10]]}
    return truth, dump(tmp_path / "found.json", found)


def test_predictions_are_shown_against_the_labels_as_eval_counts_them(predicted, open_page):
    truth, found = predicted
    output_of("report", truth, "--predictions", found)
    page, scores = open_page(truth.parent / "report"), scores_of(truth, found)
    counts = page.locator("#verdict tbody tr").first.inner_text().split()[2:]
    assert counts == ["8", str(scores["found"]), "2", str(scores["false_alarms"])] == ["8", "6", "2", "1"]
    page.get_by_label("Only with misses").press("Space")
    assert shown_ids(page) == [11, 12, 13]
    assert {"nut missed", "nut 0.70 wrong"} < set(page.locator(".captions .chip").all_inner_texts())
    page.get_by_label("from a score of").fill("0.25")
    assert shown_ids(page) == [11, 12]
    page.get_by_label("Predictions").uncheck()
    assert page.locator(".tile rect").count() == 4 and not page.locator(".dashed").count()
    assert "Were these predictions made for it?" in refusal_of(
        "report", write_photographs(truth.parent.with_name("other"), 1, 5), "--predictions", found
    )


def test_photographs_without_labels_open_with_their_predictions(predicted, open_page):
    folder, found = predicted[0].with_name("images"), predicted[1]
    assert "4 images, 0 instances, 0 faults" in output_of("report", folder, "--predictions", found)
    page = open_page(folder / "report")
    assert page.get_by_label("2D boxes (there are no labels)").is_disabled() and page.locator(".tile img").count() == 4
    assert "no labels to train on" in page.inner_text(".verdict")
    page.check("[name=masks]")
    assert page.locator(".tile rect").count() == 7 and any(page.locator("canvas").first.evaluate(PAINTED))
    page.select_option("[name=className]", "bolt")
    assert [text.split()[1] for text in page.locator(".title").all_inner_texts()] == [f"shot_0_{n}" for n in range(3)]
