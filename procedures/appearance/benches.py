"""What parts really lie on: benches, sheets, belts and floors, mostly plain, with the marks of use."""

import colorsys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from ...core.colour import from_hex, to_srgb
from ...core.geometry.transforms import Array
from ...core.plan import AssetFile
from ...core.seeds import Random, by_weight, log_uniform
from ...recipe.kinds import Range
from ...recipe.realism import BenchSettings
from .materials import FAMILIES, stated_family, typical_colour
from .noise import collage, noise
from .textures import random_texture

_SIDE_PX = 512
_MATT = (1.0, 1.0)
_BRUSHED = 0.8
_FILE_FRACTION = 0.5
_MARKED_FRACTION = 0.5


def _clouds(rng: Random) -> Array:
    return noise(rng, _SIDE_PX, rng.uniform(1.0, 2.0))


def _grain(rng: Random) -> Array:
    return noise(rng, _SIDE_PX, rng.uniform(0.2, 0.8), finest_px=3)


def _streaks(rng: Random) -> Array:
    return noise(rng, _SIDE_PX, rng.uniform(0.5, 1.2), log_uniform(rng, 8, 60), finest_px=2)


def _brushing(rng: Random) -> Array:
    return noise(rng, _SIDE_PX, 0.3, 60, finest_px=1.5)


def _speckles(rng: Random) -> Array:
    field = noise(rng, _SIDE_PX, rng.uniform(0.2, 0.9), finest_px=rng.uniform(4, 16))
    return 2 * (field - np.clip(field, -0.8, 0.8))


def _folds(rng: Random) -> Array:
    return 1.5 - 2 * np.abs(noise(rng, _SIDE_PX, 2.2, rng.uniform(1, 3))) + 0.4 * _grain(rng)


@dataclass(frozen=True)
class _Finish:
    """Colours are sRGB. The pattern changes the value by `contrast` of itself."""

    value: Range
    saturation: Range
    pattern: Callable[[Random], Array]
    contrast: Range
    roughness: Range = _MATT
    hue: Range = (0, 0.67)
    metalness: float = 0.0
    anisotropy: float = 0.0


_FINISHES = {
    "white": _Finish((0.75, 0.92), (0, 0.05), _clouds, (0.002, 0.02), (0.25, 1.3)),
    "grey": _Finish((0.35, 0.72), (0, 0.08), _clouds, (0.004, 0.04), (0.25, 1.3)),
    "black": _Finish((0.17, 0.32), (0, 0.15), _grain, (0.01, 0.08), (0.35, 1.3)),
    "coloured": _Finish((0.3, 0.75), (0.25, 0.8), _clouds, (0.004, 0.04), (0.3, 1.5)),
    "paper": _Finish((0.55, 0.85), (0.05, 0.45), _grain, (0.008, 0.03), hue=(0.07, 0.12)),
    "wood": _Finish((0.35, 0.85), (0.25, 0.6), _streaks, (0.03, 0.11), (0.3, 1.3), (0.05, 0.11)),
    "metal": _Finish((0.55, 0.8), (0, 0.04), _streaks, (0.01, 0.07), (0.25, 0.55), metalness=0.85),
    "belt": _Finish((0.2, 0.45), (0, 0.7), _streaks, (0.02, 0.08), (0.4, 1.2), (0.33, 0.62)),
    "speckled": _Finish((0.35, 0.75), (0, 0.25), _speckles, (0.04, 0.2), (0.3, 1.3)),
    "cloth": _Finish((0.2, 0.7), (0, 0.4), _folds, (0.05, 0.16)),
    "brushed": _Finish((0.72, 0.9), (0, 0.02), _brushing, (0.04, 0.07), (0.28, 0.4), metalness=1, anisotropy=_BRUSHED),
    "polished": _Finish((0.72, 0.9), (0, 0.02), _clouds, (0.002, 0.01), (0.06, 0.2), metalness=1),
    "glossy": _Finish((0.12, 0.9), (0, 0.08), _clouds, (0.002, 0.01), (0.04, 0.15)),
}


class Look(NamedTuple):
    """The last fields of a Surface. From a roughness of 1 it is matt, which renders fastest."""

    texture: AssetFile | Array
    roughness: float = 1.0
    metalness: float = 0.0
    anisotropy: float = 0.0


