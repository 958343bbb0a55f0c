"""A procedure of your own: parts dropped in a row, as on a belt. Usage: python conveyor.py SOURCE.step OUT"""

import sys

from partsynth import api


@api.procedure(room=True, elevation_deg=(50, 90))
def conveyor(scene: api.Scene) -> None:
    x_m = -sum(part.size_m for part in scene.parts) / 2
    for index in scene.rng.permutation(len(scene.parts)):
        part = scene.parts[index]
        scene.drop(part, x_m + part.size_m / 2, scene.rng.normal(0, 0.02))
        x_m += part.size_m * scene.rng.uniform(0.8, 1.2)


recipe = {"source": sys.argv[1], "classes": ["bracket", "foot"], "images": 4, "views_per_scene": 2}
api.generate(recipe | {"procedures": {"conveyor": 1, "hdri_float": 1}}, sys.argv[2], procedures=[conveyor])
