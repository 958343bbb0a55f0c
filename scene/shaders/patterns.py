"""The pictures from which all generated surfaces are made. One look-up costs far less than shader noise."""

from itertools import product

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial import cKDTree

from ...core.geometry.transforms import Array
from ...procedures.appearance.noise import collage, noise

_SIDE_PX = 512
_CRYSTALS = 700
_CIRCUIT_PX, _CIRCUIT_CELLS = 1024, 8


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


def circuit_pattern() -> Array:
    """Tracks, pads and legend in three channels: two-pad parts and rows of pins on a grid, with tracks from each."""
    rng, cell = np.random.default_rng(0), _CIRCUIT_PX // _CIRCUIT_CELLS
    layers = [Image.new("L", (_CIRCUIT_PX, _CIRCUIT_PX)) for _ in range(3)]
    tracks, pads, legend = map(ImageDraw.Draw, layers)
    for number, corner in enumerate(np.ndindex(_CIRCUIT_CELLS, _CIRCUIT_CELLS), 1):
        centre, axes = cell * (np.add(corner, 0.5) + rng.uniform(-0.1, 0.1, 2)), np.eye(2)[:: rng.choice([1, -1])]
        pins, half_pad = ((1, (9, 7)), (4, (4, 10)), (6, (3, 10)))[rng.choice(3, p=(0.6, 0.25, 0.15))]
        reach = np.array([7 * pins, 15 if pins == 1 else 30])
        for pin, side in product(np.arange(pins) - (pins - 1) / 2, (-1, 1)):
            spot, run, bend = np.array([14 * pin, side * reach[1]]), rng.uniform(14, 26), 14 * np.sign(pin or side)
            path = centre + (spot + np.array([[0, 0], [0, side * run], [bend, side * (run + 14)]])) @ axes
            tracks.line(path.ravel().tolist(), 255, 4)
            pads.circle(path[-1].tolist(), 4, outline=255, width=2)
            pads.rectangle([*(centre + (spot - half_pad) @ axes), *(centre + (spot + half_pad) @ axes)], 255)
        outline = np.add(reach, (8, 12 if pins == 1 else -14)) @ axes
        legend.rectangle([*(centre - outline), *(centre + outline)], outline=255, width=2)
        legend.text((cell * np.add(corner, 0.04)).tolist(), f"{'RU'[pins > 1]}{number}", 255, font_size=18)
    return np.asarray(Image.merge("RGB", layers)) / np.float32(255)
