"""A plain `pip install` on the newest Python, which has no Blender. `python tools/run.py plain` makes it."""

import json
import subprocess

import pytest
from support import ROOT, read_json

COMMAND = ROOT / ".venv-plain/bin/partsynth"
pytestmark = pytest.mark.skipif(not COMMAND.exists(), reason="run `python tools/run.py plain` with Python 3.15")
SAVED = ROOT / "tests/fixtures/0.1.0"


def run(*arguments):
    return subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True)


def test_it_trains_predicts_and_scores(tmp_path):
    truth, found = SAVED / "dataset/annotations/instances_val.json", tmp_path / "found.json"
    for arguments in (
        ("train", SAVED / "dataset", "-o", tmp_path / "model", "--steps", 2, "--size", 56),
        ("predict", tmp_path / "model", truth, "-o", found),
    ):
        assert (result := run(*arguments)).returncode == 0, result.stderr
    assert isinstance(read_json(found), list)
    found.write_text(json.dumps([note | {"score": 1} for note in read_json(truth)["annotations"]]))
    assert json.loads(run("eval", "--truth", truth, "--predictions", found, "--json").stdout)["map"] == pytest.approx(1)


@pytest.mark.parametrize("source", ["parts", "demo.step"])
def test_generate_names_the_line_that_installs_blender(tmp_path, demo_step, source):
    settings = {"source": str(SAVED / source)} if source == "parts" else {"source": str(demo_step), "classes": ["nut"]}
    (recipe := tmp_path / "recipe.yaml").write_text(json.dumps(settings))
    result = run("generate", recipe, "-o", tmp_path / "out")
    assert result.returncode == 1 and "uv tool install --python 3.13 ." in result.stderr
    assert "Traceback" not in result.stderr and not (tmp_path / "out").exists()


def test_check_says_what_it_lacks_for_hdf5():
    result = run("check", SAVED / "dataset")
    assert result.returncode == 1 and "uv tool install" in result.stderr and "Traceback" not in result.stderr
