"""Labels and pictures as other tools export them."""

import base64
import json
import shutil

import numpy as np
import pytest
from photographs import (
    SIZE,
    dump,
    labelme_file,
    labelme_shape,
    output_of,
    perfect_predictions,
    refusal_of,
    scores_of,
    voc_file,
    voc_object,
    write_photographs,
)
from PIL import ExifTags, Image
from support import read_json

from partsynth.audit.dataset import open_dataset
from partsynth.audit.faults import Faults
from partsynth.audit.index import build_index
from partsynth.audit.inspection import Inspector
from partsynth.audit.layout import class_names
from partsynth.core.errors import InputError
from partsynth.io.datasets.outlines import corners_of
from partsynth.io.images import open_picture, upright_size
from partsynth.validation.data.reading import open_all, open_splits, open_test


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return write_photographs(tmp_path_factory.mktemp("clean"), 3)


def content(images):
    assert all(sample.path.is_file() for sample in images.samples)
    return sorted(
        (sample.path.stem[:8], images.classes[label.class_id], *np.round(label.box, 2))
        for sample in images.samples
        for label in sample.objects
    )


def as_coco(clean, file, pictures, file_name="{}", image=(), annotation=(), first_id=1):
    shutil.copytree(clean.with_name("images"), pictures)
    coco, offset = read_json(clean), first_id - 1
    for entry in coco["images"]:
        entry.update(image, id=entry["id"] - 10 + first_id, file_name=file_name.format(entry["file_name"][7:]))
    for entry in coco["annotations"]:
        entry.update(annotation, id=entry["id"] + offset, image_id=entry["image_id"] - 10 + first_id)
        entry["category_id"] += offset
    for entry in coco["categories"]:
        entry["id"] += offset
    return dump(file, coco)


def as_yolo(clean, pictures, labels, polygons=False):
    shutil.copytree(clean.with_name("images"), pictures)
    coco = read_json(clean)
    for image in coco["images"]:
        lines = []
        for entry in (one for one in coco["annotations"] if one["image_id"] == image["id"]):
            x, y, w, h = np.divide(entry["bbox"], SIZE * 2)
            shape = (x, y, x + w, y, x + w, y + h, x, y + h, x, y) if polygons else (x + w / 2, y + h / 2, w, h)
            lines.append(" ".join(map(str, (entry["category_id"] - 1, *shape))))
        dump(labels / image["file_name"][7:].replace(".jpg", ".txt"), "\n".join(lines))
    return sorted(path.name for path in pictures.glob("*.jpg"))


def roboflow_coco(clean, root):
    file = as_coco(clean, root / "valid/_annotations.coco.json", root / "valid", annotation={"segmentation": []})
    coco = read_json(file)
    project = {"id": 0, "name": "nut", "supercategory": "none"}
    coco["categories"] = [project, *(one | {"supercategory": "nut"} for one in coco["categories"])]
    coco["annotations"][0]["bbox"] = [f"{number:.2f}" for number in coco["annotations"][0]["bbox"]]
    dump(file, coco)


def roboflow_yolo(clean, root):
    as_yolo(clean, root / "valid/images", root / "valid/labels", polygons=True)
    text = "train: ../train/images\nval: ../valid/images\ntest: ../test/images\n\nnc: 2\nnames: ['nut', 'bolt']\n"
    dump(root / "data.yaml", text + "\nroboflow:\n  workspace: plant\n  version: 1\n  license: CC BY 4.0\n")


def cvat_coco(clean, root):
    painted = {"iscrowd": 1, "segmentation": {"counts": [19200], "size": [120, 160]}, "attributes": {"occluded": False}}
    as_coco(clean, root / "annotations/instances_default.json", root / "images/default", annotation=painted)


def cvat_darknet(clean, root):
    names = as_yolo(clean, root / "obj_train_data", root / "obj_train_data")
    dump(root / "obj.names", "nut\nbolt\n")
    dump(root / "train.txt", "".join(f"data/obj_train_data/{name}\n" for name in names))


