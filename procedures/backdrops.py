"""What surrounds the parts: a textured room, or an HDRI, and one lamp."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..core.geometry import Array, random_directions, unit
from ..core.mesh import Mesh, area_vectors
from ..core.plan import AssetFile, Lamp, Panorama, Room, Surface
from ..core.seeds import log_uniform, stream
from .context import Context, Inputs, Layout
from .finishes import random_tint
from .framing import distance_range_m
from .textures import random_texture

# Indoor and built-up ones count more: they are the closest to a factory.
SHIPPED_HDRIS = {
    "interior": 6,
    "courtyard": 3,
    "city": 3,
    "studio": 1,
    "forest": 1,
    "sunrise": 1,
    "sunset": 1,
    "night": 1,
}
_SQUARE = np.array([[-1.0, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])


def backdrop_files(inputs: Inputs, scene: int, in_room: bool) -> list[AssetFile]:
    """The user's floor and wall textures for a scene, or its HDRI. Known ahead, so they can be checked ahead."""
    files = inputs.assets.textures if in_room else inputs.assets.hdris
    rng = stream(inputs.recipe.seed, scene, "backdrop files")
    return [files[rng.integers(len(files))] for _ in range(2 if in_room else 1) if files]


def random_panorama(context: Context) -> Panorama:
    rng, files = context.stream("backdrop"), backdrop_files(context.inputs, context.scene, in_room=False)
    if files:
        return Panorama(files[0], (0, 0, rng.uniform(0, 2 * np.pi)), (1, 1, 1))
    # So few are shipped that they are tilted and tinted as well, for variety.
    weights = np.array(list(SHIPPED_HDRIS.values()))
    name = str(rng.choice(list(SHIPPED_HDRIS), p=weights / weights.sum()))
    rotation = rng.uniform(-0.6, 0.6), rng.uniform(-0.6, 0.6), rng.uniform(0, 2 * np.pi)
    return Panorama(name, rotation, random_tint(rng, 0.3))


def random_room(context: Context, layout: Layout) -> Room:
    """Holds every part and every camera. The floor's pattern is finer under smaller parts."""
    rng, camera = context.stream("backdrop"), context.recipe.camera
    half_width = _room_half_width(context, layout)
    distances = [distance_range_m(camera, zone.part_size_m) for zone in layout.zones]
    tile_per_distance = camera.pinhole.narrow_field * log_uniform(rng, 0.7, 2.5)
    tiles = [tile_per_distance * float(np.sqrt(near * far)) for near, far in distances]
    borders = [zone.reach_m + 2 * far for zone, (_, far) in zip(layout.zones[:-1], distances, strict=False)]
    borders = [0, *(min(border, 0.9 * half_width) for border in np.maximum.accumulate(borders)), half_width]

    floor, floor_uv = [], []
    for (inner, outer), tile in zip(pairwise(borders), tiles, strict=True):
        if outer > inner:
            floor.append(_ring(_SQUARE * inner, _SQUARE * outer) if inner else _SQUARE[None] * outer)
            floor_uv.append(floor[-1][..., :2] / tile)
    walls = _ring(_SQUARE * half_width, _SQUARE * half_width + [0, 0, half_width])
    along = np.sum(walls * unit(walls[:, 3] - walls[:, 0])[:, None], axis=2)
    wall_uv = np.stack([along, walls[..., 2]], axis=2) / (1.5 * tiles[-1])
    textures: Sequence[AssetFile | Array] = backdrop_files(context.inputs, context.scene, in_room=True)
    floor_texture, wall_texture = textures or (random_texture(rng), random_texture(rng))
    surfaces = (
        _surface(np.concatenate(floor), np.concatenate(floor_uv) + rng.random(2), floor_texture),
        _surface(walls, wall_uv, wall_texture),
    )
    return Room(surfaces, random_tint(rng, 0.2))


def random_lamp(context: Context, layout: Layout, in_room: bool) -> Lamp:
    rng, settings = context.stream("lamp"), context.recipe.light
    kind = settings.kinds[rng.integers(len(settings.kinds))]
    centre, radius = np.zeros(3), _reach(layout)
    if in_room:
        distance = _room_half_width(context, layout) * rng.uniform(0.75, 0.95)
        lowest_deg = 55 if kind == "sun" else 30  # a lower sun does not clear the walls
    else:
        distance, lowest_deg = radius * rng.uniform(2, 4), 10
    position = centre + distance * random_directions(rng, (lowest_deg, 89), 1)[0]
    width = distance * (rng.uniform(0.3, 0.7) if kind == "plane" else log_uniform(rng, 0.01, 0.1))
    strength = log_uniform(rng, *settings.strength)
    return Lamp(kind, random_tint(rng, settings.tint), strength, position, centre, width)  # type: ignore[arg-type]


def _reach(layout: Layout) -> float:
    return max(float(np.linalg.norm(body.centre_m)) + body.part.size_m for body in layout.bodies)


def _room_half_width(context: Context, layout: Layout) -> float:
    targets = [body for body in layout.bodies if body.part.is_target]
    camera = context.recipe.camera
    farthest_eye = max(np.abs(b.centre_m).max() + distance_range_m(camera, b.part.size_m)[1] for b in targets)
    return 1.1 * max(float(farthest_eye), 1.5 * _reach(layout))


def _ring(inner: Array, outer: Array) -> Array:
    """Four quads between two squares."""
    return np.stack([inner, outer, np.roll(outer, -1, axis=0), np.roll(inner, -1, axis=0)], axis=1)


def _surface(quads: Array, uv: Array, texture: AssetFile | Array) -> Surface:
    faces = (4 * np.arange(len(quads))[:, None, None] + [[0, 1, 2], [0, 2, 3]]).reshape(-1, 3)
    normals = np.repeat(unit(area_vectors(quads[:, :3])), 4, axis=0)
    return Surface(Mesh(quads.reshape(-1, 3), faces, normals), uv.reshape(-1, 2), texture)