def random_bench(rng: Random, settings: BenchSettings, files: Sequence[AssetFile]) -> Look:
    if files and rng.random() < _FILE_FRACTION:
        return Look(files[0])
    name = by_weight(rng, settings.surfaces)
    if name not in _FINISHES:
        return Look(random_texture(rng) if name == "patterned" else collage(rng, 2 * _SIDE_PX))
    finish = _FINISHES[name]
    colour = colorsys.hsv_to_rgb(*(rng.uniform(*span) for span in (finish.hue, finish.saturation, finish.value)))
    texture = _texture(rng, colour, rng.uniform(*finish.contrast) * finish.pattern(rng))
    return Look(texture, rng.uniform(*finish.roughness), finish.metalness, finish.anisotropy)


def stated_bench(rng: Random, choice: Mapping[str, Any]) -> Look:
    """For materials.surface: in the middle of what that can look like, and without marks."""
    name, given = choice.get("family", "painted"), choice.get("colour")
    if name in FAMILIES:
        family = stated_family(FAMILIES[name], choice)
        colour, metalness = to_srgb(np.array(typical_colour(family, given))), family.metalness
        (grit, streaks, crystals), roughness = family.grain, float(np.mean(family.roughness))
        pattern = 0.1 * (grit * _grain(rng) + streaks * _brushing(rng) + crystals * _speckles(rng))
        anisotropy = _BRUSHED * ("brushed" in (name, choice.get("finish")))
    else:
        finish = _FINISHES[name]
        usual = colorsys.hsv_to_rgb(*np.mean([finish.hue, finish.saturation, finish.value], axis=1))
        colour = from_hex(given) if given else np.array(usual)
        pattern, roughness = np.mean(finish.contrast) * finish.pattern(rng), float(np.mean(finish.roughness))
        metalness = anisotropy = 0.0
    return Look(_shaded(colour, 1 + pattern), roughness, metalness, anisotropy)


def described_bench(rng: Random, surface: Mapping[str, Any], tile_in_parts: float) -> Look:
    """For an entry of site.surfaces."""
    grain_px = surface["grain"] * _SIDE_PX / tile_in_parts * log_uniform(rng, 0.7, 1.4)
    # Measuring blurs a pattern, which weakens it and makes it rounder.
    pattern = noise(rng, _SIDE_PX, 0.5, surface["stretch"] ** 2, finest_px=1.5 * grain_px)
    colour = from_hex(surface["colour"]) * rng.uniform(0.9, 1.2)
    return Look(_texture(rng, colour, surface["contrast"] * rng.uniform(0.8, 1.8) * pattern), rng.uniform(0.3, 1.3))


def _shaded(colour: ArrayLike, shades: Array) -> Array:
    return np.clip(shades[..., None] * (255 * np.asarray(colour)), 0, 255).astype(np.uint8)


def _texture(rng: Random, colour: ArrayLike, pattern: Array) -> Array:
    shades = 1 + pattern + rng.uniform(0, 0.02) * _clouds(rng)
    picture = Image.fromarray(_shaded(colour, shades))
    if rng.random() < _MARKED_FRACTION:
        _mark(rng, picture)
    return np.asarray(picture)


def _mark(rng: Random, picture: Image.Image) -> None:
    """Scratches, spots, and strips of tape or seams, none of which a detector should take for a part."""
    pen = ImageDraw.Draw(picture, "RGBA")
    for _ in range(rng.integers(3, 40)):
        ink = (*[int(rng.choice([20, 60, 230]))] * 3, int(rng.uniform(15, 110)))
        start, length = rng.uniform(0.1, 0.9, 2) * _SIDE_PX, log_uniform(rng, 1, 25)
        if rng.random() < 0.6:
            path = start + np.cumsum(rng.normal(rng.normal(0, length / 2, 2), length / 5, (4, 2)), axis=0)
            pen.line(path.ravel().tolist(), ink)
        else:
            pen.ellipse([*start, *start + rng.uniform(0.2, 0.5, 2) * length], ink)
    for _ in range(rng.choice([0, 0, 1, 3])):
        ink = (*map(int, np.clip(rng.uniform(10, 240) + rng.normal(0, 25, 3), 0, 255)), int(rng.uniform(120, 255)))
        at, width = rng.uniform(0.05, 0.95) * _SIDE_PX, round(log_uniform(rng, 1, 24))
        pen.line([0, at, _SIDE_PX, at] if rng.random() < 0.5 else [at, 0, at, _SIDE_PX], ink, width)
