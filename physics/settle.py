"""Let many parts fall together and come to rest. Each is a compound of convex pieces, so rings nest and hook."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.geometry.transforms import Array, apply, inverse, pose
from ..core.memo import while_alive
from ..core.parts import Part, Placed
from ..shapes.convex_pieces import convex_hull, convex_pieces_m
from .contact import boxes_meet
from .world import World, collision_mesh, orthonormal, remove, thickened

# Lengths are in units of the smallest falling part's size, and a frame is a quarter of a second.
_TIME_SCALE, _ITERATIONS = 6, 10
_FEWEST_SUBSTEPS, _MOST_SUBSTEPS = 22, 90
_DAMPING = 0.95  # so that nothing falls faster than _FASTEST, at which it could pass through a wall
_FASTEST = 0.8  # in a frame
_STILL, _STRAGGLERS = 0.018, 0.15
_FRAMES_AT_MOST = 24
_REACH, _ALIKE = 2.0, 3.0
_FRICTION = 0.45


def settle(
    world: World, starts: Sequence[Placed], lying: Sequence[Placed], scenery: Sequence[Placed], floor_m: float
) -> list[tuple[Placed, bool]]:
    """Where each ends, and whether it is still. The others do not move."""
    parts = list(dict.fromkeys(body.part for body in starts))
    unit_m, centres_m = min(part.size_m for part in parts), np.array([body.centre_m for body in starts])
    origin_m = np.array([*centres_m[:, :2].mean(axis=0), floor_m])
    reach = _REACH * max(part.size_m for part in parts) / unit_m
    within = (np.concatenate([centres_m, [origin_m]]) - origin_m) / unit_m
    within = np.stack([within.min(axis=0) - reach, within.max(axis=0) + reach])

    fixed = [(body, body.part.mesh.triangles_m) for body in scenery]
    # The pieces of a much larger part would be too coarse.
    fixed += [
        (b, _few_triangles_m(b.part) if b.part.size_m < _ALIKE * unit_m else b.part.mesh.triangles_m) for b in lying
    ]
    placed = ((apply(body.world_from_model, some_m) - origin_m) / unit_m for body, some_m in fixed)
    triangles = np.concatenate([np.empty((0, 3, 3)), *(some[boxes_meet(some, within)] for some in placed)])

    thinnest = min(2 * part.tight_box[1].min() for part in parts) / unit_m
    substeps = np.clip(math.ceil(1.3 * _FASTEST / max(thinnest, 1e-3)), _FEWEST_SUBSTEPS, _MOST_SUBSTEPS)
    world.set_pace(int(substeps), _ITERATIONS, _TIME_SCALE)
    made = [world.add_floor(2 * np.abs(within[:, :2]).max())]
    try:
        if len(triangles):
            made.append(world.add("PASSIVE", "MESH", collision_mesh(triangles, True), np.eye(4)))
        shapes, falling = {part: _shapes(part, unit_m) for part in parts}, []
        for start in starts:
            placement = start.world_from_model @ _model_from_body(start.part)
            placement[:3, 3] = (placement[:3, 3] - origin_m) / unit_m
            made += (compound := _compound(world, shapes[start.part], placement, start.part.size_m / unit_m))
            falling.append(compound[0])
        poses, moves = _run(world, falling, within[1, 2] / _FASTEST)
    finally:
        remove(made)
    ends = (pose(orthonormal(at[:3, :3]), origin_m + unit_m * at[:3, 3]) for at in poses)
    return [
        (Placed(start.part, end @ inverse(_model_from_body(start.part))), bool(move < _STILL))
        for start, end, move in zip(starts, ends, moves, strict=True)
    ]


def _model_from_body(part: Part) -> Array:
    """Bullet takes the origin for the centre of mass, and the axes for those of inertia."""
    return pose(part.tight_box[0][:3, :3], part.centre_of_mass_m)


@while_alive
def _few_triangles_m(part: Part) -> Array:
    """Those of its pieces, or its own if they are fewer."""
    hulls = np.concatenate([piece[convex_hull(piece).simplices] for piece in convex_pieces_m(part)])
    return min(hulls, part.mesh.triangles_m, key=len)


def _shapes(part: Part, unit_m: float) -> list[Any]:
    body_from_model = inverse(_model_from_body(part))
    return [collision_mesh(thickened(apply(body_from_model, some) / unit_m)) for some in convex_pieces_m(part)]


def _compound(world: World, pieces: list[Any], placement: Array, size: float) -> list[Any]:
    """The body, and after it its pieces."""
    whole = world.add("ACTIVE", "COMPOUND", pieces[0], placement)
    body = whole.rigid_body
    body.friction = _FRICTION
    body.mass, body.linear_damping, body.angular_damping = size, _DAMPING, _DAMPING
    return [whole, *(world.add("ACTIVE", "CONVEX_HULL", piece, np.eye(4), whole) for piece in pieces)]


def _run(world: World, falling: list[Any], frames_of_fall: float) -> tuple[Array, Array]:
    """The last poses, and how far each body moved in the last frame. A few stragglers are not waited for: they are
    cheaper to follow once the others are fixed."""
    last = math.ceil(frames_of_fall) + _FRAMES_AT_MOST
    world.scene.rigidbody_world.point_cache.frame_end = max(last + 2, 250)
    world.scene.frame_set(1)
    poses, moves = np.array([np.array(body.matrix_world) for body in falling], float), np.zeros(len(falling))
    for frame in range(2, last + 2):
        world.scene.frame_set(frame)
        before, poses = poses, np.array([np.array(body.matrix_world) for body in falling], float)
        moves = np.abs((poses - before)[:, :3] * [0.5, 0.5, 0.5, 1]).max(axis=(1, 2))
        if np.sum(moves >= _STILL) <= _STRAGGLERS * len(falling):
            break
    world.scene.frame_set(1)
    return poses, moves
