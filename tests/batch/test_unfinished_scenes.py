"""What a run that was stopped leaves behind."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from partsynth.batch.output.folder import still_to_make
from partsynth.batch.output.records import tidy, unfinished
from partsynth.batch.output.repair import damaged_scenes
from partsynth.batch.scheduling.parallelism import Shard
from partsynth.core.errors import PartSynthError
from partsynth.io.datasets.scene_records import record_path
from partsynth.io.datasets.shared_files import count_contents
from partsynth.io.files import replacing, write_text
from partsynth.procedures.schedule import scene_tasks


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
