"""What clutter and occluders wear: a print, any colour, or a target's, so that colour alone tells nothing."""

import colorsys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.colour import Rgb, as_rgb
from ...core.parts import Part, Placed
from ...core.plan import Finish
from ...core.seeds import Random, log_uniform
from ..appearance.materials import PLAIN

_PRINTED_SHARE, _LIKE_A_TARGET_SHARE = 0.2, 0.4
_SAMPLED_COLOURS = 2000


def target_looks(bodies: Sequence[Placed], finishes: Sequence[Finish]) -> list[Finish]:
    return [finish_like(own, body.part) for body, own in zip(bodies, finishes, strict=True) if body.part.is_target]


def finish_like(finish: Finish, part: Part) -> Finish:
    """For another mesh, which lacks this part's own colours."""
    if finish.own_colours and (colours := part.mesh.colours) is not None:
        finish = replace(finish, colour=as_rgb(np.median(colours[:: 1 + len(colours) // _SAMPLED_COLOURS], axis=0)))
    return replace(finish, own_colours=False)


def dressed(rng: Random, oddment: Part, looks: Sequence[Finish]) -> tuple[Part, Finish]:
    """Takes one number from `rng`, whatever the looks."""
    rng = np.random.default_rng(rng.integers(2**63))
    if (chance := rng.random()) < _PRINTED_SHARE:
        return oddment, _printed(rng, oddment)
    if chance < _PRINTED_SHARE + _LIKE_A_TARGET_SHARE:
        look = looks[int(rng.integers(len(looks)))]
        colour = as_rgb(np.clip(look.colour * rng.uniform(0.8, 1.2, 3) * log_uniform(rng, 0.6, 1.6), 0, 0.9))
        metalness = look.metalness
    else:
        colour, metalness = _paint(rng), float(rng.random() < 0.15)
    return trimmed(rng, oddment, replace(PLAIN, colour=colour, roughness=rng.uniform(0.15, 0.6), metalness=metalness))


def trimmed(rng: Random, oddment: Part, finish: Finish) -> tuple[Part, Finish]:
    """A gadget's body takes the finish's colour, and some of its fittings a grey or another colour."""
    if oddment.mesh.colours is None:
        return oddment, finish
    palette = np.array([finish.colour, [rng.choice([0.02, 0.3, 0.7])] * 3, _paint(rng)])
    mesh = replace(oddment.mesh, colours=oddment.mesh.colours @ palette)
    return replace(oddment, mesh=mesh), replace(finish, own_colours=True)


def _paint(rng: Random) -> Rgb:
    return colorsys.hsv_to_rgb(rng.random(), rng.beta(0.3, 0.35), 0.02 + 0.78 * rng.random() ** 1.5)


def _printed(rng: Random, part: Part) -> Finish:
    """From one flat colour, where the print is huge, to a busy pattern."""
    turn_of_hue, saturation, value = rng.uniform(0.42, 0.58), rng.uniform(0.6, 1.3), rng.uniform(0.5, 1.1)
    tile_m = part.size_m * log_uniform(rng, 5, 80)
    return replace(
        PLAIN, colour=(turn_of_hue, saturation, value), tile_m=tile_m, offset=as_rgb(rng.random(3)), printed=True
    )
