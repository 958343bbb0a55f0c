"""`partsynth.api`, with custom procedures."""

import subprocess
import sys

import numpy as np
import pytest
from support import ROOT, SMALL_CAMERA, read_json

from partsynth import api


def test_the_manual_s_example_runs(demo_step, tmp_path):
    example = ROOT / "examples/conveyor/conveyor.py"
    assert example.read_text().partition("\n\n")[2] in (ROOT / "docs/python.md").read_text(encoding="utf-8")
    subprocess.run([sys.executable, example, demo_step, tmp_path / "out"], check=True)
    assert read_json(tmp_path / "out/dataset.json")["counts"]["procedures"] == {"conveyor": 2, "hdri_float": 2}


def test_a_custom_procedure_places_parts_and_its_changes_are_noticed(demo_step, tmp_path):
    def standing_at(height):
        @api.procedure(room=False)
        def shelf(scene):
            scene.place(next(part for part in scene.parts if part.is_target), (0, 0, height))

        return shelf

    recipe = {"source": demo_step, "classes": ["nut"], "images": 1, "procedures": "shelf", "camera": SMALL_CAMERA}
    recipe |= {"render": {"quality": "draft"}, "files": {"report": False}}
    description = api.generate(recipe, tmp_path, procedures=[standing_at(0.25)])
    assert description["counts"]["instances"] == {"nut": 1}
    camera, (target,) = (
        read_json(tmp_path / f"bop/train_pbr/000000/scene_{name}.json")["0"] for name in ("camera", "gt")
    )
    in_world = np.reshape(camera["cam_R_w2c"], (3, 3)).T @ np.subtract(target["cam_t_m2c"], camera["cam_t_w2c"])
    assert in_world == pytest.approx([0, 0, 250], abs=1e-6)
    with pytest.raises(api.InputError, match="procedure shelf differ"):
        api.generate(recipe, tmp_path, procedures=[standing_at(0.5)])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda scene: None, "placed no target"),
        (lambda scene: scene.place(scene.parts[0], (0, 0, 0), 2 * np.eye(3)), "no rotation"),
        (lambda scene: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_faulty_procedure_is_reported(demo_step, tmp_path, body, message):
    body.__name__ = "faulty"
    recipe = {"source": demo_step, "classes": ["nut"], "images": 1, "procedures": "faulty"}
    with pytest.raises(api.PartSynthError, match=message):
        api.generate(recipe, tmp_path, procedures=[api.procedure(room=True)(body)])
