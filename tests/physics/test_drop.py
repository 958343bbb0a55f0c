"""Single parts, dropped onto the floor."""

import numpy as np
import pytest
import trimesh
from support import frame, nut, part_from, world_points

from partsynth.core.geometry.transforms import apply, pose, random_rotation
from partsynth.core.parts import Placed


@pytest.mark.parametrize("size", [0.005, 0.1, 2])
def test_a_dropped_part_ends_in_a_stable_pose(physics, size):
    rng = np.random.default_rng(0)
    shapes = [
        nut(size),
        frame(size),
        trimesh.creation.box((size, size, 0.002 * size)),
        trimesh.creation.cone(size / 3, size),
    ]
    for shape in shapes:
        part = part_from(shape)
        drops = [physics.drop(Placed(part, pose(random_rotation(rng))), []) for _ in range(5)]
        landed = [body for body in drops if body]
        assert len(landed) >= 4
        for body in landed:
            points = world_points(body)
            feet = points[points[:, 2] < 0.01 * part.size_m, :2]
            offsets = feet - apply(body.world_from_model, part.centre_of_mass_m)[:2]
            angles = np.linspace(0, 2 * np.pi, 72)
            assert (offsets @ [np.cos(angles), np.sin(angles)]).max(axis=0).min() > -0.005 * part.size_m


@pytest.mark.parametrize("seed", range(3))
def test_a_part_with_broad_domed_faces_comes_to_rest(physics, seed):
    rng = np.random.default_rng(seed)
    x, y, side = np.meshgrid(np.linspace(-1, 1, 15), np.linspace(-1, 1, 15), (-1, 1))
    points = np.stack([50 * x, 50 * y, side * (12 - 1.5 * (x**2 + y**2))], axis=-1).reshape(-1, 3)
    part = part_from(trimesh.convex.convex_hull(points @ random_rotation(rng)))
    drops = [physics.drop(Placed(part, pose(random_rotation(rng))), []) for _ in range(6)]
    assert sum(body is not None for body in drops) >= 5
    flat = part_from(trimesh.creation.annulus(20, 50, 1e-9, sections=400))
    assert physics.drop(Placed(flat, pose(random_rotation(rng))), [])
