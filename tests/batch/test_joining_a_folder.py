"""Which runs may write into a folder that another run began."""

import shutil
from contextlib import closing

import pytest
from faults import tiny_recipe
from PIL import Image
from support import contents, nut

from partsynth.batch.job import prepare_job
from partsynth.batch.output.folder import FolderLock
from partsynth.batch.scheduling.parallelism import Shard
from partsynth.core.errors import InputError
from partsynth.recipe.text import load_recipe


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    return tiny_recipe(tmp_path_factory.mktemp("tiny"), files={"report": False})


def begun(recipe, out, shard, *overrides):
    lock = FolderLock(out, prepare_job(load_recipe(recipe, overrides)), Shard.parse(shard), print)
    lock.begin("4.5", "CPU")
    return lock


def test_only_the_shards_of_one_job_share_a_folder(recipe, tmp_path):
    def begin(*arguments):
        return closing(begun(recipe, tmp_path, *arguments))

    with begin("0/2"):
        before = contents(tmp_path)
        for rival in (["0/2"], ["0/1"], ["1/3"], ["1/2", "images=20"]):
            with pytest.raises(InputError, match="Another PartSynth run"):
                begin(*rival)
        with pytest.raises(InputError, match="seed was 0 and is now 1"):
            begin("1/2", "seed=1")
        with begin("1/2") as neighbour:
            assert neighbour.others_are_running() and contents(tmp_path) == before
    with begin("0/1", "seed=1") as alone, alone.ending():
        assert not alone.others_are_running() and load_recipe(tmp_path / "recipe.yaml").seed == 1


@pytest.mark.parametrize("key", ["source", "assets.textures"])
def test_an_input_may_move_but_not_change(recipe, tmp_path, key):
    here, there, out = (
        shutil.copytree(recipe.with_name("parts"), tmp_path / "here"),
        tmp_path / "there",
        tmp_path / "out",
    )
    Image.new("RGB", (16, 16)).save(here / "wall_Color.png")
    begun(recipe, out, "0/1", f"{key}={here}").close()
    (out / "images").mkdir()
    here.rename(there)
    begun(recipe, out, "0/1", f"{key}={there}").close()
    assert ": ../there" in (out / "recipe.yaml").read_text()
    nut(21).export(there / "Classes/nut.ply")
    Image.new("RGB", (64, 64)).save(there / "wall_Color.png")
    with pytest.raises(InputError, match=f"another dataset: the contents of {key} differ\\."):
        begun(recipe, out, "0/1", f"{key}={there}")