def cvat_ultralytics(clean, root):
    names = as_yolo(clean, root / "images/train", root / "labels/train")
    dump(root / "data.yaml", "names:\n  0: nut\n  1: bolt\npath: .\ntrain: train.txt\n")
    dump(root / "train.txt", "".join(f"data/images/train/{name}\n" for name in names))


def label_studio_coco(clean, root):
    as_coco(clean, root / "result.json", root / "images", "images\\{}", annotation={"ignore": 0}, first_id=0)


def label_studio_server_paths(clean, root):
    unsized = {"width": None, "height": None}
    as_coco(clean, root / "result.json", root / "images", "../../label-studio/media/upload/1/{}", unsized, first_id=0)


def label_studio_yolo(clean, root):
    as_yolo(clean, root / "images", root / "labels")
    dump(root / "classes.txt", "\ufeffnut\r\nbolt\r\n\r\n")
    dump(root / "notes.json", {"categories": [{"id": 0, "name": "nut"}, {"id": 1, "name": "bolt"}], "info": {}})


def with_keypoints(clean, root):
    as_yolo(clean, root / "images/val", root / "labels/val")
    for path in root.glob("labels/val/*"):
        dump(path, "".join(f"{line} 0.1 0.2 1 0 0 0\n" for line in path.read_text().splitlines()))
    dump(root / "data.yaml", "val: images/val\nkpt_shape: [2, 3]\nnames: [nut, bolt]")


def boxes_by_picture(clean):
    coco = read_json(clean)
    for image in coco["images"]:
        entries = (entry for entry in coco["annotations"] if entry["image_id"] == image["id"])
        yield image["file_name"][7:], [(("nut", "bolt")[e["category_id"] - 1], *e["bbox"]) for e in entries]


def as_voc(clean, pictures, labels, stated="{}", size=SIZE, head=""):
    shutil.copytree(clean.with_name("images"), pictures)
    for name, boxes in boxes_by_picture(clean):
        objects = [voc_object(kind, x, y, x + w, y + h) for kind, x, y, w, h in boxes]
        dump(labels / name.replace(".jpg", ".xml"), head + voc_file(stated.format(name), objects, size))


def as_labelme(clean, pictures, labels, stated="{}", embedded=False):
    if not embedded:
        shutil.copytree(clean.with_name("images"), pictures)
    for name, boxes in boxes_by_picture(clean):
        (nut, x, y, w, h), (bolt, *box) = boxes
        shapes = [
            labelme_shape(nut, "rectangle", [x + w, y + h, x, y]),
            labelme_shape(bolt, "polygon", corners_of(box)),
        ]
        data = base64.b64encode((clean.with_name("images") / name).read_bytes()).decode() if embedded else None
        dump(labels / name.replace(".jpg", ".json"), labelme_file(stated.format(name), shapes) | {"imageData": data})


def label_img_voc(clean, root):
    as_voc(clean, root / "a", root / "a", "renamed since.png", size=(0, 0))
    dump(root / "classes.txt", "nut\nbolt")
    dump(root / "a/camera.xml", "<settings/>")


def label_img_yolo(clean, root):
    as_yolo(clean, root / "images", root / "labels")
    dump(root / "labels/classes.txt", "nut\nbolt")


def cvat_voc(clean, root):
    """With masks and drawings that are named as the pictures are."""
    as_voc(clean, root / "JPEGImages", root / "Annotations", head='\ufeff<?xml version="1.0" encoding="utf-8"?>\r\n')
    for folder in ("SegmentationClass", "Drawn"):
        shutil.copytree(root / "JPEGImages", root / folder)
    dump(root / "labelmap.txt", "# label:color_rgb:parts:actions\nbackground:0,0,0::\nnut:1,2,3::\nbolt:4,5,6::\n")
    dump(root / "ImageSets/Main/Test.txt", "shot_0_0\nshot_0_1\nshot_0_2\n")
    dump(root / "ImageSets/Main/nut_Test.txt", "shot_0_0  1\n")


