"""Seamless floor and wall textures made from noise, for users without a texture folder."""

import colorsys

import numpy as np

from ...core.geometry.transforms import Array
from ...core.seeds import Random, log_uniform
from .noise import noise

SIDE_PX = 768
_ACROSS = (np.arange(SIDE_PX, dtype=np.float32) + 0.5) / SIDE_PX


def random_texture(rng: Random) -> Array:
    """sRGB bytes: a pattern that blends between three colours, under stains and grain."""
    pattern = np.clip(_PATTERNS[rng.integers(len(_PATTERNS))](rng), 0, 1)
    ramp = np.stack([np.interp(np.linspace(0, 1, 256), [0, 0.5, 1], channel) for channel in _palette(rng).T], axis=1)
    wear = rng.uniform(0.02, 0.1) * _noise(rng, 1.2) + rng.uniform(0.01, 0.06) * _noise(rng, 0.3)
    colours = (255 * ramp).astype(np.float32)[(pattern * 255).astype(np.uint8)] * (1 + wear[..., None])
    return np.clip(colours, 0, 255).astype(np.uint8)


def _palette(rng: Random) -> Array:
    # From red to blue: a magenta floor is rare in life, and reads as a missing texture.
    hue, saturation, value = rng.uniform(0, 0.67), 0.55 * rng.random() ** 2, rng.uniform(0.35, 0.75)
    hue_spread, contrast = rng.choice([0.02, 0.06, 0.25]), rng.uniform(0.08, 0.3)
    hues = (hue + rng.uniform(-hue_spread, hue_spread, 3)) % 1
    values = np.clip(value + contrast * np.array([-1, 0, 1]), 0.12, 0.9)
    return np.array(
        [colorsys.hsv_to_rgb(h, saturation * rng.uniform(0.6, 1.3), v) for h, v in zip(hues, values, strict=True)]
    )


def _noise(rng: Random, falloff: float, stretch: float = 1.0) -> Array:
    return noise(rng, SIDE_PX, falloff, stretch, finest_px=3)


def _concrete(rng: Random) -> Array:
    return 0.5 + 0.22 * _noise(rng, rng.uniform(0.8, 1.6))


def _brushed(rng: Random) -> Array:
    return 0.5 + 0.25 * _noise(rng, rng.uniform(0.5, 1.2), log_uniform(rng, 6, 60))


def _flaked(rng: Random) -> Array:
    layers = [_noise(rng, rng.uniform(1.0, 2.2)) > rng.uniform(0, 1.2) for _ in range(2)]
    return 0.5 + 0.5 * layers[0] - 0.5 * layers[1]


def _marble(rng: Random) -> Array:
    return np.abs(np.sin(np.pi * rng.integers(1, 6) * _ACROSS + rng.uniform(0.5, 2) * _noise(rng, 1.8))) ** 0.5


def _tiles(rng: Random, columns: int = 0, rows: int = 0) -> Array:
    columns = columns or int(rng.integers(3, 14))
    rows = rows or columns * int(rng.integers(1, 3))
    row, down = np.divmod(_ACROSS[:, None] * rows, 1)
    column, across = np.divmod(_ACROSS * columns + rng.choice([0, 0.5]) * row, 1)
    shades = rng.uniform(0.3, 1, (rows, columns))[row.astype(int), column.astype(int) % columns]
    joint = rng.uniform(0.002, 0.008)
    return np.where((down < joint * rows) | (across < joint * columns), 0, shades)


def _planks(rng: Random) -> Array:
    boards = _tiles(rng, int(rng.integers(1, 3)), 2 * int(rng.integers(2, 8)))
    return boards * (0.8 + 0.2 * _noise(rng, 1.0, 20))


def _perforated(rng: Random) -> Array:
    """Holes, studs, grids or stripes, as on sheet metal and mats."""
    cell = np.abs((_ACROSS * rng.integers(6, 36)) % 1 - 0.5) * 2
    power = rng.choice([1, 2, 8])
    distance = (cell**power + rng.choice([0, 1, 1]) * cell[:, None] ** power) ** (1 / power)
    inside = np.clip((rng.uniform(0.3, 0.9) - distance) * 12, 0, 1)
    return inside if rng.random() < 0.5 else 1 - inside


_PATTERNS = (_concrete, _brushed, _flaked, _marble, _tiles, _planks, _perforated)
