"""The leak guard finds a copy at any angle, and no other picture of the same station."""

from dataclasses import replace

import numpy as np
from photographs import backdrop, write_photographs
from PIL import Image, ImageOps

from partsynth.validation.data.leaks import find_copies
from partsynth.validation.data.reading import open_test

TILTS = [
    lambda picture: picture.rotate(15),
    lambda picture: picture.rotate(-8, Image.Resampling.BICUBIC, fillcolor="grey"),
    lambda picture: picture.rotate(45, expand=True, fillcolor="white"),
    lambda picture: picture.rotate(30, expand=True).resize(picture.size),
    lambda picture: ImageOps.crop(picture.rotate(20), picture.height // 6),
    lambda picture: ImageOps.mirror(picture).rotate(200),
    lambda picture: picture.resize((416, 416)).rotate(-25),
    lambda picture: picture.rotate(117).resize((416, 416)),
]


def saved(picture, like, path):
    picture.save(path, quality=75)
    return replace(like, path=path, size=picture.size, labels=())


def tilted(samples, folder):
    pairs = zip(TILTS, samples, strict=False)
    return [
        saved(tilt(Image.open(sample.path)), sample, folder / f"tilted_{sample.path.name}") for tilt, sample in pairs
    ]


def assert_finds_only_copies(tests, others, folder):
    copies, right = tilted(tests, folder), [(number, number) for number in range(len(TILTS))]
    assert list(find_copies([*copies, *tilted(others, folder)], tests)) == right
    assert list(find_copies(tests[:2], copies)) == right[:2]


def test_photographs_of_one_desk(shared, tmp_path):
    photographs = open_test(shared / "data/lmo").samples
    assert_finds_only_copies(photographs[20:50], photographs[:20], tmp_path)


def test_parts_before_a_fixed_camera(tmp_path):
    samples = open_test(write_photographs(tmp_path / "set", 40, fixed_camera=True)).samples
    assert_finds_only_copies(samples[:32], samples[32:], tmp_path)


def test_a_part_that_turned_before_a_fixed_camera_is_no_copy(tmp_path):
    (like,) = open_test(write_photographs(tmp_path / "set", 1)).samples
    part = Image.fromarray(np.random.default_rng(1).integers(0, 256, (6, 6, 3), np.uint8)).resize((80, 80))
    shots = []
    for angle in (0, 15, 70):
        picture, turned = backdrop(np.random.default_rng(0)), part.convert("RGBA").rotate(angle)
        picture.paste(turned, (40, 20), turned)
        shots.append(saved(picture, like, tmp_path / f"{angle}.jpg"))
    test = replace(shots[0], labels=(replace(like.labels[0], box=(52, 32, 56, 56)),))
    assert list(find_copies(shots[1:], [test])) == []
