"""How parts arrive at a station: at their places, as assembled, lying loose, in a pile, or on a belt."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.errors import InputError
from ...core.geometry.transforms import MM_PER_M, Array, inverse, pose
from ...core.parts import Part, Placed
from ...core.plan import Instance, Travel
from ...core.seeds import Random, count_between, leaning_low
from ...recipe.station import StationSettings
from ..context import Context, Layout
from ..placement.floating import Space
from .contents import pile_count
from .laying import laid, room_m
from .piling import piled
from .setup import Station

_TRIES, _TRIES_UPRIGHT = 120, 30


def feed_station(context: Context) -> Layout:
    """The parts come first, and then the scenery."""
    station, settings = context.station, context.recipe.station
    assert station
    instances = list(_FEEDS[settings.feed](context, station))
    if not any(instance.body.part.is_target for instance in instances):
        raise InputError("station.region_mm: no part came to rest in it. It may be too small or too steep.")
    instances += [Instance(body, scenery=True) for body in station.scenery]
    if settings.scenery_tolerance_mm:
        shift = pose(translation=_shift_m(context.stream("scenery"), settings.scenery_tolerance_mm))
        instances = [
            replace(i, body=i.body.moved(shift), nominal=i.nominal and i.nominal.moved(shift)) for i in instances
        ]
    return replace(Layout.around([instance.body for instance in instances]), instances=tuple(instances))


def _shift_m(rng: Random, tolerance_mm: float) -> Array:
    return np.array([*rng.uniform(-1, 1, 2), 0]) * tolerance_mm / MM_PER_M


def _within_tolerance(rng: Random, settings: StationSettings, pivot_m: Array) -> Array:
    turn = Rotation.from_euler("z", settings.tolerance_deg * rng.uniform(-1, 1), degrees=True).as_matrix()
    return pose(turn, pivot_m + _shift_m(rng, settings.tolerance_mm)) @ pose(translation=-pivot_m)


def _placed(context: Context, station: Station) -> Iterator[Instance]:
    """Each turns about the origin of its own frame, so that this stays within the tolerance of its place."""
    rng = context.stream("tolerances")
    for place in station.places:
        origin_m = (place.world_from_model @ place.part.model_from_part)[:3, 3]
        yield Instance(place.moved(_within_tolerance(rng, context.recipe.station, origin_m)), nominal=place)


def _assembly(context: Context, station: Station) -> Iterator[Instance]:
    """It moves as one, about its middle. Parts that are left out are hidden, so that their places remain."""
    off = _within_tolerance(context.stream("tolerances"), context.recipe.station, station.centre_m)
    rng, settings = context.stream("left out"), context.recipe.parts
    passive_fraction, target_fraction = rng.uniform(*settings.passive_left_out), rng.uniform(*settings.targets_left_out)
    is_target = np.array([place.part.is_target for place in station.places])
    stays = rng.random(len(is_target)) >= np.where(is_target, target_fraction, passive_fraction)
    stays[rng.choice(np.flatnonzero(is_target))] = True
    for place, is_there in zip(station.places, stays, strict=True):
        yield Instance(place.moved(off), "shown" if is_there else "hidden", nominal=place.moved(off))


def _drawn_parts(context: Context, turn: int = 0) -> list[Part]:
    """What the region holds at one time, largest first. At least one is a target."""
    rng, settings, library = context.stream("contents", turn), context.recipe.parts, context.inputs.library
    classes = context.class_order()[: settings.classes_per_scene]
    if total := pile_count(context.recipe):
        numbers = np.resize(classes, count_between(rng, total)).tolist()
    else:
        numbers = [number for number in classes for _ in range(count_between(rng, settings.instances_per_class))]
    parts = [shapes[rng.integers(len(shapes))] for shapes in map(library.shapes_of, numbers or classes[:1])]
    largest_m = max(part.size_m for part in library.targets)
    if passive := [part for part in library.passive if part.size_m < 1.5 * largest_m]:
        parts += [passive[index] for index in rng.integers(len(passive), size=count_between(rng, settings.distractors))]
    return sorted(parts, key=lambda part: -part.size_m)


def _side_by_side(context: Context, station: Station, space: Space, turn: int = 0, back_m: float = 0) -> list[Placed]:
    """One filling of the region, moved back along the belt. A part that finds no room is left out."""
    rng, bodies = context.stream("laying", turn), []
    back = pose(translation=-back_m * station.world_from_belt[:3, 0])
    gap = leaning_low(rng, context.recipe.bench.gap) / 4
    without_room = set[Part]()
    for part in _drawn_parts(context, turn):
        # Whether it is to stand is drawn once, or the pose that fits more easily would crowd out the other.
        stands = rng.random() < context.recipe.parts.upright
        standing = replace(context.recipe.parts, upright=1.0)
        for attempt in range(0 if part in without_room else _TRIES):
            body = laid(rng, station, part, standing, stands and attempt < _TRIES_UPRIGHT)
            if body and space.is_free(body := body.moved(back), False, gap * part.size_m * (1 - attempt / _TRIES)):
                space.add(body)
                bodies.append(body)
                break
        else:
            without_room.add(part)
    return bodies


def _loose(context: Context, station: Station) -> Iterator[Instance]:
    """Where nothing is level, as on a grating or in a dish, the parts are let fall instead."""
    bodies = _side_by_side(context, station, Space())
    if not any(body.part.is_target for body in bodies):
        bodies = piled(context, station, _drawn_parts(context))
    return map(Instance, bodies)


def _pile(context: Context, station: Station) -> Iterator[Instance]:
    return map(Instance, piled(context, station, _drawn_parts(context)))


def _belt(context: Context, station: Station) -> Iterator[Instance]:
    """The belt is filled a region's length at a time: all that passes the camera during the scene's frames."""
    velocity_m, (first_m, last_m) = station.belt_m_per_frame, station.run_m
    speed_m, (start_m, end_m) = float(np.linalg.norm(velocity_m)), room_m(station)[:, 0]
    frames = context.recipe.views_per_scene // (1 + len(context.recipe.camera.rig))
    length_m, belt_from_world, space = end_m - start_m, inverse(station.world_from_belt), Space()
    backs = {
        back
        for passed_m in speed_m * np.arange(frames)
        for back in range(
            math.floor((start_m - last_m + passed_m) / length_m), math.ceil((end_m - first_m + passed_m) / length_m)
        )
    }
    for turn, back in enumerate(sorted(backs, key=lambda back: (abs(back), back))):
        for body in _side_by_side(context, station, space, turn, back * length_m):
            along_m = belt_from_world[0, :3] @ body.centre_m
            enters, leaves = math.ceil((first_m - along_m) / speed_m), math.floor((last_m - along_m) / speed_m)
            if there := range(max(enters, 0), min(leaves + 1, frames)):
                yield Instance(body, travel=Travel(velocity_m, there))


_FEEDS: dict[str, Callable[[Context, Station], Iterator[Instance]]] = {
    "placed": _placed,
    "assembly": _assembly,
    "loose": _loose,
    "pile": _pile,
    "belt": _belt,
}
