"""Random colours and surface finishes."""

import colorsys

from ..core.colour import Rgb
from ..core.parts import Part
from ..core.plan import Finish
from ..core.seeds import Random
from ..recipe.settings import MaterialSettings, Range

_DARKEST_METAL = 0.3  # as a share of the brightness range: real metals reflect much, and dark ones render black


def random_finish(rng: Random, settings: MaterialSettings, part: Part) -> Finish:
    metalness = _within(settings.metalness, rng.beta(0.25, 0.3))
    least = _DARKEST_METAL * metalness
    brightness = _within(settings.brightness, least + (1 - least) * rng.random() ** 1.5)
    saturation = _within(settings.saturation, rng.beta(0.45, 0.7 + metalness))
    colour = colorsys.hsv_to_rgb(rng.random(), saturation, brightness)
    own_colours = bool(rng.random() < settings.own_colour_share and (part.mesh.colours is not None or part.mesh.skins))
    if settings.keep_own_look and part.mesh.has_own_look:
        own_colours, metalness = True, 0.0  # a scan's colours are those of a lit surface, not of a mirror
    return Finish(colour, rng.uniform(*settings.roughness), rng.uniform(*settings.specular), metalness, own_colours)


def random_tint(rng: Random, strength: float) -> Rgb:
    """A light's colour, mostly between warm and cold, with a mean of 1."""
    warmth, green = strength * rng.uniform(-1, 1), strength * rng.uniform(-0.3, 0.3)
    red, green, blue = 2**warmth, 2**green, 2**-warmth
    mean = (red + green + blue) / 3
    return red / mean, green / mean, blue / mean


def _within(span: Range, share: float) -> float:
    return span[0] + share * (span[1] - span[0])
