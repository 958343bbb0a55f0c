"""Rigs of lamps: one at random, a photographer's key, fill and back, a factory's ceiling, or a ring on the camera."""

from collections.abc import Callable
from typing import cast

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.colour import as_rgb, black_body
from ...core.geometry.transforms import Array, random_directions
from ...core.plan import Lamp, LampKind
from ...core.seeds import Random, by_weight, log_uniform
from ...recipe.realism import LightSettings
from .materials import random_tint
from .vision_lights import led_colour

_Rig = Callable[[Random, LightSettings, bool], list[Lamp]]
_WHITE, _ORIGIN = (1, 1, 1), np.zeros(3)


def random_lamps(
    rng: Random, settings: LightSettings, reach_m: float, room_half_width_m: float | None
) -> tuple[Lamp, ...]:
    in_room = room_half_width_m is not None
    distance = room_half_width_m * rng.uniform(0.75, 0.95) if room_half_width_m else reach_m * rng.uniform(2, 4)
    rig, strength = by_weight(rng, settings.rigs), log_uniform(rng, *settings.strength)
    white = random_white(rng, settings)
    # A rig is drawn white, at a distance of 1 from the parts, and with strengths that only weigh its lamps.
    drawn = _RIGS[rig](rng, settings, in_room)
    lamps, total, scale = [], sum(lamp.strength for lamp in drawn), 1.0 if rig == "ring" else distance
    for lamp in drawn:
        colour = np.array(led_colour(settings.colour)) if settings.colour else white * random_tint(rng, settings.tint)
        lengths = scale * lamp.position_m, scale * lamp.aim_m, scale * lamp.width_m
        share = strength * lamp.strength / total
        lamps.append(Lamp(lamp.kind, as_rgb(colour / colour.mean()), share, *lengths, on_camera=rig == "ring"))
    return tuple(lamps)


def random_white(rng: Random, settings: LightSettings) -> Array:
    return black_body(1 / rng.uniform(1 / settings.temperature_k[1], 1 / settings.temperature_k[0]))


def _single(rng: Random, settings: LightSettings, in_room: bool) -> list[Lamp]:
    kind = cast(LampKind, settings.kinds[rng.integers(len(settings.kinds))])
    lowest_deg = 10 if not in_room else 55 if kind == "sun" else 30  # a lower sun does not clear the walls
    width = rng.uniform(0.3, 0.7) if kind == "plane" else log_uniform(rng, 0.01, 0.1)
    return [Lamp(kind, _WHITE, 1, random_directions(rng, (lowest_deg, 89), 1)[0], _ORIGIN, width)]


def _studio(rng: Random, *_: object) -> list[Lamp]:
    key_deg, side = rng.uniform(0, 360), rng.choice([-1, 1])
    key_fill_back = [
        (0, (35, 65), 0.35, 1.0),
        (rng.uniform(70, 110), (20, 40), 0.5, 0.35),
        (rng.uniform(160, 220), (40, 70), 0.2, 0.5),
    ]
    lamps = []
    for turn_deg, elevation_deg, width, weight in key_fill_back[: rng.integers(1, 4)]:
        angles = -rng.uniform(*elevation_deg), key_deg + side * turn_deg
        position = Rotation.from_euler("yz", angles, degrees=True).apply([1, 0, 0])
        width, weight = width * rng.uniform(0.6, 1.2), weight * rng.uniform(0.7, 1.3)
        lamps.append(Lamp("plane", _WHITE, weight, position, _ORIGIN, width))
    return lamps


def _ceiling(rng: Random, *_: object) -> list[Lamp]:
    """Parallel strips that shine straight down."""
    count, shift = int(rng.integers(2, 5)), rng.uniform(-0.15, 0.15, 2)
    spots = np.column_stack([np.zeros(count), np.linspace(-0.5, 0.5, count)]) + shift
    return [Lamp("strip", _WHITE, 1, np.array([x, y, 1]), np.array([x, y, 0]), 0.9) for x, y in spots]


def _ring(rng: Random, *_: object) -> list[Lamp]:
    return [Lamp("ring", _WHITE, 1, _ORIGIN, np.array([0, 0, 1]), rng.uniform(0.15, 0.45))]


_RIGS: dict[str, _Rig] = {"single": _single, "studio": _studio, "ceiling": _ceiling, "ring": _ring}
