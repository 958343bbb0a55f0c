"""What each label format can say, and that `split` and `mix` keep it."""

import base64
import io
import shutil

import cv2
import numpy as np
import pytest
import yaml
from photographs import (
    SIZE,
    backdrop,
    command,
    dump,
    labelme_file,
    labelme_shape,
    output_of,
    refusal_of,
    scores_of,
    voc_file,
    voc_object,
    write_photographs,
)
from PIL import ExifTags, Image
from pycocotools.coco import COCO
from support import ROOT, read_json

from partsynth.audit.dataset import open_dataset
from partsynth.batch.auditing import audit
from partsynth.core.errors import InputError
from partsynth.io.datasets.outlines import decoded_mask, turned_label
from partsynth.io.datasets.sets import joined
from partsynth.validation.data.reading import open_all, open_splits, open_test
from partsynth.validation.data.writing import write_set

OLD_DATASET = ROOT / "tests/fixtures/0.1.0/dataset"
TRIANGLE = [10, 10, 70, 10, 10, 50]


def picture(path, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    backdrop(np.random.default_rng(seed)).save(path)
    return path


def coco_set(folder, annotations, categories=({"name": "nut"},), names=("a.png",), image=(), seed=0):
    """Every picture has the same annotations."""
    images = [
        {
            "id": n,
            "file_name": picture(folder / name, seed + n).name,
            "width": SIZE[0],
            "height": SIZE[1],
            **dict(image),
        }
        for n, name in enumerate(names)
    ]
    entries = [{"image_id": image["id"], "category_id": 1, **entry} for image in images for entry in annotations]
    listed = [{"id": number, **entry} for number, entry in enumerate(categories, 1)]
    return dump(folder / "coco.json", {"images": images, "annotations": entries, "categories": listed})


def labels_in(path):
    images = open_all(path)
    return [(images.classes[label.class_id], label) for sample in images.samples for label in sample.labels]


def boxes_in(path):
    return [(name, *np.round(label.box, 2).tolist()) for name, label in labels_in(path)]


def yolo_rows(path):
    return [list(map(float, line.split())) for line in path.read_text().splitlines()]


def found(name, box, file="a.png"):
    return {"image_id": 0, "file_name": file, "category_id": 1, "category_name": name, "bbox": box, "score": 0.9}


def test_a_turned_box_has_opencv_s_corners():
    rng = np.random.default_rng(0)
    for x, y, width, height, degrees in rng.uniform((200, 200, 5, 5, -360), (300, 300, 90, 90, 360), (50, 5)):
        label = turned_label(1, (x, y, width, height), degrees, (640, 480))
        expected = cv2.boxPoints(((x + width / 2, y + height / 2), (width, height), degrees))
        assert np.reshape(label.outline, (4, 2)) == pytest.approx(np.roll(expected, -1, axis=0), abs=1e-3)
        assert (*label.box, label.area) == pytest.approx((*expected.min(0), *np.ptp(expected, 0), width * height), 1e-4)


def test_every_tool_s_turned_box_is_turned(tmp_path):
    turned = {"bbox": [50, 50, 60, 20], "segmentation": [], "attributes": {"occluded": False, "rotation": 90.0}}
    coco_set(tmp_path / "coco", [turned, turned | {"attributes": {"rotation": "90"}}])
    attribute = "<attributes><attribute><name>rotation</name><value>270.0</value></attribute></attributes>"
    ro_label_img = "<robndbox><cx>80</cx><cy>60</cy><w>60</w><h>20</h><angle>1.570796</angle></robndbox>"
    points = "<pt><x>50</x><y>50</y></pt><pt><x>110</x><y>70</y></pt>"
    web = f"<type>bounding_box</type><polygon>{points}</polygon><attributes>rotation=90.0, a=b</attributes>"
    objects = [f"<object><name>nut</name>{text}</object>" for text in (ro_label_img, web)]
    dump(tmp_path / "voc/a.xml", voc_file("a.png", [voc_object("nut", 50, 50, 110, 70, more=attribute), *objects]))
    shape = labelme_shape("nut", "rotation", [90, 30, 90, 90, 70, 90, 70, 30])
    dump(tmp_path / "labelme/a.json", labelme_file("a.png", [shape]))
    for name, count in (("coco", 2), ("voc", 3), ("labelme", 1)):
        assert boxes_in(tmp_path / name) == [("nut", 70, 30, 20, 60)] * count
        assert {label.shape for _, label in labels_in(tmp_path / name)} == {"oriented"}


def test_a_turned_box_ends_at_the_picture_s_edge_and_a_mask_is_turned_already(tmp_path):
    turned = {"bbox": [0, 0, 60, 20], "attributes": {"rotation": 90}}
    path = coco_set(tmp_path, [turned, turned | {"bbox": [10, 10, 60, 40], "segmentation": [TRIANGLE]}])
    assert boxes_in(path) == [("nut", 20, 0, 20, 40), ("nut", 10, 10, 60, 40)]


def test_an_empty_annotation_is_no_object(tmp_path):
    rubbed_out = {"counts": [19200], "size": [120, 160]}
    empty = [
        {"bbox": box, "segmentation": code} for box in ([], [0] * 4, [5, 5, 0, 9]) for code in ([], [[]], rubbed_out)
    ]
    path = coco_set(tmp_path / "coco", [*empty, {"bbox": [0] * 4, "area": 0, "segmentation": [TRIANGLE]}])
    assert scores_of(path, dump(tmp_path / "p.json", [found("nut", [10, 10, 60, 40])]))["map"] == 1
    dump(picture(tmp_path / "yolo/a.png").with_suffix(".txt"), "0 0 0 0 0\n0 .5 .5 0 0\n0 .25 .25 .375 .33333")
    dump(tmp_path / "yolo/classes.txt", "nut")
    objects = voc_object("nut", 5, 5, 5, 5), "<object><name>nut</name></object>", voc_object("nut", 10, 10, 70, 50)
    dump(tmp_path / "voc/a.xml", voc_file("a.png", objects))
    shapes = [labelme_shape("nut", "polygon", points) for points in ([], [1, 1, 9, 9], TRIANGLE)]
    dump(tmp_path / "labelme/a.json", labelme_file("a.png", shapes))
    for name in ("coco", "yolo", "voc", "labelme"):
        assert boxes_in(tmp_path / name) == [("nut", 10, 10, 60, 40)]


def test_a_file_that_tells_classes_apart_by_case_has_both(tmp_path):
    boxes = [0, 0, 20, 20], [50, 50, 20, 20]
    entries = [{"bbox": box, "category_id": number} for number, box in enumerate(boxes, 1)]
    truth = coco_set(tmp_path / "real", entries, [{"name": "Nut"}, {"name": "nut"}])
    for names, expected in ((("Nut", "nut"), 1), (("nut", "Nut"), 0)):
        scores = scores_of(truth, dump(tmp_path / "p.json", list(map(found, names, boxes))))
        assert (scores["map"], list(scores["per_class"])) == (expected, ["Nut", "nut"])
    assert "'NUT' is not in" in refusal_of(
        "eval", "--truth", truth, "--predictions", dump(tmp_path / "p.json", [found("NUT", boxes[0])])
    )
    others = write_photographs(tmp_path / "synthetic", 1, 1), write_photographs(tmp_path / "test", 1, 2)
    mixing = "mix", "--synthetic", others[0], "--test", others[1], "--real", truth, "-o", tmp_path / "out"
    assert "has the class 'Nut'" in refusal_of(*mixing)
    output_of(*mixing, "--rename", "Nut=bolt")
    assert boxes_in(tmp_path / "out")[-2:] == [("bolt", *boxes[0]), ("nut", *boxes[1])]


def test_names_typed_for_each_picture_are_one_class_whatever_their_case(tmp_path):
    for stem, names in (("a", ["Nut", "M", "m"]), ("b", ["nut ", "m"]), ("c", ["nut"])):
        dump(tmp_path / f"{stem}.xml", voc_file("", [voc_object(name, 0, 0, 9, 9) for name in names]))
    assert [name for name, _ in labels_in(tmp_path)] == ["nut", "M", "m", "nut", "m", "nut"]


def test_cvat_s_subsets_are_splits_however_they_are_spelt(tmp_path):
    keys = {"Train": "train", "Validation": "val", "TEST": "test", "night shift": "all"}
    for key in keys:
        picture(tmp_path / f"images/{key}/{key}.png")
        dump(tmp_path / f"labels/{key}/{key}.txt", "0 0.5 0.5 0.25 0.25")
        dump(tmp_path / f"{key}.txt", f"data/images/{key}/{key}.png")
    dump(tmp_path / "data.yaml", "".join(f"{key}: {key}.txt\n" for key in keys) + "names:\n  0: nut\npath: .\n")
    assert {images.samples[0].path.stem: split for split, images in open_splits(tmp_path).items()} == keys


def test_voc_s_lists_parts_and_difficult_objects(tmp_path, capsys):
    head = "<part><name>head</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>3</xmax><ymax>3</ymax></bndbox></part>"
    objects = (
        voc_object("bolt", 10, 10, 70.5, 50, more=head),
        voc_object("nut", 0, 0, 9, 9, more="<difficult>1</difficult>"),
    )
    for stem in ("a", "b"):
        dump(tmp_path / f"Annotations/{stem}.xml", voc_file(picture(tmp_path / f"JPEGImages/{stem}.png").name, objects))
    picture(tmp_path / "JPEGImages/c.png")
    for split, text in (("train", "a\n"), ("val", "b\r\nc\r\n"), ("trainval", "a\nb\nc\n")):
        dump(tmp_path / f"ImageSets/Main/{split}.txt", text)
    for path in (tmp_path, tmp_path / "Annotations"):
        splits = {key: [len(sample.objects) for sample in part.samples] for key, part in open_splits(path).items()}
        assert splits == {"train": [1], "val": [1, 0]} and "1 of the pictures" in capsys.readouterr().err
    predictions = [found("bolt", [10, 10, 60.5, 40], "b.png"), found("washer", [0, 0, 9, 9], "b.png")]
    status, out, errors = command(
        "eval", "--truth", tmp_path, "--predictions", dump(tmp_path / "p.json", predictions), "--json"
    )
    assert status == 0 and '"map": 1.0' in out and "Not scored" in errors and "washer" in errors
    del predictions[0]["category_name"]
    assert "--names" in refusal_of("eval", "--truth", tmp_path, "--predictions", dump(tmp_path / "p.json", predictions))


def test_labelme_s_shapes_and_groups(tmp_path):
    Image.fromarray(np.tri(10, dtype=bool)).save(patch := io.BytesIO(), "png")
    shapes = [
        labelme_shape("washer", "circle", [100, 60, 103, 64]),
        labelme_shape("nut", "polygon", TRIANGLE, 0),
        labelme_shape("nut", "polygon", [80, 10, 90, 10, 90, 20], 0),
        labelme_shape("tip", "point", [20, 15], 0),
        labelme_shape("clip", "mask", [30, 70, 39, 79], mask=base64.b64encode(patch.getvalue()).decode()),
        labelme_shape("__ignore__", "polygon", TRIANGLE),
        labelme_shape("edge", "line", [0, 0, 9, 9]),
    ]
    path = dump(tmp_path / "a.json", labelme_file("a.png", shapes))
    assert boxes_in(path) == [("washer", 95, 55, 10, 10), ("nut", 10, 10, 80, 40), ("clip", 30, 70, 10, 10)]
    washer, nut, clip = (label for _, label in labels_in(tmp_path))
    assert (washer.area, nut.area, clip.area) == pytest.approx((25 * np.pi, 1250, 55), rel=0.002)
    assert (nut.keypoints, nut.skeleton.names) == (((20, 15, 2),), ("tip",))


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("b.xml", "", "b.xml is not valid XML"),
        ("b.xml", f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]><annotation>&e10;</annotation>', "b.xml is not valid XML"),
        ("b.xml", voc_file("", [voc_object("nut", "1,5", 0, 9, 9)]), "b.xml: object number 1 .*'1,5'"),
        ("b.xml", voc_file("", [voc_object("nut", "", 0, 9, 9)]), "object number 1 lacks 'xmin'"),
        ("b.xml", voc_file("", [voc_object("", 0, 0, 9, 9)]), "an object has no name"),
        ("a copy.xml", voc_file("a.png", []), "both label"),
    ],
    ids=range(6),
)
def test_a_wrong_voc_file_is_named(tmp_path, name, text, message):
    dump(picture(tmp_path / "a.png").with_suffix(".xml"), voc_file("a.png", []))
    dump(tmp_path / name, text)
    with pytest.raises(InputError, match=message):
        open_all(tmp_path)


