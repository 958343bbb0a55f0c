"""The report in a real browser, opened from the file system; overlays; and data made elsewhere."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from support import read_json, run

from partsynth.audit.advice import advice_for
from partsynth.audit.statistics import Statistics
from partsynth.core.geometry.transforms import pose
from partsynth.io.overlays import projected_wire
from partsynth.recipe.text import load_recipe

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
    assert run("report", foreign_coco).returncode == 0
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
    assert run("report", demo_dataset, shared / "data/lmo", "-o", tmp_path / "both").returncode == 0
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
    assert run("report", scene, alone).returncode == 0
    page = open_page(scene / "report")
    assert page.locator(".tile img").count() == 3 + 14 and page.locator(".verdict.good").count() == 2


def test_a_fault_shows_in_the_report_and_nothing_else_is_replaced(demo_dataset, open_page, tmp_path):
    out = shutil.copytree(demo_dataset, tmp_path / "out")
    (out / "hdf5/000004.hdf5").unlink()
    (out / "report/notes.txt").write_text("mine")
    assert run("report", out).returncode == 0 and (out / "report/notes.txt").read_text() == "mine"
    page = open_page(out / "report")
    page.check("[name=faulty]")
    assert shown_ids(page) == [4] and "hdf5/000004.hdf5" in page.inner_text("#verdict")
    refused = run("report", out, "-o", out / "labels")
    assert refused.returncode == 2 and "not a PartSynth report" in refused.stderr


def test_overlays_as_files(demo_dataset, tmp_path):
    options = "--procedure", "room_drop", "--show", "boxes", "masks", "poses", "depth"
    assert run("overlays", demo_dataset, "-o", tmp_path / "all", *options).returncode == 0
    assert sorted(path.name for path in (tmp_path / "all").iterdir()) == [
        ".partsynth-output",
        "000000.png",
        "000001.png",
        "000002.png",
        "sheet_001.png",
    ]
    run("overlays", demo_dataset, "-o", tmp_path / "masks", "--count", "1", "--show", "masks")
    changed = np.asarray(Image.open(tmp_path / "masks/000000.png")) != np.asarray(
        Image.open(demo_dataset / "images/train/000000.jpg")
    )
    coco = COCO(demo_dataset / "annotations/instances_train.json")
    assert (
        changed.any(axis=2) == sum(coco.annToMask(entry) for entry in coco.imgToAnns[0] if not entry["iscrowd"])
    ).all()
    assert run("overlays", demo_dataset, "-o", tmp_path / "masks").returncode == 2


def test_a_pose_s_axes_and_box_are_projected():
    matrix, bounds = np.array([[100, 0, 50], [0, 100, 40], [0, 0, 1]]), np.array([[-1.0] * 3, [1.0] * 3])
    x_axis, y_axis, _, *edges = projected_wire(matrix, pose(translation=(0, 0, 6)), bounds)
    assert (x_axis.tolist(), y_axis.tolist()) == ([[50.5, 40.5], [70.5, 40.5]], [[50.5, 40.5], [50.5, 60.5]])
    assert len(edges) == 12 and np.min(edges, axis=(0, 1)).tolist() == [30.5, 20.5]
    assert np.isfinite(projected_wire(matrix, pose(translation=(0, 0, 0.5)), bounds)).all()


def test_advice_names_the_setting(demo_dataset):
    recipe, statistics = load_recipe(demo_dataset / "recipe.yaml"), Statistics(["nut"])
    for number in range(500):
        instance = {
            "class": "nut",
            "box": [0, 0, 9 if number % 5 < 2 else 50, 9],
            "visible": 0.2,
            "sliver": False,
            "camera": [0, 0.1, 1],
        }
        statistics.add({"split": "train", "brightness": 30, "instances": [instance]})
    advice = " ".join(advice_for(recipe, statistics))
    assert "nut is under 12 px in 40% of its views. Raise camera.subject_size" in advice
    assert all(name in advice for name in ("parts.spread", "hdri_float", "sensor.exposure_ev", "assets.hdris"))
    far = replace(recipe, camera=replace(recipe.camera, distance_m=(1, 2)))
    assert "Lower camera.distance_m" in advice_for(far, statistics)[0]
