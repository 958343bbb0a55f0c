"""Advice on a dataset."""

from dataclasses import replace

import pytest

from partsynth.audit.advice import advice_for, recommendation
from partsynth.audit.dataset import open_dataset
from partsynth.audit.faults import Faults
from partsynth.audit.statistics import Statistics
from partsynth.audit.verdict import Verdict
from partsynth.recipe.text import load_recipe


def test_advice_names_the_setting(demo_dataset):
    recipe, statistics = load_recipe(demo_dataset / "recipe.yaml"), Statistics(["nut"])
    for number in range(500):
        instance = {
            "class": "nut",
            "box": [0, 0, 9 if number % 5 < 2 else 50, 9],
            "visible": 0.2,
            "sliver": False,
            "camera": [0, 0.1, 1],
        }
        statistics.add({"split": "train", "brightness": 30, "instances": [instance]})
    advice = " ".join(piece.text for piece in advice_for(recipe, statistics))
    assert "nut is under 12 px in 40% of its views. Raise camera.subject_size" in advice
    assert all(name in advice for name in ("parts.spread", "hdri_float", "sensor.exposure_ev", "assets.hdris"))
    far = replace(recipe, camera=replace(recipe.camera, distance_m=(1, 2)))
    assert "Lower camera.distance_m" in advice_for(far, statistics)[0].text


@pytest.mark.parametrize(
    ("images", "side", "headline", "first"),
    [
        (300, 50, "Train on this.", "Nothing needs changing"),
        (100, 50, "You can train on this", "Change first: nut has 100 instances"),
        (20, 50, "Do not train on this yet.", "Raise images to about 200;"),
        (100, 9, "Do not train on this yet.", "Change first: nut is under 12 px"),
    ],
)
def test_the_verdict_says_whether_to_train_and_the_default_quality_is_no_reason(
    demo_dataset, images, side, headline, first
):
    dataset = open_dataset(demo_dataset)
    dataset = replace(dataset, recipe=replace(dataset.recipe, render=replace(dataset.recipe.render, quality="draft")))
    verdict = Verdict(dataset, {1: "nut"}, Faults(demo_dataset))
    for _ in range(images):
        instance = {"class": "nut", "box": [0, 0, side, 9], "visible": 1, "sliver": False, "camera": None}
        verdict.add({"label": "", "split": "train", "brightness": 120, "instances": [instance]})
    verdict.finish()
    answer = recommendation(verdict)
    assert answer.headline.startswith(headline) and first in answer.first and "quality" not in str(answer)
