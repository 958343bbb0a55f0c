"""Random lumps. They are irregular on purpose: a box or a cylinder could be a target's unlabelled twin."""

import numpy as np
from scipy.spatial import ConvexHull

from ..core.geometry import even_directions, unit
from ..core.mesh import area_vectors
from ..core.parts import Part
from ..core.seeds import Random
from ..core.shading import shaded_mesh


def random_lump(rng: Random, size_m: float) -> Part:
    if rng.random() < 0.5:
        points = directions = unit(rng.standard_normal((rng.integers(8, 20), 3)))
    else:
        directions = even_directions(300)
        waves = np.sin(directions @ rng.normal(0, 1.6, (3, 5)) + rng.uniform(0, 2 * np.pi, 5))
        points = directions * (1 + 0.11 * waves.sum(axis=1, keepdims=True))
    hull = ConvexHull(directions)
    faces = hull.simplices
    inwards = np.sum(area_vectors(directions[faces]) * hull.equations[:, :3], axis=1) < 0
    faces[inwards] = faces[inwards, ::-1]
    return Part.centred("clutter", shaded_mesh(points * [1, *rng.uniform(0.3, 0.9, 2)] * size_m / 2, faces))
