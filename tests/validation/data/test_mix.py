"""`partsynth mix`, `split` and `occlude`."""

import shutil

import numpy as np
import pytest
import yaml
from photographs import COLOURS, dump, output_of, refusal_of, write_photographs
from PIL import Image, ImageDraw, ImageEnhance, ImageOps
from pycocotools.coco import COCO
from support import contents, read_json

from partsynth.io.datasets.sets import Sample
from partsynth.validation.data.leaks import find_copies
from partsynth.validation.data.reading import open_splits, open_test


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    root = tmp_path_factory.mktemp("sets")
    return {
        "--synthetic": write_photographs(root / "synthetic", 12, 1),
        "--real": write_photographs(root / "real", 3, 2, names=("BOLT", " Nut")),
        "--test": write_photographs(root / "test", 4, 3),
    }


def mixing(sets, out, *options, **others):
    chosen = sets | {f"--{name}": path for name, path in others.items()}
    return "mix", *(word for pair in chosen.items() if pair[1] for word in pair), "-o", out, *options


def assert_labels_lie_on_their_objects(out):
    for source in (out, out / "data.yaml"):
        images = open_splits(source)["train"]
        for sample in images.samples:
            pixels = np.asarray(Image.open(sample.path), int)
            assert len(sample.labels) == 2
            for label in sample.labels:
                rows, columns = np.nonzero(np.abs(pixels - COLOURS[images.classes[label.class_id]]).sum(axis=2) < 70)
                seen = min(columns), min(rows), np.ptp(columns) + 1, np.ptp(rows) + 1
                assert label.box == pytest.approx(seen, abs=3)  # JPEG smears the colours


@pytest.mark.parametrize(
    ("options", "synthetic", "real", "distinct"),
    [
        ([], 12, 3, 3),
        (["--real-share", 0.4], 12, 8, 3),
        (["--real-share", 0.25, "--images", 8], 6, 2, 2),
        (["--real-share", 0.2, "--real-images", 1], 12, 3, 1),
        (["--real-share", 1], 0, 3, 3),
        (["--real-share", 0], 12, 0, 0),
    ],
)
def test_the_real_fraction_is_met_and_classes_are_matched_by_name(sets, tmp_path, options, synthetic, real, distinct):
    output_of(*mixing(sets, tmp_path / "out", *options))
    photographs = [path.read_bytes() for path in tmp_path.glob("out/images/train/shot_2_*")]
    assert len(list(tmp_path.glob("out/images/train/shot_1_*"))) == synthetic
    assert (len(photographs), len(set(photographs))) == (real, distinct)
    assert_labels_lie_on_their_objects(tmp_path / "out")


def test_stages_are_resized_with_their_labels_and_measured(sets, tmp_path):
    output_of(*mixing(sets, tmp_path, "--stages", "--size", 100))
    for stage, count in (("pretrain", 12), ("finetune", 3)):
        pixels = np.array([Image.open(path) for path in tmp_path.glob(f"{stage}/images/train/*")]) / 255
        channels = read_json(tmp_path / "mix.json")["channels"][stage]
        assert pixels.shape == (count, 75, 100, 3)
        assert channels["mean"] == pytest.approx(pixels.mean(axis=(0, 1, 2)), abs=1e-5)
        assert channels["std"] == pytest.approx(pixels.std(axis=(0, 1, 2)), abs=1e-5)
        assert_labels_lie_on_their_objects(tmp_path / stage)


def test_masks_follow_a_resize_and_the_validation_split_stays_apart(demo_dataset, sets, tmp_path):
    renames = "--rename", "nut=bracket", "--rename", "bolt="
    output_of(*mixing(sets, tmp_path, "--size", 320, *renames, synthetic=demo_dataset))
    before, after = (COCO(root / "annotations/instances_val.json") for root in (demo_dataset, tmp_path))
    for old, new in zip(before.anns.values(), after.anns.values(), strict=True):
        assert np.array_equal(after.annToMask(new), np.kron(before.annToMask(old), np.ones((2, 2))))
        assert (new["area"], new["iscrowd"]) == (4 * old["area"], old["iscrowd"])
    assert yaml.safe_load((tmp_path / "data.yaml").read_text())["val"] == "images/val" and before.anns
    assert [line[0] for line in (tmp_path / "labels/train/shot_2_0.txt").read_text().splitlines()] == ["2"]


