"""What is wrong with a station, found before anything is rendered."""

from collections.abc import Sequence

import numpy as np

from ...core.classes import first_few
from ...core.errors import InputError
from ...core.geometry.rays import distances
from ...core.geometry.transforms import MM_PER_M, Array, apply, inverse, looking_along
from ...core.parts import Library, Placed
from ...core.source import size_text
from ...labels.bodies import Bodies
from ...labels.trace import trace
from ...recipe.settings import Recipe
from ...shapes.overlap import are_in_any, inner_points_m, near
from ...shapes.stable_poses import resting_up
from .contents import footprint_m2, piled_m3, typical_contents
from .laying import laid, room_m, within_region
from .setup import Station, box_around, grid_in
from .surroundings import station_floor

_BURIED_FRACTION = 1 / 3  # a thread or a press fit is drawn with some overlap
_PROBE_SIDE_PX = 640
_SPOTS_TRIED = 500
_MOST_ON_A_BELT = 5000
_AIM = "Check camera.mount_m and camera.look_at_m: they are in metres, in the station's frame."


def check_station(recipe: Recipe, library: Library, station: Station) -> list[str]:
    """Raises an error, or returns notes."""
    eye_m = inverse(station.camera_from_world)[:3, 3]
    if are_in_any([*station.scenery, *station.places], eye_m[None])[0]:
        raise InputError(f"camera.mount_m: the camera is inside the scenery or a part. {_AIM}")
    if eye_m[2] <= station.floor_m:
        raise InputError(f"camera.mount_m: the camera is beneath the floor, at z = {station.floor_m:.4g} m. {_AIM}")
    if station.places:
        if recipe.station.feed == "placed":
            _check_apart(station.places)
        _check_clear_of_scenery(recipe, station)
        return _notes_on_places(recipe, library, station)
    _check_room(recipe, library, station)
    notes = _notes_on_region(recipe, station)
    if recipe.station.feed == "belt":
        _check_belt(recipe, library, station)
    return notes


def _mm(point_m: Array) -> str:
    return f"{(np.round(point_m * MM_PER_M, 1) + 0.0).tolist()} mm"


def _described(place: Placed) -> str:
    return f"'{place.part.name}' at {place.path}"


def _is_buried(place: Placed, among: Sequence[Placed]) -> bool:
    return bool(are_in_any(among, apply(place.world_from_model, inner_points_m(place.part))).mean() > _BURIED_FRACTION)


def _check_apart(places: Sequence[Placed]) -> None:
    for place in places:
        for other in near(place, places):
            if _is_buried(place, [other]):
                raise InputError(f"station.places: {_described(place)} lies inside {_described(other)}. Move one.")


def _check_clear_of_scenery(recipe: Recipe, station: Station) -> None:
    for place in station.places:
        if _is_buried(place, around := near(place, station.scenery)):
            key = "places" if recipe.station.feed == "placed" else "assembly_position_mm"
            raise InputError(
                f"station.{key}: {_described(place)} lies inside the scenery. Its lowest point is at "
                f"z = {box_around([place])[0, 2] * MM_PER_M:.4g} mm, and the scenery there reaches up to "
                f"{box_around(around)[1, 2] * MM_PER_M:.4g} mm. A position is that of the part's own origin."
            )


def _seen(recipe: Recipe, station: Station, bodies: Sequence[Placed]) -> set[int]:
    """Positions in `bodies` of the targets that show. A large image is looked at in every few of its pixels."""
    scene, lens = Bodies([*bodies, *station.scenery], [station_floor(station)]), station.camera.lens
    if (step := max(lens.width, lens.height) / _PROBE_SIDE_PX) > 2 and not lens.distorts:
        lens = lens.resized(round(lens.width / step), round(lens.height / step))
    labels = trace(scene, lens, station.camera_from_world, recipe.slivers)
    return {target.instance_id - 1 for target in labels.visible_targets}


