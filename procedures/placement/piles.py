"""Parts dropped into a bin, or into a region of the user's scene."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.colour import as_rgb
from ...core.errors import InputError
from ...core.geometry.transforms import Array, pose, random_rotation
from ...core.parts import Part, Placed
from ...core.plan import PLAIN, Ground
from ...core.seeds import Random, count_between, log_uniform
from ..context import Context, Layout
from .clusters import SIZE_RATIO_IN_CLUSTER, drawn_parts
from .containers import open_box
from .dropping import released, upright_rotation

_TRIES, _TRIES_UPRIGHT = 8, 12
_LOOSENESS = 1.7  # the room that parts take in a heap, over that of their boxes
_BIN_COLOURS = ((0.02, 0.09, 0.4), (0.2, 0.21, 0.22), (0.03, 0.03, 0.03), (0.45, 0.03, 0.02), (0.5, 0.35, 0.17))


def fill_bin(context: Context) -> Layout:
    """Holds the class whose turn it is, and the scene's other parts of about its size, each several times."""
    rng, drawn = context.stream("bin"), drawn_parts(context)
    leader = next(part for number in context.class_order() for part in drawn if part.category_id == number)
    kinds = [part for part in drawn if abs(np.log(part.size_m / leader.size_m)) < np.log(SIZE_RATIO_IN_CLUSTER) / 2]
    weights = np.array([3.0 if part.is_target else 1.0 for part in kinds])
    count = count_between(rng, context.recipe.parts.in_bin)
    parts = [*(kinds[index] for index in rng.choice(len(kinds), count - 1, p=weights / weights.sum())), leader]
    footprints = sum(4 * np.prod(np.sort(part.tight_box[1])[1:]) for part in parts)
    largest_m = max(part.size_m for part in parts)
    half_width = max(np.sqrt(footprints / rng.uniform(1.2, 2.0) / 1.4) / 2, 0.7 * largest_m)
    reach = half_width * np.array([rng.uniform(1.1, 1.6), 1, rng.uniform(0.6, 0.9)])
    boxes_m3 = sum(np.prod(2 * part.tight_box[1] + 0.05 * part.size_m) for part in parts)
    reach[2] = max(reach[2], _LOOSENESS * boxes_m3 / (4 * reach[:2].prod()))
    container = _container(rng, reach)
    ground = Ground(container, 1.1 * reach, np.eye(2))
    layout = _pile(context, rng, parts, ground, reach[:2], "the bin", tumbling=True)
    colour = as_rgb(np.multiply(_BIN_COLOURS[rng.integers(len(_BIN_COLOURS))], log_uniform(rng, 0.7, 1.4)))
    fixed = {len(layout.bodies): replace(PLAIN, colour=colour, roughness=rng.uniform(0.35, 0.7))}
    return replace(layout, bodies=(*layout.bodies, container), fixed_materials=fixed)


def fill_environment(context: Context) -> Layout:
    rng, ground = context.stream("site"), context.environment.ground
    parts = [part for part in drawn_parts(context) if part.is_target or part.size_m < 2 * ground.reach_m[:2].max()]
    # In a large region the parts keep together, somewhere, so that a view shows more than one.
    together = 0.7 * np.sqrt(sum(part.size_m**2 for part in parts)) * log_uniform(rng, *context.recipe.parts.spread)
    spread = np.minimum(ground.reach_m[:2], together)
    middle = rng.uniform(-1, 1, 2) * (ground.reach_m[:2] - spread) * (not context.recipe.camera.mount_m)
    return _pile(context, rng, parts, ground, spread, f"the region '{context.environment.file.region}'", middle)


def _pile(
    context: Context,
    rng: Random,
    parts: Sequence[Part],
    ground: Ground,
    spread_m: Array,
    place: str,
    middle_m: Array | float = 0.0,
    tumbling: bool = False,
) -> Layout:
    """A part that finds no rest is left out."""
    bodies: list[Placed] = []
    stands = context.stream("standing")
    for part in parts:
        upright = None if tumbling else upright_rotation(stands, part, context.recipe.parts)
        for attempt in range(0 if upright is None else -_TRIES_UPRIGHT, _TRIES):
            spot = middle_m + rng.uniform(-1, 1, 2) * np.maximum(spread_m - 0.45 * part.size_m, 0)
            if attempt >= _TRIES // 2:
                spot = rng.uniform(-0.8, 0.8, 2) * ground.reach_m[:2]
            start = Placed(part, pose(random_rotation(rng), (*ground.axes @ spot, 0)))
            if landed := released(context, start, upright if attempt < 0 else None, bodies, ground):
                bodies.append(landed)
                break
    if not any(body.part.is_target for body in bodies):
        raise InputError(f"No target came to rest in {place}. It may be too small or too steep for these parts.")
    return replace(Layout.around(bodies), resting=True, ground=ground)


def _container(rng: Random, reach_m: Array) -> Placed:
    wall_m, slope_m = 0.03 * reach_m[1], rng.uniform(0.02, 0.15) * reach_m[2]
    return open_box("bin", reach_m, wall_m, slope_m, rng.uniform(2, 5) * wall_m)
