"""What clutter and occluders wear: a print, any colour, or a target's, so that colour alone tells nothing."""

import colorsys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.colour import Rgb, as_rgb
from ...core.parts import Part, Placed
from ...core.plan import Material
from ...core.seeds import Random, log_uniform
from ..appearance.materials import PLAIN

_PRINTED_SHARE, _LIKE_A_TARGET_SHARE = 0.2, 0.4
_SAMPLED_COLOURS = 2000


def target_looks(bodies: Sequence[Placed], materials: Sequence[Material]) -> list[Material]:
    return [material_like(own, body.part) for body, own in zip(bodies, materials, strict=True) if body.part.is_target]


def material_like(material: Material, part: Part) -> Material:
    """For another mesh, which lacks this part's own colours."""
    if material.own_colours and (colours := part.mesh.colours) is not None:
        material = replace(material, colour=as_rgb(np.median(colours[:: 1 + len(colours) // _SAMPLED_COLOURS], axis=0)))
    return replace(material, own_colours=False)


def dressed(rng: Random, distractor: Part, looks: Sequence[Material]) -> tuple[Part, Material]:
    """Takes one number from `rng`, whatever the looks."""
    rng = np.random.default_rng(rng.integers(2**63))
    if (chance := rng.random()) < _PRINTED_SHARE:
        return distractor, _printed(rng, distractor)
    if chance < _PRINTED_SHARE + _LIKE_A_TARGET_SHARE:
        look = looks[int(rng.integers(len(looks)))]
        colour = as_rgb(np.clip(look.colour * rng.uniform(0.8, 1.2, 3) * log_uniform(rng, 0.6, 1.6), 0, 0.9))
        metalness = look.metalness
    else:
        colour, metalness = _paint(rng), float(rng.random() < 0.15)
    return trimmed(
        rng, distractor, replace(PLAIN, colour=colour, roughness=rng.uniform(0.15, 0.6), metalness=metalness)
    )


def trimmed(rng: Random, distractor: Part, material: Material) -> tuple[Part, Material]:
    """A gadget's body takes the finish's colour, and some of its fittings a grey or another colour."""
    if distractor.mesh.colours is None:
        return distractor, material
    palette = np.array([material.colour, [rng.choice([0.02, 0.3, 0.7])] * 3, _paint(rng)])
    mesh = replace(distractor.mesh, colours=distractor.mesh.colours @ palette)
    return replace(distractor, mesh=mesh), replace(material, own_colours=True)


def _paint(rng: Random) -> Rgb:
    return colorsys.hsv_to_rgb(rng.random(), rng.beta(0.3, 0.35), 0.02 + 0.78 * rng.random() ** 1.5)


def _printed(rng: Random, part: Part) -> Material:
    """From one flat colour, where the print is huge, to a busy pattern."""
    turn_of_hue, saturation, value = rng.uniform(0.42, 0.58), rng.uniform(0.6, 1.3), rng.uniform(0.5, 1.1)
    tile_m = part.size_m * log_uniform(rng, 5, 80)
    return replace(
        PLAIN, colour=(turn_of_hue, saturation, value), tile_m=tile_m, offset=as_rgb(rng.random(3)), printed=True
    )