def _notes_on_places(recipe: Recipe, library: Library, station: Station) -> list[str]:
    seen = _seen(recipe, station, station.places)
    targets = {index: place for index, place in enumerate(station.places) if place.part.is_target}
    if not targets:
        raise InputError("station.places: none holds a part of one of the classes.")
    if not seen & targets.keys():
        is_hidden = station.in_view(np.array([place.centre_m for place in targets.values()])).any()
        cause = "they are hidden, or smaller than a pixel" if is_hidden else f"they lie around {_mm(station.centre_m)}"
        raise InputError(f"camera.mount_m: the camera sees no place with a target: {cause}. {_AIM}")
    notes = []
    if unseen := [place.path for index, place in targets.items() if index not in seen]:
        notes.append(f"The station's camera does not see {first_few(unseen)}.")
    placed = {place.part.category_id for place in targets.values()}
    if absent := [f"'{name}'" for number, name in library.class_names.items() if number not in placed]:
        notes.append(f"The station has no place for {first_few(absent)}.")
    return notes


def _check_room(recipe: Recipe, library: Library, station: Station) -> None:
    sides_m, feed, rng = np.ptp(station.box_m, axis=0), recipe.station.feed, np.random.default_rng(0)
    region = f"station.region_mm: the region ({size_text(sides_m)})"
    for part in library.targets:
        rotations = (looking_along(resting_up(rng, part)).T for _ in range(12))
        if not (sides_m[:2].all() and any(within_region(rng, station, part, rotation) for rotation in rotations)):
            size = size_text(2 * np.sort(part.tight_box[1])[::-1])
            raise InputError(f"{region} is smaller than '{part.name}' ({size}). Its corners are in mm.")
    fewest = typical_contents(recipe, library, 0)
    count = round(sum(count for _, count in fewest))
    if feed == "pile":
        largest_m = max(part.size_m for part in library.targets)
        is_overfull = piled_m3(fewest) / 4 > sides_m[:2].prod() * max(sides_m[2], largest_m / 2)
    else:
        is_overfull = footprint_m2(fewest) > sides_m[:2].prod()
    if is_overfull and count > 1:
        keys = "parts.instances_per_class" + " or parts.in_bin" * (feed == "pile")
        raise InputError(f"{region} has no room for {count} parts. Enlarge it, or lower {keys}.")


def _check_belt(recipe: Recipe, library: Library, station: Station) -> None:
    rng, smallest = np.random.default_rng(0), min(library.targets, key=lambda part: part.size_m)
    if not any(laid(rng, station, smallest, recipe.parts, upright=False) for _ in range(_SPOTS_TRIED)):
        raise InputError(f"station.region_mm: the region holds no level surface that '{smallest.name}' could lie on.")
    run_m = station.run_m[1] - station.run_m[0]
    passing_m = run_m + min(float(np.linalg.norm(station.belt_m_per_frame)), run_m) * recipe.views_per_scene
    most = sum(count for _, count in typical_contents(recipe, library, 1))
    if (total := most * passing_m / np.ptp(room_m(station)[:, 0])) > _MOST_ON_A_BELT:
        raise InputError(
            f"views_per_scene: up to {total:,.0f} parts would pass in one scene, and the limit is "
            f"{_MOST_ON_A_BELT:,}. Lower it, or parts.instances_per_class."
        )


def _notes_on_region(recipe: Recipe, station: Station) -> list[str]:
    spots_m = grid_in(station.box_m)
    points_m = np.column_stack([spots_m, station.heights_m(spots_m) + 1e-3 * station.reach_m])
    if (buried := are_in_any(station.scenery, points_m)).all() or station.box_m[1, 2] < station.floor_m:
        raise InputError(
            "station.region_mm: the region lies inside or beneath the scenery, which reaches from "
            f"{' to '.join(map(_mm, box_around(station.scenery)))}."
        )
    in_view = station.in_view(points_m[~buried])
    middle_m = np.array([[*station.centre_m[:2], np.median(points_m[:, 2])]])
    if not (in_view.any() or station.in_view(middle_m)[0]):
        raise InputError(f"camera.mount_m: the camera sees none of the region, around {_mm(station.centre_m)}. {_AIM}")
    if station.solid and in_view.any():
        eye_m, points_m = inverse(station.camera_from_world)[:3, 3], points_m[~buried][in_view]
        if (distances(station.solid, points_m, eye_m - points_m) < 1).all():
            raise InputError(f"camera.mount_m: the scenery hides all of the region from the camera. {_AIM}")
    if in_view.mean() < 0.5 and recipe.station.feed != "belt":
        return [f"The station's camera sees only {in_view.mean():.0%} of the region, so some images may be empty."]
    return []
