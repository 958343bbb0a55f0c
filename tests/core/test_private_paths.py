"""A dataset gives none of the user's folders away."""

from pathlib import Path

import pytest

from partsynth.core.privacy import discreet_path, without_folders
from partsynth.recipe.schema import settings_of
from partsynth.recipe.settings import Recipe
from partsynth.recipe.text import dataset_yaml, load_recipe, parse_recipe, with_value


@pytest.mark.parametrize("folder", ["project/cad", "home/alice/secret"])
def test_the_recipe_finds_every_input_and_spells_out_no_home(tmp_path, folder):
    raw, out = {}, tmp_path / "project/out"
    keys = [item.key for item in settings_of(Recipe) if type(item.kind).__name__ in ("Location", "ClassChoice")]
    for key in keys:
        raw = with_value(raw, key.split("."), str(tmp_path / folder / f"{key}.csv"))
    out.mkdir(parents=True)
    (out / "recipe.yaml").write_text(text := dataset_yaml(recipe := parse_recipe(raw, tmp_path), out))
    assert load_recipe(out / "recipe.yaml") == recipe and text == dataset_yaml(recipe, out)
    assert not any(word in text for word in (tmp_path.name, "alice", "secret"))
    assert text.count("../cad/") == (len(keys) if folder == "project/cad" else 0)


@pytest.mark.parametrize(
    ("path", "folder", "way"),
    [
        ("/home/al/job/a.step", "/home/al/job/out", "../a.step"),
        ("/home/al/a.step", "/scratch/out", None),
        ("/home/al/a.step", "/home/bo/out", None),
        ("/mnt/client/a.step", "/data/out", None),
    ],
)
def test_a_way_that_climbs_to_the_root_is_not_told(path, folder, way):
    assert discreet_path(Path(path), Path(folder)) == way


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('File "/home/al o\'neil/my job/a.py", line 3', 'File "a.py", line 3'),
        (r"Cannot copy C:\Users\Al Bo\a.png to \\server\share\b.png: no", "Cannot copy a.png to b.png: no"),
        ("[Errno 2] '../../home/al/a.hdr'", "[Errno 2] 'a.hdr'"),
        ("labels/train/1.txt: 1/3 of a / b / c", "labels/train/1.txt: 1/3 of a / b / c"),
    ],
)
def test_error_texts_keep_only_the_names_of_files(text, told):
    assert without_folders(text) == told