def test_what_cannot_be_mixed_is_refused_and_nothing_is_written(sets, tmp_path):
    out, misspelt = tmp_path / "out", write_photographs(tmp_path / "real", 2, 5, names=("nuts", "bolt"))
    assert "Did you mean 'nut'?" in refusal_of(*mixing(sets, out, real=misspelt))
    assert "--test" in refusal_of(*mixing(sets, out, test=None))
    assert "which has 12" in refusal_of(*mixing(sets, out, "--images", 100))
    assert "from 0 to 1" in refusal_of(*mixing(sets, out, "--real-share", 20))
    assert "is not empty" in refusal_of(*mixing(sets, misspelt.parent))
    (tmp_path / "real/images/shot_5_1.jpg").unlink()
    assert "shot_5_1.jpg" in refusal_of(*mixing(sets, out, "--rename", "nuts=nut", real=misspelt))
    assert [path.name for path in tmp_path.iterdir()] == ["real"]


def test_a_copy_of_a_test_picture_is_refused_or_dropped(sets, tmp_path):
    real = write_photographs(tmp_path / "real", 3, 5)
    Image.open(sets["--test"].with_name("images") / "shot_3_2.jpg").save(
        tmp_path / "real/images/shot_5_1.jpg", quality=60
    )
    message = refusal_of(*mixing(sets, tmp_path / "out", real=real))
    assert "shot_5_1.jpg is" in message and "shot_3_2.jpg" in message
    output_of(*mixing(sets, tmp_path / "out", "--drop-copies", real=real))
    assert sorted(path.stem for path in tmp_path.glob("out/images/train/shot_5*")) == ["shot_5_0", "shot_5_2"]


def test_a_val_split_that_is_the_test_set_is_not_validated_on(sets, tmp_path):
    for split, seed in (("train", 5), ("valid", 6)):
        write_photographs(tmp_path / "real" / split, 2, seed).rename(tmp_path / f"real/{split}/_annotations.coco.json")
    output_of(*mixing(sets, tmp_path / "out", real=tmp_path / "real", test=tmp_path / "real"))
    assert [len(list(tmp_path.glob(f"out/images/*/shot_{seed}_*"))) for seed in (5, 6)] == [2, 0]


def stamped(picture):
    ImageDraw.Draw(picture).rectangle((0, 0, 200, 30), "black")
    return picture


EDITS = [
    lambda picture: picture.resize((256, 256)),
    lambda picture: picture.rotate(90, expand=True),
    lambda picture: picture.rotate(4),
    lambda picture: picture.crop((70, 20, 610, 430)),
    lambda picture: ImageOps.fit(picture, (480, 480)),
    lambda picture: ImageOps.pad(picture, (640, 640), color="grey"),
    lambda picture: ImageEnhance.Brightness(picture).enhance(1.3),
    ImageOps.mirror,
    ImageOps.grayscale,
    stamped,
]


def test_edited_photographs_are_copies_and_others_of_the_same_desk_are_not(shared, tmp_path):
    photographs, edited = open_test(shared / "data/lmo").samples, []
    for number, edit in enumerate(EDITS):
        picture = edit(Image.open(photographs[20 + number].path))
        picture.save(path := tmp_path / f"{number}.jpg", quality=50)
        edited.append(Sample(number, path, picture.size, ""))
    found = find_copies([*edited, *photographs[:20]], photographs[20:50])
    assert list(found) == [(number, number) for number in range(len(EDITS))]


