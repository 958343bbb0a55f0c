"""Advice on a dataset."""

from dataclasses import replace

from partsynth.audit.advice import advice_for
from partsynth.audit.statistics import Statistics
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
    advice = " ".join(advice_for(recipe, statistics))
    assert "nut is under 12 px in 40% of its views. Raise camera.subject_size" in advice
    assert all(name in advice for name in ("parts.spread", "hdri_float", "sensor.exposure_ev", "assets.hdris"))
    far = replace(recipe, camera=replace(recipe.camera, distance_m=(1, 2)))
    assert "Lower camera.distance_m" in advice_for(far, statistics)[0]