def roboflow_voc(clean, root):
    as_voc(clean, root / "valid", root / "valid")
    as_voc(clean, root / "train", root / "train")
    dump(root / "labels.txt", "nut\nbolt")


def labelme_apart(clean, root):
    as_labelme(clean, root / "photos", root / "json", "..\\photos\\{}")
    dump(root / "labels.txt", "__ignore__\n_background_\nnut\nbolt")


def labelme_without_pictures(clean, root):
    as_labelme(clean, root, root, embedded=True)
    dump(root / "labels.txt", "nut\nbolt")


EXPORTS = [
    *(label_img_voc, label_img_yolo, cvat_voc, roboflow_voc, labelme_apart, labelme_without_pictures),
    *(roboflow_coco, roboflow_yolo, cvat_coco, cvat_darknet, cvat_ultralytics),
    *(label_studio_coco, label_studio_server_paths, label_studio_yolo, with_keypoints),
]


@pytest.mark.parametrize("export", EXPORTS)
def test_every_export_gives_the_same_labels(clean, tmp_path, export):
    export(clean, tmp_path)
    images = open_test(tmp_path)
    assert content(images) == content(open_test(clean)) and (len(images.samples), len(content(images))) == (3, 6)
    assert list(images.classes.values()) == ["nut", "bolt"]


def audited(path, scratch):
    """What `check`, `report` and `overlays` see, without their worker processes."""
    dataset, faults = open_dataset(path), Faults(path)
    index, categories = build_index(dataset, scratch / "index", faults)
    inspector = Inspector(dataset, scratch / "index", categories, class_names(dataset, categories))
    entries = [inspector.inspect(index, item, faults) for item in index.items(range(len(index)))]
    index.database.close()
    return entries, faults.kept


@pytest.mark.parametrize("export", EXPORTS)
def test_the_audit_sees_what_eval_sees(clean, tmp_path, export):
    export(clean, tmp_path / "set")
    entries, faults = audited(tmp_path / "set", tmp_path)
    seen = [(one["class"], *one["box"]) for entry in entries for one in entry["instances"] if not one["sliver"]]
    assert sorted(seen) == sorted(row[1:] for row in content(open_all(tmp_path / "set"))) and faults == []


def test_the_audit_names_a_bad_file_and_goes_on(clean, tmp_path):
    label_studio_yolo(clean, tmp_path / "set")
    dump(tmp_path / "set/labels/shot_0_1.txt", "0 80 60 20 20")
    entries, [(_, kind, detail)] = audited(tmp_path / "set", tmp_path)
    assert [entry["label"] for entry in entries] == ["image images/shot_0_0.jpg", "image images/shot_0_2.jpg"]
    assert kind == "unreadable file" and "shot_0_1.txt, line 1" in detail


def test_the_audit_matches_the_classes_of_several_files_by_name(tmp_path):
    for split, names in (("train", ("nut", "bolt")), ("valid", ("bolt", "nut"))):
        folder = tmp_path / "set" / split
        write_photographs(folder, 1, len(split) + len(names[0]), names).rename(folder / "_annotations.coco.json")
    entries, _ = audited(tmp_path / "set", tmp_path)
    found = [(entry["split"], [one["class"] for one in entry["instances"]]) for entry in entries]
    assert found == [("train", ["nut", "bolt"]), ("valid", ["bolt", "nut"])]


def test_voc_passes_the_audit_s_commands(clean, tmp_path):
    cvat_voc(clean, tmp_path / "set")
    assert output_of("check", tmp_path / "set").endswith("3 images, 6 instances, 0 faults\n")
    assert "Wrote 3 overlays" in output_of("overlays", tmp_path / "set", "-o", tmp_path / "drawn")


def test_an_annotation_with_id_0_can_be_found(clean, tmp_path):
    label_studio_coco(clean, tmp_path)
    predictions = dump(tmp_path / "run/p.json", perfect_predictions(read_json(tmp_path / "result.json")))
    assert scores_of(tmp_path, predictions)["map"] == 1


