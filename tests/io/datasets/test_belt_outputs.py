"""One small belt under a telecentric lens and a 12-bit mono sensor, read by other people's readers and by `check`."""

import json
import shutil

import cv2
import h5py
import numpy as np
import pytest
import trimesh
from PIL import Image
from pycocotools.coco import COCO
from support import generate, nut, read_json, write_parts, write_recipe

from partsynth.audit.dataset import open_dataset
from partsynth.audit.faults import Faults
from partsynth.audit.index import build_index
from partsynth.audit.inspection import Inspector
from partsynth.io.datasets.registry import read_sets
from partsynth.io.images import load_picture

FRAMES, STEP_PX = 4, 20


@pytest.fixture(scope="session")
def belt(made_once):
    def make(folder):
        recipe = write_recipe(
            folder,
            source=write_parts(folder / "parts", {"nut": nut(14), "block": trimesh.creation.box((16, 9, 5))}),
            images=FRAMES,
            views_per_scene=FRAMES,
            split={"train": 1},
            procedures="station",
            station={"feed": "belt", "belt_mm_per_frame": [10, 0, 0], "random_share": 0},
            parts={"instances_per_class": 2},
            camera={"projection": "telecentric", "field_mm": 80, "width": 160, "height": 120, "mount_m": [0, 0, 0.3]},
            sensor={"channels": "mono", "bits": 12},
            keypoints={"enabled": True},
            files={"picture": "png", "tile_px": 96, "crops": True},
        )
        generate(recipe, folder / "out")

    return made_once("belt outputs", make) / "out"


def test_a_track_is_one_part_that_moves_with_the_belt(belt):
    coco, inner = COCO(belt / "annotations/instances_train.json"), {}
    for entry in coco.anns.values():
        left, top, width, _ = entry["bbox"]
        if left > 0 and left + width < 160:
            at_rest = left - STEP_PX * coco.imgs[entry["image_id"]]["frame_id"], top, entry["area"]
            inner.setdefault((entry["track_id"], entry["category_id"]), []).append(at_rest)
    assert len({track for track, _ in inner}) == len(inner) >= 3 and max(map(len, inner.values())) == FRAMES
    assert all(np.ptp(seen, axis=0).tolist() == [0, 0, 0] for seen in inner.values())


@pytest.mark.parametrize("swapped", [False, True])
def test_trackeval_scores_coco_s_tracks_against_the_mot_files(belt, tmp_path, swapped):
    import trackeval

    entries = read_json(belt / "annotations/instances_train.json")["annotations"]
    (folder := tmp_path / "PartSynth-train/ours/data").mkdir(parents=True)
    with (folder / "000000.txt").open("w") as file:
        for entry in entries:
            (left, top, width, height), track = (
                entry["bbox"],
                entry["track_id"] + 99 * swapped * (entry["image_id"] > 1),
            )
            file.write(f"{entry['image_id'] + 1},{track},{left + 1},{top + 1},{width},{height},1,-1,-1,-1\n")
    places = {"GT_FOLDER": str(belt / "mot"), "TRACKERS_FOLDER": str(tmp_path), "BENCHMARK": "PartSynth"}
    evaluator = trackeval.Evaluator({"PLOT_CURVES": False, "LOG_ON_ERROR": None})
    results, _ = evaluator.evaluate([trackeval.datasets.MotChallenge2DBox(places)], [trackeval.metrics.CLEAR()])
    scores = results["MotChallenge2DBox"]["ours"]["000000"]["pedestrian"]["CLEAR"]
    assert scores["CLR_TP"] == sum(not entry["iscrowd"] for entry in entries) > FRAMES
    assert (scores["CLR_FP"], scores["CLR_FN"], scores["MOTP"]) == (0, 0, 1)
    assert (scores["IDSW"] > 0) == swapped


