"""Dividing a job among workers, GPUs and shards."""

from collections import Counter

import pytest

from partsynth.batch.scheduling.machine import suitable_workers, threads_per_worker, usable_cores, usable_memory_bytes
from partsynth.batch.scheduling.parallelism import Parallelism, Shard
from partsynth.core.errors import InputError
from partsynth.procedures.schedule import scene_tasks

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
def test_workers_are_divided_evenly_among_all_gpus(gpus, workers):
    from partsynth.scene.devices import gpus_for_worker

    assigned = [gpus_for_worker(range(gpus), worker, workers) for worker in range(workers)]
    load = Counter(gpu for its_gpus in assigned for gpu in its_gpus)
    assert all(assigned) and len(load) == gpus and load.total() == max(gpus, workers)
    assert max(load.values()) - min(load.values()) <= 1


@pytest.mark.parametrize("count", [1, 2, 3, 4, 7])
def test_shards_divide_all_scenes_and_each_procedure(count):
    tasks = list(scene_tasks({"slow": 1, "fast": 1}, {"train": 1}, 840, 1))
    shards = [Shard(index, count).tasks_of(tasks) for index in range(count)]
    assert sorted(task.index for shard in shards for task in shard) == list(range(840))
    for shard in shards:
        assert Counter(task.procedure for task in shard) == pytest.approx(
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
