"""From a recipe and its scenery to a station: places, region, floor, camera and belt, stated or derived."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.errors import InputError, suggestion
from ...core.geometry.transforms import MM_PER_M, UNIT_BOX_CORNERS, Array, apply, inverse, pose
from ...core.parts import Library, Placed
from ...recipe.camera import CameraSettings
from ...recipe.settings import Recipe
from ...recipe.station import StationSettings
from ..placement.containers import open_box
from .contents import footprint_m2, piled_m3, typical_contents
from .setup import Station, box_around, grid_in

_MARGIN = 1.12  # of the image around the parts' box
_LYING_ROOM = 4  # the area that parts lie loosely in, over their footprints
_FRAMES_THROUGH_REGION = 8
_LONGEST_RUN = 4  # beyond the region's middle, in its lengths: a camera may see a belt up to the horizon
_STEPS = 800


def prepare_station(recipe: Recipe, library: Library, scenery: Sequence[Placed]) -> Station:
    settings, places = recipe.station, _places(recipe.station, library)
    box = _box_of_places(settings, places) if places else _region(recipe, library, scenery)
    if settings.feed == "pile" and not scenery:
        scenery = [_tote_around(box)]
    lowest = box_around([*scenery, *places])[0, 2] if scenery or places else box[0, 2]
    if settings.feed == "placed" and not scenery:
        lowest = min(lowest, 0)
    # Nothing that is drawn may lie in the floor's plane.
    floor_m = float(lowest - 1e-4 * np.linalg.norm(np.ptp(box, axis=0)) * bool(scenery or places))
    camera = recipe.for_procedure("station").camera
    station = Station(tuple(scenery), places, box, floor_m, camera, belt_m_per_frame(settings, box))
    if settings.feed == "pile" and settings.scenery and not settings.region_mm:
        box[:, :2] = _hollow(station)
    if not places:
        box[0, 2] = _bottom_m(station, is_stated=bool(settings.region_mm))
    if not camera.mount_m:
        station = replace(station, camera=_mounted_above(camera, box, bool(station.belt_m_per_frame.any())))
    return replace(station, run_m=_run_m(station, library)) if settings.feed == "belt" else station


def belt_m_per_frame(settings: StationSettings, box_m: Array) -> Array:
    if settings.feed != "belt":
        return np.zeros(3)
    if not (stated := settings.belt_mm_per_frame):
        return np.array([np.ptp(box_m[:, 0]) / _FRAMES_THROUGH_REGION, 0, 0])
    if stated[2] or not any(stated):
        raise InputError("station.belt_mm_per_frame: a belt is level and moves. Give x or y, like [20, 0, 0].")
    return np.divide(stated, MM_PER_M)


def _stated_pose(position_mm: Sequence[float], rotation_deg: Sequence[float]) -> Array:
    return pose(Rotation.from_euler("xyz", rotation_deg, degrees=True).as_matrix(), np.divide(position_mm, MM_PER_M))


def _places(settings: StationSettings, library: Library) -> tuple[Placed, ...]:
    if settings.feed == "assembly":
        if not any(body.part.is_target for body in library.assembly):
            raise InputError("station.feed: 'assembly' needs the parts' places, but this source has only loose parts.")
        seat = _stated_pose(settings.assembly_position_mm, settings.assembly_rotation_deg)
        return tuple(body.moved(seat) for body in library.assembly)
    if settings.feed != "placed":
        return ()
    if not settings.places:
        raise InputError("station.feed: 'placed' needs station.places, like [{class: nut, position_mm: [0, 0, 12]}].")
    parts = {part.name: part for part in library.passive}
    parts |= {name: library.shapes_of(number)[0] for number, name in library.class_names.items()}
    places: dict[str, Placed] = {}
    for number, entry in enumerate(settings.places, 1):
        if not (part := parts.get(entry["class"])):
            hint = suggestion(entry["class"], parts)
            raise InputError(f"station.places.{number}: there is no class '{entry['class']}'. {hint}")
        if (path := entry.get("name") or f"place_{number}") in places:
            raise InputError(f"station.places.{number}: another place has the name '{path}' too.")
        world_from_part = _stated_pose(entry["position_mm"], entry["rotation_deg"])
        places[path] = Placed(part, world_from_part @ inverse(part.model_from_part), path)
    return tuple(places.values())


def _box_of_places(settings: StationSettings, places: Sequence[Placed]) -> Array:
    return box_around(places) + np.outer([-1, 1], [1, 1, 0]) * settings.tolerance_mm / MM_PER_M


def _region(recipe: Recipe, library: Library, scenery: Sequence[Placed]) -> Array:
    if recipe.station.region_mm:
        return np.divide(recipe.station.region_mm, MM_PER_M)
    largest_m, camera = max(part.size_m for part in library.targets), recipe.camera
    if scenery:
        return box_around(scenery) + np.outer([0, 1], [0, 0, largest_m * (recipe.station.feed != "pile")])
    contents, is_pile = typical_contents(recipe, library, 1), recipe.station.feed == "pile"
    shape = np.array([camera.pinhole.width / camera.pinhole.fx, camera.pinhole.height / camera.pinhole.fy])
    area_m2 = footprint_m2(contents) * (0.5 if is_pile else _LYING_ROOM)
    sides = shape * max(np.sqrt(area_m2 / shape.prod()), 1.4 * largest_m / shape.min())
    if camera.working_distance_m:  # then the image's field is known, and the parts are to be in it
        sides = np.maximum(shape * camera.working_distance_m / _MARGIN, 1.05 * largest_m)
    height_m = max(piled_m3(contents) / sides.prod(), 0.3 * sides.min()) if is_pile else largest_m / 2
    return np.array([[*-sides / 2, 0], [*sides / 2, height_m]]) + np.multiply(camera.look_at_m, bool(camera.mount_m))


def _bottom_m(station: Station, is_stated: bool) -> float:
    """A stated region may hover over its surface. The box of a round table is not to take in the floor beside it."""
    heights = station.heights_m(grid_in(station.box_m))
    on_scenery = heights[heights > station.floor_m]
    if not is_stated and len(on_scenery) > len(heights) / 2:
        return float(on_scenery.min())
    return min(float(station.box_m[0, 2]), float(np.median(heights)))


def _hollow(station: Station) -> Array:
    """The lowest and the highest x and y of what lies within the scenery's rim, or of all of it."""
    (low, high), spots = station.box_m, grid_in(station.box_m, 100)
    heights = station.heights_m(spots)
    if not len(spots := spots[(heights > low[2] - 1e-5 * station.reach_m) & (heights < (low[2] + high[2]) / 2)]):
        return station.box_m[:, :2]
    return np.stack([spots.min(axis=0), spots.max(axis=0)])


