"""`partsynth overlays`."""

import numpy as np
from photographs import dump, output_of, perfect_predictions, refusal_of, write_crowd
from PIL import Image
from pycocotools.coco import COCO
from support import read_json

from partsynth.core.geometry.transforms import pose
from partsynth.io.captions import Legend
from partsynth.io.overlays import projected_wire


def test_overlays_as_files(demo_dataset, tmp_path):
    options = "--procedure", "room_drop", "--show", "boxes", "masks", "poses", "depth"
    output_of("overlays", demo_dataset, "-o", tmp_path / "all", *options)
    assert sorted(path.name for path in (tmp_path / "all").iterdir()) == [
        ".partsynth-output",
        "000000.png",
        "000001.png",
        "000002.png",
        "sheet_001.png",
    ]
    output_of("overlays", demo_dataset, "-o", tmp_path / "masks", "--count", "1", "--show", "masks")
    changed = np.asarray(Image.open(tmp_path / "masks/000000.png")) != np.asarray(
        Image.open(demo_dataset / "images/train/000000.jpg")
    )
    coco = COCO(demo_dataset / "annotations/instances_train.json")
    assert (
        changed.any(axis=2) == sum(coco.annToMask(entry) for entry in coco.imgToAnns[0] if not entry["iscrowd"])
    ).all()
    refusal_of("overlays", demo_dataset, "-o", tmp_path / "masks")


def test_a_pose_s_axes_and_box_are_projected():
    matrix, bounds = np.array([[100, 0, 50], [0, 100, 40], [0, 0, 1]]), np.array([[-1.0] * 3, [1.0] * 3])
    x_axis, y_axis, _, *edges = projected_wire(matrix, pose(translation=(0, 0, 6)), bounds)
    assert (x_axis.tolist(), y_axis.tolist()) == ([[50.5, 40.5], [70.5, 40.5]], [[50.5, 40.5], [50.5, 60.5]])
    assert len(edges) == 12 and np.min(edges, axis=(0, 1)).tolist() == [30.5, 20.5]
    assert np.isfinite(projected_wire(matrix, pose(translation=(0, 0, 0.5)), bounds)).all()


def test_a_hundred_small_parts_stay_uncovered_and_a_key_names_their_twelve_colours(tmp_path):
    labels = read_json(write_crowd(tmp_path / "set"))
    output_of("overlays", tmp_path / "set", "-o", tmp_path / "out")
    colours = {
        entry["id"]: style.colour
        for entry, style in zip(labels["categories"], Legend("abcdefghijkl").values(), strict=True)
    }
    drawn = [np.asarray(Image.open(tmp_path / f"out/00000{number}.png")) for number in (0, 1)]
    plain = [np.asarray(Image.open(tmp_path / f"set/images/{number}.jpg")) for number in (0, 1)]
    for entry in labels["annotations"]:
        (x, y, side, _), number, colour = entry["bbox"], entry["image_id"], colours[entry["category_id"]]
        assert (drawn[number][y : y + side, x : x + side] == plain[number][y : y + side, x : x + side]).all()
        around = drawn[number][max(y - 16, 0) : y + side + 16, max(x - 16, 0) : x + side + 16]
        assert (around == colour).all(axis=2).sum() > 4 * side + 40  # more than the box's line: its caption
    assert set(colours.values()) <= set(map(tuple, drawn[0][480:].reshape(-1, 3))) and drawn[1].shape == plain[1].shape


def test_no_two_of_many_classes_share_a_colour():
    assert len({style.colour for style in Legend(map(str, range(300))).values()}) == 300


def test_predictions_are_drawn_on_the_split_that_they_are_for_and_on_plain_photographs(demo_dataset, tmp_path):
    labels = read_json(demo_dataset / "annotations/instances_val.json")
    found = dump(tmp_path / "found.json", perfect_predictions(labels))
    output_of("overlays", demo_dataset, "--predictions", found, "-o", tmp_path / "val")
    assert [int(path.stem) for path in sorted(tmp_path.glob("val/0*"))] == [image["id"] for image in labels["images"]]
    photo = demo_dataset / labels["images"][0]["file_name"]
    sure = {"image_id": int(photo.stem), "category_id": 7, "bbox": [30, 40, 50, 60], "score": 0.8}
    dump(found, [sure, sure | {"bbox": [110, 70, 30, 30], "score": 0.6}])
    output_of("overlays", photo.parent, "--predictions", found, "--threshold", 0.7, "-o", tmp_path / "plain")
    drawn, plain = (np.asarray(Image.open(path)) for path in (tmp_path / "plain/000000.png", photo))
    assert (drawn[40:100, [29, 80]] == Legend()["any"].colour).all() and (drawn[60:, 90:] == plain[60:, 90:]).all()
