"""A scene's geometry as arrays, so that thousands of instances are culled at once."""

from collections.abc import Sequence

import numpy as np

from ..core.geometry.camera import Camera
from ..core.geometry.mesh import Mesh
from ..core.geometry.transforms import UNIT_BOX_CORNERS, UNIT_BOX_EDGES, Array
from ..core.parts import Placed

_NEAR_M = 1e-9


class Bodies:
    def __init__(self, placed: Sequence[Placed], backdrop: Sequence[Mesh] = ()) -> None:
        self.placed, self.backdrop = placed, backdrop
        poses = np.array([body.world_from_model for body in placed])
        self.half_extents_m = np.array([body.part.mesh.bounds_m[1] for body in placed])
        self.centres_m = poses[:, :3, 3]
        self.rotations = poses[:, :3, :3]
        self.radii_m = np.linalg.norm(self.half_extents_m, axis=1)
        corners = UNIT_BOX_CORNERS * self.half_extents_m[:, None]
        self.corners_m = np.einsum("bij,bcj->bci", self.rotations, corners) + self.centres_m[:, None]

    def windows(self, camera: Camera, camera_from_world: Array) -> tuple[Array, Array]:
        """For each body, a pixel box (left, top, right, bottom) that holds it, and its least depth."""
        corners = self.corners_m @ camera_from_world[:3, :3].T + camera_from_world[:3, 3]
        start, end = corners[:, UNIT_BOX_EDGES[:, 0]], corners[:, UNIT_BOX_EDGES[:, 1]]
        crosses = (start[..., 2] > _NEAR_M) != (end[..., 2] > _NEAR_M)
        fraction = (_NEAR_M - start[..., 2]) / np.where(crosses, end[..., 2] - start[..., 2], 1)
        # A box that reaches behind the camera is cut where its edges cross the camera's plane.
        points = np.concatenate([corners, start + fraction[..., None] * (end - start)], axis=1)
        valid = np.concatenate([corners[..., 2] > _NEAR_M, crosses], axis=1)[..., None]
        points[..., 2] = np.maximum(points[..., 2], _NEAR_M)
        pixels = camera.project(points)
        low, high = np.where(valid, pixels, np.inf).min(axis=1), np.where(valid, pixels, -np.inf).max(axis=1)
        boxes = np.clip(np.concatenate([np.floor(low), np.ceil(high) + 1], axis=1), -1e6, 1e6).astype(int)
        return boxes, corners[..., 2].min(axis=1)
