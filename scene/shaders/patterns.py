"""The two pictures from which all generated surfaces are made. One look-up costs far less than shader noise."""

import numpy as np
from scipy.spatial import cKDTree

from ...core.geometry.transforms import Array
from ...procedures.appearance.noise import collage, noise

_SIDE_PX = 512
_CRYSTALS = 700


def surface_patterns() -> Array:
    """Grit, streaks and crystals about 0.5, and blotches whose values are spread evenly from 0 to 1.

    Nothing is finer than a few texels: Cycles does not filter textures, so finer detail would only be noise.
    """
    rng = np.random.default_rng(0)
    grit = 0.5 + 0.17 * noise(rng, _SIDE_PX, 0.5, finest_px=7)
    streaks = 0.5 + 0.17 * noise(rng, _SIDE_PX, 0.4, stretch=50, finest_px=6)
    texels = np.indices((_SIDE_PX // 2, _SIDE_PX // 2)).transpose(1, 2, 0) * 2 / _SIDE_PX
    cells = cKDTree(rng.random((_CRYSTALS, 2)), boxsize=1).query(texels)[1]
    crystals = rng.uniform(0.2, 0.8, _CRYSTALS)[cells].repeat(2, axis=0).repeat(2, axis=1)
    blotches = noise(rng, _SIDE_PX, 1.25, finest_px=5)
    ranks = blotches.argsort(axis=None).argsort().reshape(blotches.shape) / blotches.size
    return np.clip(np.stack([grit, streaks, crystals, ranks], axis=-1), 0, 1).astype(np.float32)


def print_pattern() -> Array:
    rng = np.random.default_rng(0)
    return np.concatenate([np.concatenate([collage(rng, _SIDE_PX) for _ in range(2)], axis=1) for _ in range(2)])
