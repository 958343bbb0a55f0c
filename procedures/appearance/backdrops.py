"""What surrounds the parts: a bench, a textured room, an HDRI or a photograph."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ...core.geometry.mesh import Mesh, area_vectors
from ...core.geometry.transforms import Array, random_heading, unit
from ...core.plan import AssetFile, Backdrop, Lamp, Panorama, Photo, Room, Surface
from ...core.seeds import Random, by_weight, log_uniform, stream
from ...recipe.camera import CameraSettings
from ..camera.framing import distance_range_m
from ..context import Context, Inputs, Layout, reach_of
from .benches import described_bench, random_bench, stated_bench
from .materials import random_tint
from .noise import collage
from .textures import random_texture

# Indoor and built-up ones count more: they are the closest to a factory.
SHIPPED_HDRIS = {"interior": 6, "courtyard": 3, "city": 3}
SHIPPED_HDRIS |= {"studio": 1, "forest": 1, "sunrise": 1, "sunset": 1, "night": 1}
_LITTERED_FRACTION = 0.35
_BENCH_MARGIN = 1.5  # in sizes of the largest target
_SQUARE = np.array([[-1.0, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])


def backdrop_files(inputs: Inputs, scene: int, kind: str, variant: int = 0) -> list[AssetFile]:
    """A scene's files of one kind of the user's assets. Known ahead, so they can be checked ahead."""
    files, rng = getattr(inputs.assets, kind), stream(inputs.recipe.seed, scene, "backdrop files", variant)
    return [files[rng.integers(len(files))] for _ in range(2 if kind == "textures" else 1) if files]


def backdrop_meshes(context: Context, layout: Layout) -> list[Mesh]:
    if context.procedure.backdrop == "environments":
        return [context.environment.mesh]
    if context.procedure.on_bench:
        return [_mesh(_bench_top(context, layout))]
    return _room_meshes(*_room(context.recipe.camera, layout)) if context.procedure.in_room else []


def random_panorama(rng: Random, files: Sequence[AssetFile]) -> Panorama:
    if files:
        return Panorama(files[0], (0, 0, rng.uniform(0, 2 * np.pi)), (1, 1, 1))
    # So few are shipped that they are tilted and tinted as well, for variety.
    name = by_weight(rng, SHIPPED_HDRIS)
    rotation = rng.uniform(-0.6, 0.6), rng.uniform(-0.6, 0.6), rng.uniform(0, 2 * np.pi)
    return Panorama(name, rotation, random_tint(rng, 0.3))


def random_bench_room(context: Context, layout: Layout, variant: int) -> Room:
    """A bench in a hall, whose light is nearly white and has no sun in it."""
    rng, top = context.stream("bench look", variant), _bench_top(context, layout)
    textures, hdris = (backdrop_files(context.inputs, context.scene, kind, variant) for kind in ("textures", "hdris"))
    if surface := context.from_site(rng, context.recipe.site.surfaces):
        look = described_bench(rng, surface, tile := rng.uniform(6, 10))
    else:
        look = random_bench(rng, context.recipe.bench, textures)
        tile = log_uniform(rng, 6, 16)
    tile_m = layout.extents[0].part_size_m * tile
    uv = (top[0] @ random_heading(rng))[:, :2] / tile_m + rng.random(2)
    hall = replace(random_panorama(rng, hdris), tint=random_tint(rng, 0.08), indoors=True)
    return Room((Surface(_mesh(top), uv, *look),), hall)


def white_balanced(backdrop: Backdrop) -> Backdrop:
    """Bare metal has the colour of what it mirrors. An HDRI above a floor is seen in little else, and can be grey."""
    if isinstance(backdrop, Panorama):
        return replace(backdrop, tint=(1, 1, 1), indoors=True)
    if isinstance(backdrop, Room):
        sky = backdrop.sky
        return replace(
            backdrop, sky=replace(sky, tint=(1, 1, 1), grey=True) if isinstance(sky, Panorama) else (1, 1, 1)
        )
    return backdrop


def with_stated_floor(context: Context, room: Room, variant: int) -> Room:
    floor, *walls = room.surfaces
    look = stated_bench(context.steady_stream("stated floor", variant), context.recipe.materials.surface or {})
    return replace(room, surfaces=(Surface(floor.mesh, floor.uv, *look), *walls))


def _bench_top(context: Context, layout: Layout) -> Array:
    """One quad under all the parts, and under the clutter around them. Far or low views see past its edges."""
    largest_m = max(body.part.size_m for body in layout.bodies if body.part.is_target)
    least_m = reach_of(layout.bodies) + _BENCH_MARGIN * largest_m
    left, right, front, back = least_m * 5 ** context.stream("bench").random(4)
    return np.array([[[-left, -front, 0], [right, -front, 0], [right, back, 0], [-left, back, 0]]])


def random_room(rng: Random, files: Sequence[AssetFile], camera: CameraSettings, layout: Layout) -> Room:
    """The floor's pattern is finer under smaller parts."""
    rings, walls = _room(camera, layout)
    tile_per_distance = camera.pinhole.narrow_field * log_uniform(rng, 0.7, 2.5)
    floor_uv = np.concatenate([quads[..., :2] / (tile_per_distance * distance_m) for quads, distance_m in rings])
    along = np.sum(walls * unit(walls[:, 3] - walls[:, 0])[:, None], axis=2)
    wall_uv = np.stack([along, walls[..., 2]], axis=2) / (1.5 * (tile_per_distance * rings[-1][1]))
    textures: Sequence[AssetFile | Array] = files or (random_texture(rng), random_texture(rng))
    if not files and rng.random() < _LITTERED_FRACTION:  # stretched, for its repeats would catch the eye
        textures, floor_uv = (collage(rng, 1024), textures[1]), floor_uv / 2.5
    floor_mesh, wall_mesh = _room_meshes(rings, walls)
    floor = Surface(floor_mesh, floor_uv.reshape(-1, 2) + rng.random(2), textures[0])
    return Room((floor, Surface(wall_mesh, wall_uv.reshape(-1, 2), textures[1])), random_tint(rng, 0.2))


