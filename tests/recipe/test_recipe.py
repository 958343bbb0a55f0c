from dataclasses import replace
from operator import attrgetter

import numpy as np
import pytest

from partsynth.core.errors import InputError
from partsynth.core.geometry.camera import Camera
from partsynth.io.category_list import read_category_list
from partsynth.recipe.kinds import Number, Span
from partsynth.recipe.schema import settings_of
from partsynth.recipe.settings import Recipe
from partsynth.recipe.text import dump_yaml, load_recipe

THREE_LINES = "source: gearbox.step\nclasses: [l-bracket, nut]\nimages: 1000\n"


@pytest.fixture
def load(tmp_path):
    def load(text, *overrides):
        (tmp_path / "recipe.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_recipe(tmp_path / "recipe.yaml", overrides)

    return load


def test_three_lines_are_enough_and_paths_follow_the_recipe(load, tmp_path):
    recipe = load(THREE_LINES)
    assert recipe.source == tmp_path / "gearbox.step"
    assert recipe.classes == {"l-bracket": ("l-bracket",), "nut": ("nut",)}
    assert recipe.camera.pinhole == Camera(640, 480, 576, 576, 319.5, 239.5)
    assert recipe.outputs == ("hdf5", "coco", "bop", "yolo")


def test_the_declared_kind_decides_what_a_word_means(load):
    recipe = load("source: 007\nclasses: [0123, no, 1e3, 1.10]\nimages: 1e3\nsensor: {enabled: no, noise: 1e-3}")
    assert list(recipe.classes) == ["0123", "no", "1e3", "1.10"]
    assert (recipe.source.name, recipe.images, recipe.sensor.enabled) == ("007", 1000, False)
    assert recipe.sensor.noise == (0.001, 0.001)


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + THREE_LINES.encode(),
        THREE_LINES.replace("\n", "\r\n").encode(),
        THREE_LINES.encode("utf-16"),
        f"---\n# comment\n{THREE_LINES}camera:\n\n...\n".encode(),
    ],
)
def test_a_recipe_reads_the_same_however_it_was_saved(load, saved):
    assert load(saved) == load(THREE_LINES)


@pytest.mark.parametrize(
    ("addition", "message"),
    [
        ("camara: {width: 3}", "Did you mean 'camera'"),
        ("camera: {widht: 300}", "'camera.widht'. Did you mean 'width'"),
        ("width: 300", "Did you mean 'camera.width'"),
        ("camera: {seed: 3}", "top level"),
        ("images: 5", "line 4: the key 'images' is given twice"),
        ("seed: -1", "seed must be a whole number from 0"),
        ("seed: 1.5", "whole number"),
        ("seed: 1.000", "thousands"),
        ("seed: 1,000", "written like 1000"),
        ("camera: {fx: nan}", "camera.fx must be"),
        ("camera: {width: 100000}", "16 to 8192 px"),
        ("camera: {distance_m: [2, 1]}", "lower number first"),
        ("camera: 640", "keys with values"),
        ("procedures: {hdri_flot: 1}", "Did you mean 'hdri_float'"),
        ("procedures: {assembly: 0}", "at least one"),
        ("outputs: []", "one or more"),
        ("render: {quality: best}", "draft, standard, high, reference"),
        ("camera:\n\twidth: 100", "not tabs"),
        ('assets: {hdris: "C:\\Users"}', "single quotes"),
        ("assets: {hdris: *hdr}", "single quotes"),
        ("seed: " + "[" * 10_000, "at most 16 levels"),
        ("format: 99", "format must be"),
        ("---\nseed: 1", "several YAML documents"),
    ],
)
def test_a_bad_recipe_names_the_cause(load, addition, message):
    with pytest.raises(InputError, match=message):
        load(THREE_LINES + addition)


def test_a_recipe_is_data(load, tmp_path):
    with pytest.raises(InputError, match="seed must be"):
        load(THREE_LINES + f"seed: !!python/object/apply:os.mkdir ['{tmp_path}/ran']")
    assert not (tmp_path / "ran").exists()
    doubling = "".join(f"k{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
    with pytest.raises(InputError, match="at most"):
        load("k0: &a0 [x]\n" + doubling)


def test_missing_pieces_are_named(load, tmp_path):
    with pytest.raises(InputError, match="lacks 'source'"):
        load("")
    with pytest.raises(InputError, match="Cannot read the recipe"):
        load_recipe(tmp_path / "none.yaml")
    with pytest.raises(InputError, match="UTF-8"):
        load("source: Gehäuse.step".encode("cp1252"))


def test_overrides_reach_any_depth(load):
    recipe = load(THREE_LINES + "camera: {fx: 500}", "camera.distance_m=[1, 2]", "seed=7", "procedures.assembly=2")
    assert (recipe.camera.fx, recipe.camera.distance_m, recipe.seed) == (500, (1, 2), 7)
    assert recipe.procedures == {"assembly": 2}
    with pytest.raises(InputError, match=r"key\.path=value"):
        load(THREE_LINES, "seed")


def test_the_published_mixes_are_presets(load):
    assert list(load(THREE_LINES, "procedures=float_assembly").procedures) == ["hdri_float", "assembly"]
    assert len(load(THREE_LINES, "procedures=drop_float_assembly").procedures) == 3


@pytest.mark.parametrize("seed", range(10))
def test_any_recipe_survives_yaml(load, seed):
    rng, wanted = np.random.default_rng(seed), {}

    def draw(kind):
        number = rng.uniform(kind.low, kind.high)
        return int(number) if kind.whole else number

    for item in settings_of(Recipe):
        if isinstance(item.kind, Number):
            wanted[item.key] = draw(item.kind)
        elif isinstance(item.kind, Span):
            wanted[item.key] = tuple(sorted(draw(item.kind.each) for _ in range(2)))
    recipe = load(THREE_LINES, *(f"{key}={list(v) if isinstance(v, tuple) else v}" for key, v in wanted.items()))
    assert {key: attrgetter(key)(recipe) for key in wanted} == wanted
    recipe = replace(recipe, classes={"0123": ("null", "*a: b", "螺母")})
    assert load(dump_yaml(recipe)) == recipe


@pytest.mark.parametrize(
    "text",
    [
        "name,category\n0123,nut\nplate,\nM8 bolt,bolt\nM6,nut\n",
        "\ufeffPart list\r\n\r\n Category ;kind; NAME\r\nnut;part;0123\r\n;;\r\n bolt ;part;M8 bolt\r\nnut;part;M6",
        'path\tcategory\n0123\tnut\n"M8 bolt"\tbolt\nM6\tnut\t\t\n',
    ],
)
def test_a_category_list_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "list.csv").write_bytes(text.encode())
    assert read_category_list(tmp_path / "list.csv") == {"nut": ("0123", "M6"), "bolt": ("M8 bolt",)}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"name,kind\nnut,part", "needs a header"),
        (b"name,category\nnut,", "no row has a category"),
        (b"name,category\n,nut", "line 2 has the category 'nut' but no name"),
        (b"name,category\nXL,XC,servo", "line 2 has more cells"),
        (b"name,category\nGeh\xe4use,box", "CSV UTF-8"),
    ],
)
def test_a_bad_category_list_names_the_cause(tmp_path, content, message):
    (tmp_path / "list.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_category_list(tmp_path / "list.csv")
