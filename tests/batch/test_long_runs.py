"""However a job is divided, and whatever breaks it, the dataset is the same."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
import yaml
from faults import IN_MOUNT_NAMESPACE, is_gone, render_workers, started, tiny_recipe, wait_until
from support import ROOT, contents, differing, generate, read_json, run

import partsynth
from partsynth import api, cli
from partsynth.batch.output.disk_space import bytes_per_image
from partsynth.core.errors import InputError
from partsynth.recipe.text import load_recipe, read_yaml

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and namespaces")


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    return tiny_recipe(tmp_path_factory.mktemp("tiny"), files={"report": False})


@pytest.fixture(scope="module")
def unbroken(recipe):
    return generate(recipe, recipe.with_name("unbroken"))


def test_three_shards_make_the_same_dataset_and_the_last_one_completes_it(recipe, unbroken, tmp_path):
    out = tmp_path / "out"
    assert "Shard 1 is done" in run("generate", recipe, "-o", out, "--shard", "1/3").stdout
    assert len(list(out.glob("hdf5/*"))) == 4 and not read_json(out / "dataset.json")["complete"]
    with started(recipe, out, "--shard", "0/3") as one, started(recipe, out, "--shard", "2/3") as other:
        assert (one.wait(), other.wait()) == (0, 0)
    assert read_json(out / "dataset.json")["complete"] and differing(contents(out), contents(unbroken)) == []
    assert {path.relative_to(out) for path in out.rglob("*")} == {p.relative_to(unbroken) for p in unbroken.rglob("*")}


@on_linux
def test_a_dask_cluster_makes_the_same_dataset_though_a_worker_is_killed(recipe, unbroken, tmp_path):
    pytest.importorskip("distributed")
    out, address_file = tmp_path / "out", tmp_path / "scheduler.json"
    with ExitStack() as stack:

        def dask(*arguments):
            local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            command = [sys.executable, "-P", "-m", "dask", *arguments, "--scheduler-file", address_file, *local]
            environment = os.environ | {"TMPDIR": str(tmp_path)}
            process = stack.enter_context(psutil.Popen(command, cwd=tmp_path, env=environment))
            stack.callback(lambda: is_gone(process) or process.kill())
            return process

        dask("scheduler", "--port", "0")
        workers = [dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        wait_until(lambda: address_file.exists() and address_file.read_text().rstrip().endswith("}"))
        address = read_json(address_file)["address"]
        with started(recipe, out, "--scheduler", address) as client:
            wait_until(lambda: any(map(render_workers, workers)) or client.poll() is not None)
            victim = next(filter(render_workers, workers))
            family = victim.children(recursive=True)
            victim.kill()
            assert len(list(out.glob("hdf5/*.hdf5"))) < 12
            with pytest.raises(InputError, match=r"Another PartSynth run|seed was 0"):
                api.generate(yaml.safe_load(recipe.read_text()) | {"seed": 1}, out, scheduler=address)
            assert client.wait(300) == 0, client.stderr.read()
        wait_until(lambda: all(map(is_gone, family)), within_s=30)
        assert not any(worker.children() for worker in workers if worker is not victim)
    assert differing(contents(out), contents(unbroken)) == []


@on_linux
def test_kills_a_hang_and_a_full_disk_change_nothing(unbroken):
    if subprocess.call([*IN_MOUNT_NAMESPACE, "true"]):
        pytest.skip("this system allows no mount namespace")
    faults = "kill_while_workers_hang", "hang_a_worker", "fill_the_disk"
    command = [sys.executable, ROOT / "tests/faults.py", "--unbroken", unbroken, "--kills=0", "--others=1", "--only"]
    result = subprocess.run([*command, *faults], capture_output=True, text=True)
    assert result.returncode == 0 and result.stdout.count("equal, and passes") == 3, result.stderr


def test_a_scene_that_keeps_failing_is_reported_and_the_others_can_be_used(recipe, tmp_path):
    out, attempts, mended = tmp_path / "out", tmp_path / "attempts", tmp_path / "mended"

    @api.procedure(room=False)
    def fragile(scene):
        if not mended.exists():
            with attempts.open("a") as file:
                file.write("x")
            print(f"last words in {attempts}", file=sys.stderr, flush=True)
            os._exit(7)
        scene.place(scene.parts[0], (0, 0, 0))

    mix = {"images": 4, "procedures": {"hdri_float": 1, "fragile": 1}, "split": "train", "files": {"report": False}}
    recipe = tiny_recipe(tmp_path, **mix)
    with pytest.raises(api.PartSynthError, match=r"(?s)Scene 1 \(fragile\).*status 7.*last words.*short by 2") as e:
        api.generate(recipe, out, procedures=[fragile])
    description = read_json(out / "dataset.json")
    assert e.value.exit_status == 1 and attempts.read_text() == "xxx"
    assert not description["complete"] and description["failed_scenes"] == [1]
    log = Path(re.search("The log to send in is (.*)", str(e.value))[1])
    assert "last words in attempts" in log.read_text() and "last words" in description["failures"][0]["cause"]
    assert not any(
        tmp_path.parent.name.encode() in path.read_bytes() for path in (log, *out.rglob("*.*")) if path.is_file()
    )
    assert read_yaml((out / "data.yaml").read_bytes(), "")["train"] == "images/train"
    assert [image["id"] for image in read_json(out / "annotations/instances_train.json")["images"]] == [0, 1]
    mended.touch()
    description = api.generate(recipe, out, procedures=[fragile])
    assert (
        description["complete"]
        and not description.keys() & {"failed_scenes", "failures"}
        and description["counts"]["images"] == 4
    )


def test_rendering_and_physics_give_signs_of_life():
    script = """
