"""The materials of clutter and occluders: a print, any colour, or a target's, so that colour alone tells nothing."""

import colorsys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.colour import Rgb, as_rgb
from ...core.parts import Part
from ...core.plan import PLAIN, Instance, Material
from ...core.seeds import Random, log_uniform
from ..appearance.materials import varied

_PRINTED_FRACTION, _LIKE_A_TARGET_FRACTION = 0.2, 0.4
_SAMPLED_COLOURS = 2000


def material_like(target: Instance) -> Material:
    """For another mesh, which lacks the colours of the target's source, and which hides what is behind it."""
    material, colours = target.material, target.body.part.mesh.colours
    if material.source_colours and colours is not None:
        material = replace(material, colour=as_rgb(np.median(colours[:: 1 + len(colours) // _SAMPLED_COLOURS], axis=0)))
    return replace(material, source_colours=False, style=None if material.style == "clear" else material.style)


def painted_shape(rng: Random, shape: Instance, of_targets: Sequence[Material]) -> Instance:
    if (chance := rng.random()) < _PRINTED_FRACTION:
        return replace(shape, material=_printed(rng, shape.body.part))
    if chance < _PRINTED_FRACTION + _LIKE_A_TARGET_FRACTION:
        like = of_targets[int(rng.integers(len(of_targets)))]
        colour = as_rgb(np.clip(varied(rng, np.array(like.colour), 0.2) * log_uniform(rng, 0.6, 1.6), 0, 0.9))
        metalness = like.metalness
    else:
        colour, metalness = _paint(rng), float(rng.random() < 0.15)
    material = replace(PLAIN, colour=colour, roughness=rng.uniform(0.15, 0.6), metalness=metalness)
    return with_painted_fittings(rng, shape, material)


def with_painted_fittings(rng: Random, shape: Instance, material: Material) -> Instance:
    """A composite's body takes the material's colour, and some of its fittings a grey or another colour."""
    if (weights := (part := shape.body.part).mesh.colours) is None:
        return replace(shape, material=material)
    palette = np.array([material.colour, [rng.choice([0.02, 0.3, 0.7])] * 3, _paint(rng)])
    part = replace(part, mesh=replace(part.mesh, colours=weights @ palette))
    return replace(shape, body=replace(shape.body, part=part), material=replace(material, source_colours=True))


def _paint(rng: Random) -> Rgb:
    return colorsys.hsv_to_rgb(rng.random(), rng.beta(0.25, 0.5), 0.02 + 0.78 * rng.random() ** 1.5)


def _printed(rng: Random, part: Part) -> Material:
    """From one flat colour, where the print is huge, to a busy pattern."""
    turn_of_hue, saturation, value = rng.uniform(0.42, 0.58), rng.uniform(0.6, 1.3), rng.uniform(0.5, 1.1)
    tile_m = part.size_m * log_uniform(rng, 5, 80)
    adjustment = turn_of_hue, saturation, value
    return replace(PLAIN, colour=adjustment, tile_m=tile_m, offset=as_rgb(rng.random(3)), style="printed")