def test_any_damage_to_a_labelme_file_is_read_or_refused(tmp_path):
    rng, refused = np.random.default_rng(0), 0
    junk = [
        None,
        "",
        "x",
        -1,
        1e300,
        10**400,
        [],
        {},
        [[1]],
        {"a": 1},
        True,
        float("inf"),
        "mask",
        "circle",
        "rotation",
    ]
    for _ in range(300):
        shapes = [
            labelme_shape("nut", kind, TRIANGLE[:count], 1)
            for kind, count in (("polygon", 6), ("circle", 4), ("point", 2))
        ]
        node = document = labelme_file("a.png", shapes)
        while True:
            key = (
                rng.choice([*node, *["shapes"] * 5 * (node is document)])
                if isinstance(node, dict)
                else rng.integers(len(node))
            )
            if not isinstance(node[key], dict | list) or rng.random() < 0.2:
                break
            node = node[key]
        node[key] = junk[rng.integers(len(junk))]
        dump(tmp_path / "a.json", document)
        try:
            assert all(np.isfinite(label.box).all() for _, label in labels_in(tmp_path))
        except InputError:
            refused += 1
    assert 50 < refused < 300


RING = np.zeros(SIZE[::-1], np.uint8)
RING[20:60, 90:150], RING[30:50, 100:140] = 1, 0
POSED = {"name": "nut", "keypoints": ["tip", "heel", "side"], "skeleton": [[1, 2]]}
KINDS = {
    "polygons": {"bbox": [10, 10, 60, 40], "segmentation": [TRIANGLE]},
    "oriented": {"bbox": [50, 50, 60, 20], "attributes": {"rotation": 90}},
    "keypoints": {"bbox": [10, 10, 60, 40], "keypoints": [20, 30, 2, 40, 12, 1, 0, 0, 0]},
}
ROWS = {
    "polygons": np.divide(TRIANGLE, SIZE * 3),
    "oriented": np.divide([90, 30, 90, 90, 70, 90, 70, 30], SIZE * 4),
    "keypoints": [0.25, 0.25, 0.375, 1 / 3, 0.125, 0.25, 2, 0.25, 0.1, 1, 0, 0, 0],
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("route", ["coco", "yolo", "labelme", "voc"])
def test_split_and_then_a_resizing_mix_keep_every_shape(tmp_path, kind, route):
    source = coco_set(
        tmp_path / "set", [KINDS[kind]], [POSED if kind == "keypoints" else {"name": "nut"}], ("a.png", "b.png")
    )
    output_of("split", source, "--train", 1, "-o", tmp_path / "split", "--formats", route)
    synthetic = coco_set(tmp_path / "synthetic", [{"bbox": [0, 0, 80, 60]}], names=["s.png"], seed=5)
    output_of(
        "mix", "--synthetic", synthetic, "--real", tmp_path / "split", "--size", 80, "-o", out := tmp_path / "out"
    )
    (row,), coco = yolo_rows(out / "labels/train/a.txt"), COCO(out / "annotations/instances_train.json")
    if kind == "keypoints" and route != "coco" and route != "yolo":  # VOC has none, and LabelMe only those that show
        assert row[1:] == pytest.approx(ROWS[kind][: 4 if route == "voc" else 10], abs=1e-5)
    elif kind == "keypoints":
        assert row[1:] == pytest.approx(ROWS[kind], abs=1e-5) and coco.anns[1]["keypoints"] == [0] * 9
        assert coco.anns[2]["keypoints"] == pytest.approx([10, 15, 2, 20, 6, 1, 0, 0, 0], abs=1e-3)
        assert coco.cats[1]["keypoints"] == (POSED["keypoints"] if route == "coco" else ["p0", "p1", "p2"])
        assert yaml.safe_load((out / "data.yaml").read_text())["kpt_shape"] == [3, 3]
    else:
        assert row[1:] == pytest.approx(ROWS[kind], abs=1e-5)
        assert coco.anns[2]["segmentation"][0] == pytest.approx(ROWS[kind] * np.tile([80, 60], len(row) // 2), abs=0.01)


def test_a_mask_keeps_its_hole_and_a_box_beside_it_becomes_a_polygon(tmp_path):
    runs = np.diff(np.flatnonzero(np.diff(RING.ravel("F"), prepend=2, append=2))).tolist()
    entries = [
        {"bbox": [90, 20, 60, 40], "segmentation": {"size": [120, 160], "counts": runs}},
        {"bbox": [0, 0, 80, 60]},
    ]
    images = open_all(coco_set(tmp_path / "set", entries))
    for name in ("coco", "yolo", "voc", "labelme"):
        write_set(tmp_path / name, {"train": images}, formats=[name])
        mask = decoded_mask(labels_in(tmp_path / name)[0][1].outline, RING.shape)
        assert np.count_nonzero(mask != RING) <= (0 if name in ("coco", "labelme") else 8)  # contours cut the corners
    assert yolo_rows(tmp_path / "yolo/labels/train/a.txt")[1] == [0, 0, 0, 0.5, 0, 0.5, 0.5, 0, 0.5]


def test_keypoints_of_two_sets_are_joined_by_name(tmp_path):
    one = open_all(coco_set(tmp_path / "one", [KINDS["keypoints"]], [POSED]))
    other = open_all(
        coco_set(tmp_path / "two", [KINDS["keypoints"]], [{"name": "nut", "keypoints": ["heel", "eye", "tip"]}])
    )
    write_set(tmp_path / "out", {"train": joined([one, other])})
    coco = read_json(tmp_path / "out/annotations/instances_train.json")
    assert coco["categories"][0]["keypoints"] == ["tip", "heel", "side", "eye"]
    assert coco["annotations"][1]["keypoints"] == [0, 0, 0, 20, 30, 2, 0, 0, 0, 40, 12, 1]


def test_a_render_s_keypoints_keep_their_pixel_centres(tmp_path):
    images = open_all(coco_set(tmp_path / "set", [KINDS["keypoints"]], [POSED], image={"procedure": "hdri_float"}))
    write_set(tmp_path / "out", {"train": images}, 320)
    assert read_json(tmp_path / "out/annotations/instances_train.json")["annotations"][0]["keypoints"][:2] == [
        40.5,
        60.5,
    ]
    assert yolo_rows(tmp_path / "out/labels/train/a.txt")[0][5:7] == pytest.approx([20.5 / 160, 30.5 / 120], abs=1e-6)


def test_a_generated_dataset_s_yolo_lines_come_back_unchanged(tmp_path):
    write_set(tmp_path, open_splits(OLD_DATASET))
    old, new = ([path.read_text() for path in sorted(root.glob("labels/*/*"))] for root in (OLD_DATASET, tmp_path))
    assert old == new and max(len(line.split()) for line in "".join(old).splitlines()) > 9


@pytest.mark.parametrize("labelled", ["upright", "as stored"])
def test_outlines_and_keypoints_stay_on_a_picture_that_exif_turns(tmp_path, labelled):
    entry = KINDS["polygons"] | {"keypoints": [20, 20, 2]}
    source, exif = coco_set(tmp_path / "set", [entry]), Image.Exif()
    pixels, exif[ExifTags.Base.Orientation] = decoded_mask([TRIANGLE], SIZE[::-1]) * np.uint8(255), 6
    Image.fromarray(np.rot90(pixels, labelled == "upright")).save(tmp_path / "set/a.png", exif=exif)
    (sample,) = write_set(tmp_path / "out", {"train": open_all(source)}, 320)["train"].samples
    coco, written = COCO(tmp_path / "out/annotations/instances_train.json"), Image.open(sample.path)
    bright = np.asarray(written.convert("L")) > 127
    assert np.count_nonzero(coco.annToMask(coco.anns[1]) != bright) < 0.03 * bright.sum() and not written.getexif()
    assert coco.anns[1]["keypoints"] == [40, 40, 2]


def split_stems(source, train, out):
    output_of("split", source, "--train", train, "-o", out)
    return [[sample.path.stem for sample in open_test(out, split).samples] for split in ("train", "test")]


@pytest.mark.parametrize(
    ("names", "train"),
    [
        (["frame1", "frame10", "frame2"], ["frame1", "frame2"]),
        (["0a1b2c3d-f10", "9e8d7c6b-f1", "ffee0011-f2"], ["9e8d7c6b-f1", "ffee0011-f2"]),
        (["zebra", "mango", "apple"], ["zebra", "mango"]),
    ],
)
def test_split_follows_the_numbers_in_the_names(tmp_path, names, train):
    source = coco_set(tmp_path / "set", [KINDS["polygons"]], names=[f"{name}.png" for name in names])
    assert split_stems(source, 2, tmp_path / "out")[0] == train


def test_split_never_cuts_through_one_of_a_few_scenes(tmp_path):
    coco = read_json(path := write_photographs(tmp_path / "set", 4))
    for number, image in enumerate(coco["images"]):
        image["scene_id"] = number // 2
    assert list(map(len, split_stems(dump(path, coco), 3, tmp_path / "out"))) == [2, 2]
    assert list(open_splits(tmp_path / "out/data.yaml")) == ["train", "test"]
    assert yaml.safe_load((tmp_path / "out/data.yaml").read_text())["val"] == "images/train"
    coco["images"] = [image | {"scene_id": 7} for image in coco["images"]]
    assert "of one scene" in refusal_of("split", dump(path, coco), "--train", 3, "-o", tmp_path / "other")
    assert "Did you mean 'voc'?" in refusal_of(
        "split", path, "--train", 3, "-o", tmp_path / "other", "--formats", "vok"
    )


def test_a_stand_in_for_val_is_no_split(tmp_path):
    write_set(tmp_path, {"test": open_all(write_photographs(tmp_path / "set", 1))})
    assert list(open_splits(tmp_path / "data.yaml")) == ["test"]


@pytest.mark.parametrize("failed", [[1], [{"scene": 1, "cause": "as 0.1.0 wrote it"}]])
def test_a_dataset_without_its_failed_scenes_is_used_and_a_stopped_one_is_not(tmp_path, capsys, failed):
    out = shutil.copytree(
        OLD_DATASET,
        tmp_path / "out",
        ignore=shutil.ignore_patterns("val", "val_pbr", "*_val.json", "000001*.hdf5", "000001_*.json"),
    )
    dump(out / "data.yaml", (out / "data.yaml").read_text().replace("val: images/val\n", ""))
    description = read_json(out / "dataset.json") | {"complete": False}
    description["counts"]["images"] = 1
    dump(out / "dataset.json", description | {"failed_scenes": failed})
    paths = out, out / "data.yaml", out / "annotations/instances_train.json"
    for path in paths:
        assert len(open_all(path).samples) == 1 and "lacks 1 of its images" in capsys.readouterr().err
    assert dict(audit(open_dataset(out), lambda *_: None).faults.counts) == {"unfinished": 1}
    begun_again = {key: value for key, value in description.items() if key != "counts"} | {"failed_scenes": failed}
    for stopped in (description, begun_again):
        dump(out / "dataset.json", stopped)
        for path in paths:
            with pytest.raises(InputError, match="is not finished"):
                open_all(path)