def test_every_picture_has_one_channel_of_twelve_bits(belt):
    with h5py.File(belt / "hdf5/000002.hdf5") as file:
        values, colours, world_from_camera = (file[key][()] for key in ("sensor_image", "colors", "world_from_camera"))
    assert values.shape == (120, 160) and not (values % 16).any() and len(np.unique(values)) > 256
    assert np.allclose(world_from_camera, [[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 0.3], [0, 0, 0, 1]])
    for path in (belt / "images/train/000002.png", belt / "mot/PartSynth-train/000000/img1/000003.png"):
        assert np.array_equal(cv2.imread(path, cv2.IMREAD_UNCHANGED), values)
        assert np.array_equal(load_picture(path), colours) and np.array_equal(cv2.imread(path), colours)
    assert {Image.open(path).mode for path in belt.rglob("*.png")} == {"I;16"}
    assert not (belt / "bop").exists()


def test_tiles_cover_the_image_and_hold_their_piece_of_each_label(belt):
    whole, tiles = (COCO(folder / "annotations/instances_train.json") for folder in (belt, belt / "tiles"))
    assert [tile["offset"] for tile in tiles.imgs.values()] == [[0, 0], [64, 0], [0, 24], [64, 24]] * FRAMES
    for tile in tiles.imgs.values():
        (left, top), source = tile["offset"], whole.imgs[tile["source_id"]]
        cut, found = np.s_[top : top + 96, left : left + 96], tiles.imgToAnns[tile["id"]]
        pixels = np.asarray(Image.open(belt / source["file_name"]))[cut]
        assert np.array_equal(Image.open(belt / "tiles" / tile["file_name"]), pixels)
        wanted = [entry for entry in whole.imgToAnns[source["id"]] if whole.annToMask(entry)[cut].any()]
        for entry, original in zip(found, wanted, strict=True):
            assert np.array_equal(tiles.annToMask(entry), whole.annToMask(original)[cut])
            assert entry["visib_fract"] == pytest.approx(original["visib_fract"] * entry["area"] / original["area"])
            points, before = (np.reshape(one["keypoints"], (-1, 3)) for one in (entry, original))
            for (x, y, seen), (*place, _) in zip(points, before, strict=True):
                assert not seen or (x + left, y + top) == pytest.approx(place, abs=2e-3)
    as_yolo = read_sets(belt / "tiles/data.yaml")["train"].samples
    boxes = [entry["bbox"] for entry in tiles.anns.values() if not entry["iscrowd"]]
    assert np.allclose([label.box for sample in as_yolo for label in sample.labels], boxes, atol=1e-3)


def change_hdf5(key, change):
    def damage(out):
        with h5py.File(out / "hdf5/000001.hdf5", "r+") as file:
            file[key][...] = change(file[key][()])

    return damage


def renumber_a_track(out):
    coco = read_json(path := out / "annotations/instances_train.json")
    next(entry for entry in coco["annotations"] if entry["image_id"] == 1)["track_id"] += 50
    path.write_text(json.dumps(coco))


def save_with_eight_bits(out):
    load_picture(path := out / "images/train/000001.png").save(path)


def shifted(axis, metres):
    return lambda poses: poses + metres * np.outer(np.eye(4)[axis], np.eye(4)[3])


@pytest.mark.parametrize(
    ("damage", "kinds"),
    [
        (lambda out: None, set()),
        (renumber_a_track, {"formats disagree"}),
        (save_with_eight_bits, {"sensor", "formats disagree"}),
        (change_hdf5("world_from_camera", shifted(2, 0.001)), {"camera", "track"}),
        (change_hdf5("poses", shifted(0, 0.003)), {"pose", "track"}),
        (change_hdf5("cam_K", lambda matrix: matrix * 1.01), {"camera"}),
    ],
)
def test_the_audit_finds_what_is_wrong_with_a_frame(belt, tmp_path, damage, kinds):
    damage(out := shutil.copytree(belt, tmp_path / "out"))
    dataset, faults = open_dataset(out), Faults(out)
    index, categories = build_index(dataset, tmp_path / "index", faults)
    inspector = Inspector(dataset, tmp_path / "index", categories, dataset.description["classes"])
    inspector.inspect(index, *index.items(range(1, 2)), faults)
    index.database.close()
    assert set(faults.counts) == kinds