def test_a_fixed_camera_does_not_make_copies(tmp_path):
    one, other = (open_test(write_photographs(tmp_path / str(n), 12, n, fixed_camera=True)).samples for n in (1, 2))
    Image.open(other[7].path).resize((120, 90)).save(tmp_path / "copy.png")
    assert list(find_copies([*one, Sample(0, tmp_path / "copy.png", (120, 90), "")], other)) == [(12, 7)]


@pytest.mark.parametrize("boxes", ["visible", "whole"])
def test_each_object_loses_its_fraction_and_nothing_else_changes(sets, tmp_path, boxes):
    output_of("occlude", sets["--test"], "-o", tmp_path, "--boxes", boxes)
    for percent in (25, 50, 75):
        pairs = zip(open_test(sets["--test"]).samples, open_test(tmp_path / f"covered_{percent}").samples, strict=True)
        for before, after in pairs:
            changed = (np.asarray(Image.open(before.path)) != np.asarray(Image.open(after.path))).any(axis=2)
            for old, new in zip(before.labels, after.labels, strict=True):
                x, y, width, height = map(int, old.box)
                inside = changed[y : y + height, x : x + width]
                assert (inside.mean(), new.visible) == pytest.approx((percent / 100, 1 - percent / 100), abs=0.005)
                rows, columns = np.nonzero(~inside)
                left = x + min(columns), y + min(rows), np.ptp(columns) + 1, np.ptp(rows) + 1
                assert new.box == (left if boxes == "visible" else old.box)
                inside[:] = False
            assert before.id == after.id and not changed.any()
    assert yaml.safe_load((tmp_path / "covered_25/data.yaml").read_text())["train"] is None


def test_a_mask_is_covered_by_its_fraction_and_nested_objects_keep_theirs(sets, tmp_path):
    shutil.copytree(sets["--test"].parent, tmp_path / "set")
    coco = read_json(sets["--test"])
    coco["annotations"][0] |= {
        "bbox": [10, 10, 100, 100],
        "segmentation": [[10, 10, 110, 10, 10, 110]],
        "visib_fract": 0.8,
    }
    coco["annotations"][1] |= {"bbox": [20, 20, 30, 30]}
    for out in ("one", "two"):
        output_of("occlude", dump(tmp_path / "set/coco.json", coco), "-o", tmp_path / out, "--percent", 50)
    after = COCO(tmp_path / "one/covered_50/annotations/instances_test.json")
    assert [after.anns[number]["visib_fract"] for number in (1, 2)] == pytest.approx([0.4, 0.5], abs=0.002)
    assert after.annToMask(after.anns[1]).sum() == pytest.approx(2500, rel=0.02)
    assert contents(tmp_path / "one") == contents(tmp_path / "two")


def test_split_trains_on_the_first_pictures_and_keeps_scenes_and_copies_on_the_test_side(tmp_path):
    labels = read_json(path := write_photographs(tmp_path / "all", 12, 1))
    for number, entry in enumerate(labels["images"]):
        entry["scene_id"] = number // 2
    first, last = (tmp_path / "all" / labels["images"][place]["file_name"] for place in (0, -1))
    Image.open(last).save(first, quality=60)
    said = output_of("split", dump(path, labels), "--train", 5, "-o", tmp_path / "out")
    assert "3 pictures to train on and 8 to test on" in said and "1 copies" in said
    parts = open_splits(tmp_path / "out")
    assert [sample.path.stem for sample in parts["train"].samples] == ["shot_1_1", "shot_1_2", "shot_1_3"]
    assert [sample.path.stem for sample in parts["test"].samples] == [f"shot_1_{number}" for number in range(4, 12)]
    assert_labels_lie_on_their_objects(tmp_path / "out")
    assert "is not empty" in refusal_of("split", path, "--train", 5, "-o", tmp_path / "out")
    assert "leave none" in refusal_of("split", path, "--train", 12, "-o", tmp_path / "other")
    assert "no whole scene" in refusal_of("split", path, "--train", 1, "-o", tmp_path / "other")