def test_our_two_formats_give_the_same_labels(demo_dataset):
    coco, yolo = open_splits(demo_dataset), open_splits(demo_dataset / "data.yaml")
    assert {split: content(one) for split, one in coco.items()} == {split: content(one) for split, one in yolo.items()}
    assert len({sample.scene for sample in open_all(demo_dataset).samples}) == 5


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("annotations", {"image_id": 99}, "annotation number 2 has the image id 99"),
        ("annotations", {"category_id": 7}, "annotation number 2 has the category id 7"),
        ("annotations", {"bbox": [1, 2, -3, 4]}, "annotation number 2 cannot be read: its bbox must be"),
        ("annotations", {"bbox": [1, 2, float("nan"), 4]}, "nan is not a finite number"),
        ("categories", {"name": None}, "class 2 has no name"),
        ("images", {"id": 10}, "the image id 10 twice"),
        ("categories", {"name": "nut "}, "lists the class 'nut', or its id 2, twice"),
    ],
)
def test_a_wrong_coco_entry_is_named(clean, tmp_path, key, change, message):
    coco = read_json(clean)
    coco[key][1].update(change)
    truth, predictions = dump(tmp_path / "coco.json", coco), dump(tmp_path / "p.json", [])
    assert message in refusal_of("eval", "--truth", truth, "--predictions", predictions)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("2 0.5 0.5 0.1 0.1", "the class index 2 has no name"),
        ("0 80 60 20 20", "fractions of the picture"),
        ("0 0.5 0.5 0.1 0.1 0.9", "6 numbers"),
        ("0 0,5 0,5 0,1 0,1", "'0,5'"),
    ],
)
def test_a_wrong_yolo_line_is_named(clean, tmp_path, line, message):
    label_studio_yolo(clean, tmp_path)
    dump(tmp_path / "labels/shot_0_1.txt", f"\n{line}\n")
    with pytest.raises(InputError, match=f"shot_0_1.txt, line 2.*{message}"):
        open_test(tmp_path)


def test_pictures_without_their_labels_are_not_taken_as_empty(clean, tmp_path):
    as_yolo(clean, tmp_path / "images", tmp_path / "Annotations")
    dump(tmp_path / "classes.txt", "nut\nbolt")
    with pytest.raises(InputError, match=r"has a \.txt file"):
        open_test(tmp_path)


def test_any_damage_to_a_coco_file_is_read_or_refused(clean, tmp_path):
    rng, refused = np.random.default_rng(0), 0
    junk = [None, "", "x", "\0", -1, 1e300, 10**400, [], {}, [[1]], {"a": 1}, True, float("inf")]
    for _ in range(400):
        node = coco = read_json(clean)
        while True:
            key = list(node)[rng.integers(len(node))] if isinstance(node, dict) else rng.integers(len(node))
            if not isinstance(node[key], dict | list) or rng.random() < 0.2:
                break
            node = node[key]
        node[key] = junk[rng.integers(len(junk))]
        try:
            images = open_test(dump(tmp_path / "coco.json", json.dumps(coco)))
            assert all(np.isfinite(label.box).all() for sample in images.samples for label in sample.labels)
        except InputError:
            refused += 1
    assert 200 < refused < 400


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_a_picture_is_turned_as_its_exif_says(tmp_path, suffix):
    upright, exif = np.zeros((40, 24, 3), np.uint8), Image.Exif()
    upright[:16, :8], exif[ExifTags.Base.Orientation] = 255, 6
    Image.fromarray(np.rot90(upright)).save(path := tmp_path / f"phone.{suffix}", exif=exif)
    assert upright_size(path) == (24, 40)
    assert np.array_equal(np.asarray(open_picture(path, (24, 40))) > 128, upright > 128)


def test_16_bits_are_scaled_and_another_size_is_refused(tmp_path):
    Image.fromarray(np.full((4, 6), 100 * 257, np.uint16)).save(path := tmp_path / "mono.png")
    assert open_picture(path, (6, 4)).getpixel((0, 0)) == (100, 100, 100)
    with pytest.raises(InputError, match="has 6 x 4 pixels, but its labels are for 12 x 8"):
        open_picture(path, (12, 8))
