"""The rules of long runs that need no rendering: workers, GPUs, shards, leftovers and limits."""

from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import pytest

from partsynth.batch.output.folder import still_to_make
from partsynth.batch.output.records import tidy, unfinished
from partsynth.batch.output.repair import damaged_scenes
from partsynth.batch.scheduling.machine import suitable_workers, threads_per_worker, usable_cores, usable_memory_bytes
from partsynth.batch.scheduling.parallelism import Parallelism, Shard
from partsynth.core.errors import InputError, PartSynthError
from partsynth.io.datasets.scene_records import record_path
from partsynth.io.datasets.shared_files import count_contents
from partsynth.io.files import replacing, write_text
from partsynth.procedures.schedule import scene_tasks
from partsynth.recipe.text import parse_recipe, read_yaml, recipe_as_raw

GIB = 1 << 30


@pytest.mark.parametrize(
    ("cores", "memory_gib", "gpus", "scenes", "expected"),
    [
        (1, 16, 0, 1000, 1),
        (2, 16, 0, 1000, 2),
        (16, 64, 0, 1000, 8),
        (16, 8, 0, 1000, 3),
        (16, 1, 0, 1000, 1),
        (16, 64, 0, 3, 1),
        (256, 1024, 0, 1000, 32),
        (16, 64, 1, 1000, 3),
        (32, 256, 4, 1000, 12),
        (10, 256, 4, 1000, 8),
        (2, 64, 4, 1000, 2),
    ],
)
def test_the_default_number_of_workers_suits_the_machine(cores, memory_gib, gpus, scenes, expected):
    assert suitable_workers(cores, memory_gib * GIB, gpus, scenes, 640 * 480, 1 << 20) == expected
    assert cores <= expected * threads_per_worker(cores, expected) <= 3 * cores


def test_large_pictures_and_heavy_parts_get_fewer_workers():
    assert (
        suitable_workers(16, 32 * GIB, 0, 1000, 4096**2, 0) == suitable_workers(16, 32 * GIB, 0, 1000, 0, GIB // 2) == 3
    )
    assert usable_cores() >= 1 and usable_memory_bytes() > GIB


@pytest.mark.parametrize("gpus", [1, 2, 3, 8])
@pytest.mark.parametrize("workers", [1, 2, 3, 8, 12])
def test_workers_are_parallelism_evenly_over_all_gpus(gpus, workers):
    from partsynth.scene.devices import gpus_for_seat

    seats = [gpus_for_seat(range(gpus), seat, workers) for seat in range(workers)]
    load = Counter(gpu for own in seats for gpu in own)
    assert all(seats) and len(load) == gpus and load.total() == max(gpus, workers)
    assert max(load.values()) - min(load.values()) <= 1


@pytest.mark.parametrize("count", [1, 2, 3, 4, 7])
def test_shards_share_out_all_scenes_and_each_procedure(count):
    tasks = list(scene_tasks({"slow": 1, "fast": 1}, {"train": 1}, 840, 1))
    shares = [Shard(index, count).share_of(tasks) for index in range(count)]
    assert sorted(task.index for share in shares for task in share) == list(range(840))
    for share in shares:
        assert Counter(task.procedure for task in share) == pytest.approx(
            {"slow": 420 / count, "fast": 420 / count}, 0.1
        )


@pytest.mark.parametrize("text", ["3/3", "-1/2", "1", "a/b", "0/0", "0/10001", "/4", "9" * 5000 + "/1"])
def test_a_bad_shard_is_refused(text):
    with pytest.raises(InputError, match="I from 0 to N - 1"):
        Shard.parse(text)


@pytest.mark.parametrize("bad", [{"workers": 0}, {"workers": 257}, {"patience_s": float("nan")}, {"scheduler": " "}])
def test_a_bad_parallelism_is_refused(bad):
    with pytest.raises(InputError, match=next(iter(bad)).removesuffix("_s")):
        Parallelism(**bad)


@pytest.mark.parametrize("address", ["foo://127.0.0.1:8786", "tcp://127.0.0.1:x", "127.0.0.1", "127.0.0.1:87860"])
def test_a_malformed_scheduler_address_is_refused(address):
    cluster = pytest.importorskip("partsynth.batch.scheduling.cluster")
    with pytest.raises(InputError, match="No Dask scheduler answers"):
        cluster.DaskScheduler("cpu", Parallelism(scheduler=address))


def test_tidying_removes_half_scenes_and_keeps_whole_ones_and_the_user_s_files(tmp_path):
    whole, failed, extended = tasks = list(scene_tasks({"any": 1}, {"train": 1}, 6, 2))
    shorter = replace(extended, image_ids=range(4, 5))
    kept = ["images/train/000001.jpg", "hdf5/000004.hdf5", "bop/train_pbr/000002/mask/000004_000000.png"]
    kept += ["mine/000002.jpg", "images/.mine.part", record_path(tmp_path, whole), record_path(tmp_path, shorter)]
    gone = ["crops/train/nut/000003_0001.jpg"]
    gone += ["images/train/000002.jpg", "bop/train_pbr/000001/scene_gt.json", "bop/train_pbr/000002/rgb/000005.jpg"]
    gone += ["hdf5/.000001.hdf5.0123abcd.part", record_path(tmp_path, replace(whole, image_ids=range(1)))]
    for name in kept + gone:
        write_text(tmp_path / name, "")
    assert unfinished(tmp_path, tasks) == [failed, extended] and tidy(tmp_path, tasks) == [whole, shorter]
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == {tmp_path / name for name in kept}


def test_a_damaged_record_or_one_without_images_counts_for_nothing(tmp_path):
    tasks = list(scene_tasks({"any": 1}, {"train": 1}, 1, 1))
    write_text(record_path(tmp_path, tasks[0]), "")
    job = SimpleNamespace(tasks=tasks)
    assert still_to_make(tmp_path, job) == tasks
    (tmp_path / "images").mkdir()
    assert still_to_make(tmp_path, job) == []
    assert still_to_make(tmp_path, job, damaged_scenes(tmp_path, None, Shard())) == tasks
    with pytest.raises(PartSynthError, match="is damaged"):
        count_contents(tmp_path, None, tasks)


def test_two_writers_of_one_file_never_show_half_of_it(tmp_path):
    with replacing(path := tmp_path / "file") as slow, slow.open("w") as file:
        file.write("who")
        write_text(path, "whole")
        assert path.read_text() == "whole"
        file.write("le")
    assert [(entry.name, entry.read_text()) for entry in tmp_path.iterdir()] == [("file", "whole")]


@pytest.mark.parametrize(
    "text",
    [
        "- &a0 x\n" + "".join(f"- &a{n + 1} [[[[*a{n}]]]]\n" for n in range(200)),
        f"[&a {'x' * 100_000}{', *a' * 1000}]",
    ],
    ids=["deep", "long"],
)
def test_aliases_do_not_get_around_the_limits(text):
    with pytest.raises(InputError, match="at most 16 levels and 200000 values"):
        read_yaml(text, "recipe")


def test_a_dict_that_holds_itself_and_a_newer_recipe_are_refused(tmp_path):
    endless = {}
    endless["camera"] = endless
    with pytest.raises(InputError, match="at most 16 levels"):
        recipe_as_raw(endless)
    with pytest.raises(InputError, match="newer PartSynth"):
        parse_recipe({"setting_of_tomorrow": "1", "format": "99"}, tmp_path)