def _tote_around(box_m: Array) -> Placed:
    half_x, half_y = np.ptp(box_m[:, :2], axis=0) / 2
    wall_m, height_m = 0.03 * min(half_x, half_y), max(np.ptp(box_m[:, 2]), 0.2 * min(half_x, half_y))
    tote = open_box("tote", np.array([half_x, half_y, height_m + wall_m]), wall_m, 0.06 * height_m, 3 * wall_m)
    return tote.moved(pose(translation=(*box_m[:, :2].mean(axis=0), box_m[0, 2] - wall_m)))


def _mounted_above(camera: CameraSettings, box_m: Array, is_belt: bool) -> CameraSettings:
    """Looking straight down, from the working distance or else from where the box fills the image."""
    middle, (length, width, height), pinhole = box_m.mean(axis=0), np.ptp(box_m, axis=0), camera.pinhole
    filling_m = max(length * pinhole.fx / pinhole.width, width * pinhole.fy / pinhole.height)
    distance_m = camera.working_distance_m or filling_m * (1 if is_belt else _MARGIN) + height
    x, y, z = float(middle[0]), float(middle[1]), float(box_m[0, 2])
    return replace(camera, mount_m=(x, y, z + float(distance_m)), look_at_m=(x, y, z))


def _run_m(station: Station, library: Library) -> tuple[float, float]:
    """Through the region and on until a part has left the image, unless the belt ends sooner."""
    belt_from_world = inverse(station.world_from_belt)
    corners = apply(belt_from_world, station.centre_m + UNIT_BOX_CORNERS * np.ptp(station.box_m, axis=0) / 2)
    (start, left, _), (end, right, _) = corners.min(axis=0), corners.max(axis=0)
    size_m = max(part.size_m for part in library.targets)
    along = (start + end) / 2 + np.linspace(-1, 1, _STEPS + 1) * _LONGEST_RUN * (end - start)
    lanes = np.stack(np.meshgrid(along, np.linspace(left, right, 11)[1:-1], [0.0], indexing="ij"), axis=-1)
    points = apply(station.world_from_belt, lanes.reshape(-1, 3))
    points[:, 2] = station.heights_m(points[:, :2])
    heights = points[:, 2].reshape(len(along), -1)
    level = np.median(heights[(along >= start) & (along <= end)], axis=0)
    ends = along[np.mean(np.abs(heights - level) > 0.02 * size_m, axis=1) > 0.5]
    points[:, 2] = np.tile(level, len(along))
    seen = [start, end, *along[station.in_view(points).reshape(len(along), -1).any(axis=1)]]
    first = max([min(seen) - size_m, *(min(place + size_m / 2, start) for place in ends if place < start)])
    last = min([max(seen) + size_m, *(max(place - size_m / 2, end) for place in ends if place > end)])
    return float(first), float(last)