def _room(camera: CameraSettings, layout: Layout) -> tuple[list[tuple[Array, float]], Array]:
    """Quads: a ring of floor for each cluster, with the distance that it is usually seen from, and the walls."""
    half_width = room_half_width(camera, layout)
    distances = [distance_range_m(camera, extent.part_size_m) for extent in layout.extents]
    borders = [extent.reach_m + 2 * far for extent, (_, far) in zip(layout.extents[:-1], distances, strict=False)]
    borders = [0, *(min(border, 0.9 * half_width) for border in np.maximum.accumulate(borders)), half_width]
    rings = [
        (_ring(_SQUARE * inner, _SQUARE * outer) if inner else _SQUARE[None] * outer, float(np.sqrt(near * far)))
        for (inner, outer), (near, far) in zip(pairwise(borders), distances, strict=True)
        if outer > inner
    ]
    return rings, _ring(_SQUARE * half_width, _SQUARE * half_width + [0, 0, half_width])


def random_photo(file: AssetFile, lamps: Sequence[Lamp]) -> Photo:
    """As bright as a mid-grey surface would be under the same lamps."""
    return Photo(file, 0.22 * (1 + 0.6 * sum(lamp.strength for lamp in lamps)))


def room_half_width(camera: CameraSettings, layout: Layout) -> float:
    """Holds every part and every camera."""
    targets = [body for body in layout.bodies if body.part.is_target]
    farthest_eye = max(np.abs(b.centre_m).max() + distance_range_m(camera, b.part.size_m)[1] for b in targets)
    if camera.mount_m:
        farthest_eye = max(farthest_eye, np.abs(camera.mount_m).max() + camera.jitter_m)
    rig_m = max((np.linalg.norm(other["position_m"]) for other in camera.rig), default=0)
    return 1.1 * max(float(farthest_eye + rig_m), 1.5 * reach_of(layout.bodies))


def _ring(inner: Array, outer: Array) -> Array:
    """Four quads between two squares."""
    return np.stack([inner, outer, np.roll(outer, -1, axis=0), np.roll(inner, -1, axis=0)], axis=1)


def _room_meshes(rings: list[tuple[Array, float]], walls: Array) -> list[Mesh]:
    return [_mesh(np.concatenate([quads for quads, _ in rings])), _mesh(walls)]


def _mesh(quads: Array) -> Mesh:
    faces = (4 * np.arange(len(quads))[:, None, None] + [[0, 1, 2], [0, 2, 3]]).reshape(-1, 3)
    return Mesh(quads.reshape(-1, 3), faces, np.repeat(unit(area_vectors(quads[:, :3])), 4, axis=0))
