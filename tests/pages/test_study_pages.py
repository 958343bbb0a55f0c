"""A study's three pages in a real browser, and on paper."""

import re
import sys

import numpy as np
import pypdfium2
import pytest
from photographs import dump, output_of, write_crowd, write_photographs
from support import read_json

from partsynth.recipe.text import dump_yaml

# It finds more of the test set's parts the more pictures it was given, scores them 0.4, and calls one class another.
TRAINER = """
import json, pathlib, random, sys
action, model, *more = sys.argv[1], *map(pathlib.Path, sys.argv[2:])
if action == "train":
    (model / "facts").write_text(json.dumps([len(json.loads(more[0].read_text())["images"]), int(more[1].name)]))
else:
    images, seed = json.loads((model / "facts").read_text())
    truth, chance = json.loads(pathlib.Path("test/coco.json").read_text()), random.Random(seed)
    found = [{**entry, "score": 0.4} for entry in truth["annotations"] if chance.random() > 0.8 / images**0.7]
    found = [entry | {"category_id": entry["category_id"] + 8 * (entry["category_id"] == 1)} for entry in found]
    (more[0] / "predictions.json").write_text(json.dumps(found))
"""
PAGES = {"index.html": "Comparison", "sign_off.html": "Sign-off", "errors.html": "Misses and false alarms"}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """12 classes with 149 test objects, none of which reaches the threshold."""
    root = tmp_path_factory.mktemp("study")
    categories = read_json(write_crowd(root / "test", [100, 13, 12, 12, 12]))["categories"]
    for name, count in (("train", 8), ("real", 2)):
        labels = write_photographs(root / name, count, count)
        dump(labels, labels.read_text().replace('"category_id": 2', '"category_id": 9'))
        dump(labels, read_json(labels) | {"categories": categories})
    start = [sys.executable, "-S", str(dump(root / "trainer.py", TRAINER))]
    training = {"command": [*start, "train", "{model}", "{coco}", "{seed}"]}
    training["predict_command"] = [*start, "predict", "{model}", "{predictions}"]
    keys = {"dataset": "train", "test": "test", "real": "real", "seeds": 2, "training": training}
    file = dump(root / "study.yaml", dump_yaml(keys | {"compare": {"gap": False, "sizes": [2, 4]}}))
    output_of("study", file, "-o", root / "out")
    return root / "out"


def test_the_pages_link_to_each_other_and_agree_on_every_figure(study, page):
    map50 = read_json(study / "results.json")["arms"]["baseline"]["map50"]
    first, mean = f"{map50['seeds'][0]:.3f}", f"{map50['mean']:.3f}"
    page.goto((study / "errors.html").as_uri())
    assert first != mean and page.locator("tbody tr td").nth(3).inner_text().split()[0] == first
    for presses, (name, title) in enumerate(PAGES.items(), 1):
        for _ in range(presses):
            page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        page.wait_for_url(f"**/{name}")
        assert (
            page.locator("nav a").all_inner_texts() == [*PAGES.values()] and page.inner_text("[aria-current]") == title
        )
        assert f"seed 0, with mAP50 {first}. The comparison has the mean of 2 seeds, {mean}" in page.inner_text(
            "#model"
        )
    page.click("text=Comparison")
    assert mean in page.locator("section", has_text="Variants, mean of 2 seeds").locator("tbody tr").first.inner_text()


def test_the_learning_curve_has_a_dot_for_each_model_where_it_belongs(study, page):
    arms = read_json(study / "results.json")["arms"]
    scores = [score for name in ("2 synthetic", "4 synthetic", "baseline") for score in arms[name]["map50"]["seeds"]]
    page.goto((study / "index.html").as_uri())
    dots = np.array(
        [[(box := dot.bounding_box())["x"], box["y"] + box["height"] / 2] for dot in page.locator("circle").all()]
    )
    grid = [line.bounding_box() for line in page.locator(".grid").all()[:6]]
    bottom, top = (line["y"] + line["height"] / 2 for line in (grid[0], grid[-1]))
    assert (bottom - dots[:, 1]) / (bottom - top) == pytest.approx(scores, abs=0.005)
    assert dots[2, 0] - dots[0, 0] == pytest.approx(dots[4, 0] - dots[2, 0], abs=0.5) and page.is_visible(".fitted")


def test_a_model_that_finds_nothing_fails_and_its_confusions_still_show(study, page):
    page.goto((study / "sign_off.html").as_uri())
    assert page.inner_text(".verdict.bad").startswith("Failed: it finds 0 of 149 objects")
    assert page.locator("td b").all_inner_texts() == ["fail"] * 13
    assert "the threshold of 0.5: the highest score is 0.4" in page.inner_text("main")
    page.click("nav >> text=Misses")
    found = read_json(study / read_json(study / "results.json")["arms"]["baseline"]["predictions"][0])
    nuts = [
        entry["bbox"]
        for entry in read_json(study.with_name("test") / "coco.json")["annotations"]
        if entry["category_id"] == 1
    ]
    rows = page.locator("section", has_text="Confusions").locator("tbody td").all_inner_texts()
    assert rows == ["M4 hex nut", "M5 hex nut", "0", str(sum(entry["bbox"] in nuts for entry in found))]


@pytest.mark.parametrize("name", PAGES)
def test_a_page_fits_a_narrow_window_and_prints_whole_on_a4(study, page, name):
    page.goto((study / name).as_uri())
    page.set_viewport_size({"width": 380, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    page.evaluate("document.querySelector('td').append('_and_a_very_long_name'.repeat(3))")
    page.emulate_media(media="print", color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).color") == "rgb(0, 0, 0)"
    page.set_viewport_size({"width": 688, "height": 1000})  # A4 within its margins; what is wider would be shrunk
    assert page.evaluate("document.documentElement.scrollWidth") <= 688
    sheets = pypdfium2.PdfDocument(page.pdf(prefer_css_page_size=True))
    assert all(sheet.get_size() == pytest.approx((595, 842), abs=1) for sheet in sheets)
    printed = [re.sub(r"\W", "", sheet.get_textpage().get_text_bounded()) for sheet in sheets]
    for row in page.locator("tr, li, p").all_inner_texts():  # each is whole, and on one sheet
        assert any(re.sub(r"\W", "", row) in text for text in printed), row
