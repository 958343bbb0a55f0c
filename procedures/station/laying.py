"""Parts laid side by side on the level surfaces of a region, each in a pose in which it rests."""

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.geometry.transforms import UNIT_BOX_CORNERS, Array, apply, inverse, pose
from ...core.parts import Part, Placed
from ...core.seeds import Random
from ...recipe.settings import PartSettings
from ...shapes.overlap import are_in_any, inner_points_m, near, surfaces_cross
from ..placement.bench import lying_rotation
from ..placement.dropping import upright_rotation
from .setup import Station

_HEADINGS = Rotation.from_euler("z", np.arange(180)[:, None], degrees=True).as_matrix()
# Lengths are in units of the part's size.
_CONTACT, _GAP, _DEEPEST = 0.003, 0.0005, 0.25


def room_m(station: Station) -> Array:
    """The region's lowest and highest x and y, in the belt's axes if there is one."""
    corners = station.centre_m + UNIT_BOX_CORNERS * np.ptp(station.box_m, axis=0) / 2
    corners = apply(inverse(station.world_from_belt), corners)[:, :2]
    return np.stack([corners.min(axis=0), corners.max(axis=0)])


def laid(rng: Random, station: Station, part: Part, settings: PartSettings, upright: bool) -> Placed | None:
    """One try at a random spot: None if the part does not fit there. It takes no heed of other parts."""
    rotation = upright_rotation(rng, part, settings) if upright else None
    if not (body := within_region(rng, station, part, lying_rotation(rng, part) if rotation is None else rotation)):
        return None
    points, size_m = apply(body.world_from_model, part.hull[0]), part.size_m
    lowest_m = points[:, 2].min()
    feet = points[points[:, 2] < lowest_m + _CONTACT * size_m, :2]
    heights_m = station.heights_m(feet)
    deepest_m = station.box_m[0, 2] - (_DEEPEST if heights_m.max() > station.floor_m else _CONTACT) * size_m
    if np.ptp(heights_m) > _CONTACT * size_m or heights_m.max() < deepest_m:
        return None
    body = body.moved(pose(translation=(0, 0, heights_m.max() + _GAP * size_m - lowest_m)))
    if any(surfaces_cross(body, other) for other in near(body, station.scenery)):
        return None
    return None if are_in_any(station.scenery, apply(body.world_from_model, inner_points_m(part)[:1]))[0] else body


def within_region(rng: Random, station: Station, part: Part, rotation: Array) -> Placed | None:
    """At a random x and y, and turned about z if only that makes it fit. Along a belt only its centre is held."""
    room, is_belt = room_m(station), station.belt_m_per_frame.any()
    points, held = part.hull[0] @ rotation.T, np.array([not is_belt, True])

    def fits(heading: Array) -> bool:
        return bool((np.ptp(points @ heading[:2].T, axis=0) * held <= np.ptp(room, axis=0)).all())

    if (heading := next(filter(fits, _HEADINGS), None)) is None:
        return None
    outline = points @ heading[:2].T * held
    low, high = room[0] - outline.min(axis=0), room[1] - outline.max(axis=0)
    return Placed(part, station.world_from_belt @ pose(heading @ rotation, (*low + rng.random(2) * (high - low), 0)))
