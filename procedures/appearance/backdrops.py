"""What surrounds the parts: a textured room, an HDRI or a photograph."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...core.geometry.mesh import Mesh, area_vectors
from ...core.geometry.transforms import Array, unit
from ...core.plan import AssetFile, Lamp, Panorama, Photo, Room, Surface
from ...core.seeds import log_uniform, stream
from ..camera.framing import distance_range_m
from ..context import Context, Inputs, Layout, reach_of
from .materials import random_tint
from .noise import collage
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
_LITTERED_SHARE = 0.35
_SQUARE = np.array([[-1.0, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])


def backdrop_files(inputs: Inputs, scene: int, kind: str) -> list[AssetFile]:
    """A scene's files of one kind of the user's assets. Known ahead, so they can be checked ahead."""
    files, rng = getattr(inputs.assets, kind), stream(inputs.recipe.seed, scene, "backdrop files")
    return [files[rng.integers(len(files))] for _ in range(2 if kind == "textures" else 1) if files]


def random_panorama(context: Context) -> Panorama:
    rng, files = context.stream("backdrop"), backdrop_files(context.inputs, context.scene, "hdris")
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
    half_width = room_half_width(context, layout)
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
    textures: Sequence[AssetFile | Array] = backdrop_files(context.inputs, context.scene, "textures")
    floor_texture, wall_texture = textures or (random_texture(rng), random_texture(rng))
    if not textures and rng.random() < _LITTERED_SHARE:  # spread wide, for its repeats would catch the eye
        floor_texture, floor_uv = collage(rng, 1024), [uv / 2.5 for uv in floor_uv]
    surfaces = (
        _surface(np.concatenate(floor), np.concatenate(floor_uv) + rng.random(2), floor_texture),
        _surface(walls, wall_uv, wall_texture),
    )
    return Room(surfaces, random_tint(rng, 0.2))


def random_photo(context: Context, lamps: Sequence[Lamp]) -> Photo:
    """As bright as a mid-grey surface would be under the same lamps."""
    (file,) = backdrop_files(context.inputs, context.scene, "photos")
    return Photo(file, 0.22 * (1 + 0.6 * sum(lamp.strength for lamp in lamps)))


def room_half_width(context: Context, layout: Layout) -> float:
    targets = [body for body in layout.bodies if body.part.is_target]
    camera = context.recipe.camera
    farthest_eye = max(np.abs(b.centre_m).max() + distance_range_m(camera, b.part.size_m)[1] for b in targets)
    if camera.mount_m:
        farthest_eye = max(farthest_eye, np.abs(camera.mount_m).max() + camera.jitter_m)
    rig_m = max((np.linalg.norm(other["position_m"]) for other in camera.rig), default=0)
    return 1.1 * max(float(farthest_eye + rig_m), 1.5 * reach_of(layout.bodies))


def _ring(inner: Array, outer: Array) -> Array:
    """Four quads between two squares."""
    return np.stack([inner, outer, np.roll(outer, -1, axis=0), np.roll(inner, -1, axis=0)], axis=1)


def _surface(quads: Array, uv: Array, texture: AssetFile | Array) -> Surface:
    faces = (4 * np.arange(len(quads))[:, None, None] + [[0, 1, 2], [0, 2, 3]]).reshape(-1, 3)
    normals = np.repeat(unit(area_vectors(quads[:, :3])), 4, axis=0)
    return Surface(Mesh(quads.reshape(-1, 3), faces, normals), uv.reshape(-1, 2), texture)
