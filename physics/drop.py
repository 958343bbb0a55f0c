"""Drop one part onto the floor, or a concave ground, and the parts at rest, with Blender's rigid bodies (Bullet).

Bullet is accurate only for bodies of about unit size, so each drop is simulated in units of the falling part.
Parts collide as convex hulls, because true triangles take minutes on a threaded screw. The result is then held
against the true triangles.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import bpy  # noqa: F401  mathutils comes with it
import numpy as np
from mathutils import Matrix
from scipy.spatial import ConvexHull

from ..core.geometry.rays import distances
from ..core.geometry.transforms import UNIT_BOX_CORNERS, Array, apply, even_directions, inverse, pose
from ..core.memo import while_alive
from ..core.parts import Part, Placed
from ..core.plan import Ground
from ..shapes.stable_poses import is_balanced_on_edge
from .contact import boxes_meet, if_supported, slid_into_contact
from .settle import settle
from .world import World, collision_mesh, orthonormal, remove, thickened

# Lengths are in units of the falling part's size.
_REACH = 2.0
_DROP_HEIGHT = 0.1
_STILL = 0.0015
_STILL_FRAMES, _FRAMES_PER_RELEASE, _RELEASES = 8, 48, 4
_FEW_POINTS, _DEEPEST_CUT = 160, 0.005
_SET_DOWN_COSINE = np.cos(np.radians(1))  # a part that rests as it was released was put there with care


class Physics:
    """One for each open file, like its world."""

    def __init__(self) -> None:
        self._world = World()
        self.settle = partial(settle, self._world)

    def drop(self, start: Placed, resting: Sequence[Placed], ground: Ground | None = None) -> Placed | None:
        part, size = start.part, start.part.size_m
        origin = np.array([*start.centre_m[:2], 0.0])
        near = [b for b in resting if np.abs(b.centre_m - origin)[:2].max() < (_REACH + 1) * size + b.part.size_m]
        near = [body for body in near if not ground or body is not ground.body]
        obstacles = [(apply(body.world_from_model, _collision_points_m(body.part)) - origin) / size for body in near]
        # Bullet takes the origin for the centre of mass, and the axes for those of inertia.
        model_from_body = pose(part.tight_box[0][:3, :3], part.centre_of_mass_m)
        body_from_model = inverse(model_from_body)
        shape = thickened(apply(body_from_model, _collision_points_m(part)) / size)

        rotation = start.world_from_model[:3, :3] @ model_from_body[:3, :3]
        turned = shape @ rotation.T
        top = max((points[:, 2].max() for points in obstacles if boxes_meet(points[:, :2], turned[:, :2])), default=0)
        triangles = np.empty((0, 3, 3))
        if ground:
            triangles = (_ground_triangles_m(ground) - origin) / size
            triangles = triangles[boxes_meet(triangles[..., :2], UNIT_BOX_CORNERS[:, :2] * (_REACH + 1))]
            top = max(top, _height_m(ground, origin[:2] + size * turned[:, :2]) / size)
        above = pose(rotation, (0, 0, top + _DROP_HEIGHT - turned[:, 2].min()))
        rest = self._simulate(shape, obstacles, triangles, above)
        if rest is None or np.abs(rest[:2, 3]).max() > _REACH:
            return None
        landed = Placed(part, pose(orthonormal(rest[:3, :3]), origin + size * rest[:3, 3]) @ body_from_model)
        up = landed.world_from_model[2, :3]
        if up @ start.world_from_model[2, :3] < _SET_DOWN_COSINE and is_balanced_on_edge(part, up):
            return None
        if not ground:
            return if_supported(landed, near)
        within = (np.abs(landed.centre_m[:2] @ ground.axes) <= ground.reach_m[:2]).all()
        return slid_into_contact(landed, [*near, ground.body]) if within else None

    def _simulate(self, shape: Array, obstacles: Sequence[Array], triangles: Array, start: Array) -> Array | None:
        world = self._world
        world.set_pace(30, 10)
        bodies = [world.add("ACTIVE", "CONVEX_HULL", collision_mesh(shape), start)]
        for points in obstacles:
            centre = points.mean(axis=0)
            bodies.append(world.add("PASSIVE", "CONVEX_HULL", collision_mesh(points - centre), pose(None, centre)))
        if len(triangles):
            bodies.append(world.add("PASSIVE", "MESH", collision_mesh(triangles, True), np.eye(4)))
        try:
            return self._resting_pose(bodies[0], start)
        finally:
            remove(bodies)

    def _resting_pose(self, falling: Any, start: Array) -> Array | None:
        """A part that rolls or rocks for long is stopped and released again, as rolling friction would stop it."""
        poses = [start]
        for _ in range(_RELEASES):
            poses = poses[-1:]
            self._world.scene.frame_set(1)
            falling.matrix_world = Matrix(poses[0].tolist())
            self._world.scene.frame_set(1)
            for frame in range(2, _FRAMES_PER_RELEASE + 2):
                self._world.scene.frame_set(frame)
                poses.append(np.array(falling.matrix_world, dtype=float))
                if len(poses) > _STILL_FRAMES and np.ptp(poses[-_STILL_FRAMES - 1 :], axis=0).max() < _STILL:
                    return poses[-1]
        return None


@while_alive
def _collision_points_m(part: Part) -> Array:
    """Few of the hull's points, but enough: on a face that was cut too deep the part would rest inside the floor."""
    hull = part.hull[0]
    if len(hull) <= _FEW_POINTS:
        return hull
    kept = np.unique([np.argmax(hull @ direction) for direction in even_directions(_FEW_POINTS // 2)])
    while True:
        planes = ConvexHull(np.tile(hull[kept], (2, 1)), qhull_options="QJ").equations  # joggled, for flat parts
        farthest = np.array([np.argmax(hull @ normal) for normal in planes[:, :3]])
        heights_m = np.sum(hull[farthest] * planes[:, :3], axis=1) + planes[:, 3]
        if not len(missing := np.setdiff1d(farthest[heights_m > _DEEPEST_CUT * part.size_m], kept)):
            return hull[kept]
        kept = np.union1d(kept, missing)


@while_alive
def _ground_triangles_m(ground: Ground) -> Array:
    """Without what is overhead, such as a shelf."""
    triangles = apply(ground.body.world_from_model, ground.body.part.mesh.triangles_m)
    return triangles[triangles[..., 2].min(axis=1) < ground.reach_m[2]]


def _height_m(ground: Ground, spots_m: Array) -> float:
    """The highest point beneath these spots, and between them."""
    spots_m = np.concatenate([spots_m, (spots_m + spots_m[::-1]) / 2])
    starts = np.column_stack([spots_m, np.full(len(spots_m), ground.reach_m[2])]) - ground.body.centre_m
    falls = distances(ground.body.part.mesh, starts, np.broadcast_to([0, 0, -1.0], starts.shape))
    return max(float(ground.reach_m[2] - falls.min()), 0)
