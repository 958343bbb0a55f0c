"""A station's camera positions, floor and hall, which are the same in every scene."""

from dataclasses import replace

import numpy as np

from ...core.geometry.mesh import Mesh
from ...core.geometry.transforms import apply, inverse
from ...core.plan import Panorama, Room, Surface
from ...recipe.realism import BenchSettings
from ..appearance.benches import Look, random_bench, stated_bench
from ..camera.framing import mounted, rig_poses
from ..camera.viewpoints import Viewpoint
from ..context import Context
from .setup import Station, box_around

_FLOOR_REACH = 8  # in distances of the camera
_PLAIN, _BELT = {"family": "paper", "colour": "#77787a"}, {"family": "belt", "colour": "#2f4a40"}


def station_viewpoints(context: Context, station: Station) -> list[Viewpoint]:
    """The camera does not move during a belt's frames."""
    camera, is_sequence = station.camera, context.recipe.is_sequence(context.procedure.name)
    focus_m = max(float(apply(station.camera_from_world, station.centre_m)[2]), 0.1 * station.reach_m)
    return [
        Viewpoint(0, focus_m, rig_poses(camera, mounted(context.stream("view", 0 if is_sequence else time), camera)))
        for time in range(context.recipe.views_per_scene // (1 + len(camera.rig)))
    ]


def station_floor(station: Station) -> Mesh:
    eye_m = inverse(station.camera_from_world)[:3, 3]
    reach_m = _FLOOR_REACH * max(float(np.linalg.norm(eye_m - station.centre_m)), station.reach_m)
    if station.scenery:
        reach_m = max(reach_m, 1.5 * np.abs(box_around(station.scenery) - station.centre_m).max())
    square = reach_m * np.array([[-1.0, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
    corners = square + np.array([*station.centre_m[:2], station.floor_m])
    return Mesh(corners, np.array([[0, 1, 2], [0, 2, 3]]), np.tile([0, 0, 1.0], (4, 1)))


def station_room(context: Context, variant: int) -> Room:
    """A plain floor, or a belt with streaks along its travel, unless the recipe names surfaces or textures."""
    station, rng, assets = context.station, context.steady_stream("station room", variant), context.inputs.assets
    assert station
    floor, is_belt = station_floor(station), station.belt_m_per_frame.any() and not station.scenery
    if assets.textures:
        look = Look(assets.textures[0], 1.0, 0.0)
    elif context.recipe.bench.surfaces != BenchSettings().surfaces:
        look = random_bench(rng, context.recipe.bench, ())
    else:
        look = stated_bench(rng, _BELT if is_belt else _PLAIN)
    uv = apply(inverse(station.world_from_belt), floor.vertices_m)[:, :2] / (3 * station.reach_m)
    hall = Panorama(assets.hdris[0] if assets.hdris else "interior", (0, 0, rng.uniform(0, 2 * np.pi)), (1, 1, 1))
    return Room((Surface(floor, uv, *look),), replace(hall, indoors=True))
