"""The report in a real browser, opened from the file system, also on data made elsewhere."""

import json
import shutil

import numpy as np
import pytest
from photographs import output_of, refusal_of
from PIL import Image
from pycocotools.coco import COCO
from support import read_json

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
HOSTILE = "<img src=x onerror=alert(1)></script>"
PAINTED = """canvas => {
  const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
  return Array.from({length: data.length / 4}, (_, i) => +(data[4 * i + 3] > 0));
}"""


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def open_page(browser):
    page, problems = browser.new_page(offline=True), []
    page.set_default_timeout(20_000)
    for event in ("pageerror", "requestfailed", "dialog"):
        page.on(event, lambda problem: problems.append(problem))

    def open_page(folder):
        page.goto((folder / "index.html").as_uri())
        page.wait_for_selector(".tile")
        wait_for_pictures(page)
        return page

    yield open_page
    page.close()
    assert [str(problem) for problem in problems if "ABORTED" not in str(getattr(problem, "failure", ""))] == []


def wait_for_pictures(page):
    page.wait_for_function("[...document.images].every(image => image.complete && image.naturalWidth)")


def shown_ids(page):
    return [int(text.split()[1]) for text in page.locator(".tile").all_inner_texts()]


def test_generate_writes_a_report_that_can_be_moved(demo_dataset, open_page, tmp_path):
    page = open_page(shutil.copytree(demo_dataset, tmp_path / "a #1 %20 é") / "report")
    assert page.inner_text(".verdict").startswith("No fault in 14 images") and shown_ids(page) == list(range(14))
    titles = [text.splitlines()[0] for text in page.locator("figcaption").all_inner_texts()]
    assert titles == ["Class balance", "Box size", "Position", "Visibility", "Brightness", "Viewpoint coverage"]
    counts = read_json(demo_dataset / "dataset.json")["counts"]["instances"]
    assert page.inner_text(".balance").split() == [str(word) for pair in counts.items() for word in pair]
    assert "source: demo.step" in page.inner_text("pre") and "render" in page.inner_text("#recipe table")
    assert "Raise images" in page.inner_text("#verdict")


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
    page.select_option("[name=className]", "bracket")
    page.select_option("[name=visibility]", "50,89")
    wanted = {e["image_id"] for e in notes if e["category_id"] == 3 and 50 <= round(100 * e["visib_fract"]) <= 89}
    assert shown_ids(page) == sorted(wanted) != []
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
    assert not painted().any()
    page.check("[name=poses]")
    page.check("[name=depth]")
    wait_for_pictures(page)
    assert painted().any() and "depth" in page.locator(".tile img").first.get_attribute("src")
    page.locator(".tile").first.click()
    assert "% visible" in page.inner_text("#zoom")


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
    assert page.inner_text(".verdict").startswith("No fault") and HOSTILE in page.inner_text(".balance")
    for _ in range(4):
        page.click("text=Next")
    page.wait_for_selector("text=121 to 130 of 130")
    assert shown_ids(page)[-1] == 1290
    page.select_option("[name=className]", HOSTILE)
    page.locator(".tile").click()
    assert HOSTILE in page.inner_text("#zoom") and page.locator("#zoom img").count() == 1


def test_real_photographs_stand_beside_ours(shared, demo_dataset, open_page, tmp_path):
    output_of("report", demo_dataset, shared / "data/lmo", "-o", tmp_path / "both")
    page = open_page(tmp_path / "both")
    assert [text.split(" and")[0] for text in page.locator(".verdict").all_inner_texts()] == [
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
    assert page.locator(".tile img").count() == 3 + 14 and page.locator(".verdict.good").count() == 2


def test_a_fault_shows_in_the_report_and_nothing_else_is_replaced(demo_dataset, open_page, tmp_path):
    out = shutil.copytree(demo_dataset, tmp_path / "out")
    (out / "hdf5/000004.hdf5").unlink()
    (out / "report/notes.txt").write_text("mine")
    output_of("report", out)
    assert (out / "report/notes.txt").read_text() == "mine"
    page = open_page(out / "report")
    page.check("[name=faulty]")
    assert shown_ids(page) == [4] and "hdf5/000004.hdf5" in page.inner_text("#verdict")
    assert "not a PartSynth report" in refusal_of("report", out, "-o", out / "labels")
