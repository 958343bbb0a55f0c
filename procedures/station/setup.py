"""What all the scenes of a station share, in the station's frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.geometry.mesh import Mesh, join
from ...core.geometry.rays import distances
from ...core.geometry.transforms import Array, apply, pose, unit
from ...core.parts import Placed
from ...recipe.camera import CameraSettings
from ...shapes.overlap import bounds_m
from ..camera.framing import mount_pose


@dataclass(frozen=True, eq=False)
class Station:
    """Parts are seen within `box_m`, which is its lowest and its highest corner. The floor is level, at `floor_m`.

    `places` are the nominal poses of the feeds placed and assembly, each with its path. `camera` has a mount.
    A belt carries the parts' centres from one end of `run_m` to the other, measured along its travel.
    """

    scenery: tuple[Placed, ...]
    places: tuple[Placed, ...]
    box_m: Array
    floor_m: float
    camera: CameraSettings
    belt_m_per_frame: Array
    run_m: tuple[float, float] = (0.0, 0.0)

    @property
    def centre_m(self) -> Array:
        return self.box_m.mean(axis=0)

    @property
    def reach_m(self) -> float:
        """From the centre to the box's corners."""
        return float(np.linalg.norm(np.ptp(self.box_m, axis=0))) / 2

    @property
    def camera_from_world(self) -> Array:
        return mount_pose(self.camera)

    @property
    def world_from_belt(self) -> Array:
        """A turn about z that takes x along the belt. Without a belt it is none."""
        x, y = unit(self.belt_m_per_frame[:2]) if self.belt_m_per_frame.any() else (1, 0)
        return pose([[x, -y, 0], [y, x, 0], [0, 0, 1]])

    @cached_property
    def solid(self) -> Mesh | None:
        """All the scenery as one mesh."""
        meshes = [body.part.mesh.transformed(body.world_from_model) for body in self.scenery]
        return join([Mesh(mesh.vertices_m, mesh.faces, mesh.normals) for mesh in meshes]) if meshes else None

    def heights_m(self, spots_m: Array) -> Array:
        """Of the first surface that something falling from the top of the box meets, at each x and y."""
        if not self.solid:
            return np.full(len(spots_m), self.floor_m)
        starts = np.column_stack([spots_m, np.full(len(spots_m), self.box_m[1, 2] + 1e-3 * self.reach_m)])
        falls_m = distances(self.solid, starts, np.broadcast_to([0, 0, -1.0], starts.shape))
        return np.maximum(starts[:, 2] - falls_m, self.floor_m)

    def in_view(self, points_m: Array) -> Array:
        """Which points fall within the image, hidden or not."""
        lens, points = self.camera.lens, apply(self.camera_from_world, points_m)
        in_front = points[:, 2] > 0
        return in_front & lens.shows(lens.project(np.where(in_front[:, None], points, 1)))


def box_around(bodies: Sequence[Placed]) -> Array:
    """The lowest and the highest corner of the box around them."""
    ends = np.array([bounds_m(body) for body in bodies])
    return np.stack([ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)])


def grid_in(box_m: Array, side: int = 24) -> Array:
    """x and y of the middles of side x side cells."""
    return box_m[0, :2] + (np.indices((side, side)).reshape(2, -1).T + 0.5) / side * np.ptp(box_m[:, :2], axis=0)
