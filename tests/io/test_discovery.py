"""What PartSynth has written below an input folder is no input."""

import shutil

import trimesh
from photographs import dump, output_of, write_photographs
from support import ROOT, job_for

from partsynth.io.discovery import files_below
from partsynth.io.images import pictures_below

OLD = ROOT / "tests/fixtures/0.1.0"


def without_hidden_files(folder):
    for path in sorted(folder.rglob(".*"), reverse=True):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def test_no_command_s_output_is_found_unless_it_is_named(tmp_path):
    coco, other = write_photographs(tmp_path / "in", 4), write_photographs(tmp_path / "other", 2, 1)
    trimesh.creation.box([30, 20, 10]).export(mesh := tmp_path / "in/block.stl")
    before, out = files_below(coco.parent), tmp_path / "in/made"
    shutil.copytree(OLD / "dataset", out / "dataset")
    output_of("split", coco, "--train", 2, "-o", out / "split")
    output_of("occlude", coco, "-o", out / "occlude")
    output_of("mix", "--synthetic", other, "--real", other, "--test", coco, "--stages", "-o", out / "mix")
    output_of("overlays", coco, "-o", out / "overlays")
    output_of("report", coco, "-o", out / "report")
    categories = dump(tmp_path / "list.csv", "name,category\nblock,block\n")
    output_of("export", mesh, "--categories", categories, "-o", out / "export")
    for kind in ("model", "study"):
        shutil.copytree(other.parent, dump(out / kind / f"{kind}.json", {"generator": "partsynth"}).parent / "files")
    for _ in ("with their markers", "as 0.1.0 wrote them"):
        assert files_below(coco.parent) == before
        for folder in out.iterdir():
            files = (path for path in folder.rglob("*") if path.is_file())
            assert set(files_below(folder)) == {path for path in files if "/." not in path.as_posix()}
        without_hidden_files(out)
    assert len(pictures_below(out / "occlude/covered_25/images")) == 4


def test_a_user_s_folders_that_look_alike_are_found(tmp_path):
    names = "dataset.json", "model.json", "data.yaml", "annotations/instances_val.json", "images/a.jpg", "labels/a.txt"
    files = [dump(tmp_path / "set" / name, {"info": "mine"}) for name in (*names, "Classes/a.json", "Structure/a.json")]
    assert set(files_below(tmp_path)) == set(files)


def test_a_dataset_inside_its_source_and_its_backdrops_changes_neither(tmp_path):
    write_photographs(tmp_path, 1)
    trimesh.creation.box([30, 20, 10]).export(tmp_path / "block.stl")
    folders = {"source": tmp_path, "procedures": "photo", "assets": {"photos": str(tmp_path)}}
    first = job_for(tmp_path, **folders)
    shutil.copytree(OLD / "dataset", tmp_path / "finished")
    (shutil.copytree(OLD / "dataset", tmp_path / "stopped") / "dataset.json").write_bytes(b"")
    second = job_for(tmp_path, **folders)
    assert second.inputs.library.class_names == {1: "block"} and second.input_hashes == first.input_hashes