import bpy, os, time, types
from partsynth.batch.worker.heartbeat import report_signs_of_life
scene, reports = bpy.context.scene, []
scene.render.engine, scene.render.resolution_percentage, scene.cycles.samples = "CYCLES", 1, 1
report_signs_of_life(types.SimpleNamespace(report=reports.append))
for hook, work in (("render_stats", bpy.ops.render.render), ("frame_change_post", lambda: scene.frame_set(2))):
    while not getattr(bpy.app.handlers, hook):
        time.sleep(0.05)
    reports.clear()
    work()
    assert "alive" in reports, hook
os._exit(0)
"""
    result = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr


def test_a_job_that_cannot_fit_is_refused_before_anything_is_written(recipe, tmp_path, capsys):
    huge = "--set", "images=100000", "--set", "views_per_scene=1000", "--set", "camera={width: 8192, height: 8192}"
    assert cli.main(["generate", str(recipe), "-o", str(tmp_path / "out"), *huge]) == 2
    assert "not enough disk space" in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_the_sidebar_estimates_the_dataset_s_size_and_writes_nothing(blender, recipe, unbroken, tmp_path):
    from partsynth.addon import activity

    partsynth.register()
    try:
        blender.ops.partsynth.load_recipe(filepath=str(recipe))
        settings = blender.context.scene.partsynth
        settings.images, settings.output = 1200, str(tmp_path / "out")
        blender.ops.partsynth.estimate()
        text = activity.estimate.work.result["text"]
    finally:
        partsynth.unregister()
    in_scenes = [path for path in unbroken.rglob("*") if any(part[:6].isdecimal() for part in path.parts[-3:])]
    used = sum({status.st_ino: -(-status.st_size // 4096) * 4096 for status in map(Path.stat, in_scenes)}.values())
    each_s, megabytes = map(float, re.search(r"(?s)1,200.*\((\S+) s an image.*about (\S+)MB", text).groups())
    assert megabytes * 1e6 == pytest.approx(100 * used, rel=0.25) and each_s > 0 and not (tmp_path / "out").exists()
    least, most = bytes_per_image(load_recipe(recipe))
    assert least < used / 12 < most
