"""Cameras, in OpenCV's convention: pixel centres lie at integers."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .box import Box
from .transforms import Array, inverse


@dataclass(frozen=True)
class Camera:
    """A pinhole. Labels ask only for `rays`, and skip bodies by `project`, so other optics override those two."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    projection: ClassVar[str] = "pinhole"
    parallel: ClassVar[tuple[bool, bool]] = (False, False)  # whether its rays are, along x and along y

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], dtype=float)

    @property
    def short_side_px(self) -> int:
        return min(self.width, self.height)

    @property
    def narrow_field(self) -> float:
        """Metres that the picture's narrower direction spans at a depth of one metre."""
        return min(self.width / self.fx, self.height / self.fy)

    @property
    def pinhole(self) -> "Camera":
        """Without any distortion."""
        return self

    @property
    def distorts(self) -> bool:
        return self != self.pinhole

    @property
    def coefficients(self) -> Array:
        return np.zeros(5)

    @property
    def covered(self) -> Box:
        """The pinhole's pixels that must be rendered to make this camera's picture."""
        return Box(0, 0, self.width, self.height)

    @property
    def blind(self) -> Array | None:
        """The pixels that no ray reaches, if there are any."""
        return None

    @property
    def notes(self) -> list[str]:
        """What to tell the user before rendering."""
        return []

    def areas(self, pinhole_pixels: Array) -> Array:
        """How large each of these is in this camera's picture, compared with the others."""
        return np.ones(pinhole_pixels.shape[:-1])

    def shows(self, pinhole_pixels: Array) -> Array:
        return np.all((pinhole_pixels >= -0.5) & (pinhole_pixels < (self.width - 0.5, self.height - 0.5)), axis=-1)

    def window_for(self, pinhole_box: Box) -> Box:
        """The part of the picture in which all that the pinhole sees in that box appears."""
        return pinhole_box.within(self.covered)

    def cropped(self, box: Box) -> "Camera":
        return replace(self.pinhole, width=box.width, height=box.height, cx=self.cx - box.left, cy=self.cy - box.top)

    def resized(self, width: int, height: int) -> "Camera":
        """The pinhole with the same field of view."""
        across, down = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return replace(self.pinhole, width=width, height=height, fx=self.fx * across, fy=self.fy * down, cx=cx, cy=cy)

    def scales(self, depths: Array) -> Array:
        """The metres that fx and fy pixels span at these depths, whose last axis has a length of 1."""
        return depths.repeat(2, axis=-1)

    def project(self, points: Array) -> Array:
        return points[..., :2] / self.scales(points[..., 2:]) * (self.fx, self.fy) + (self.cx, self.cy)

    def points(self, columns: Array, rows: Array, depths: Array) -> Array:
        """What lies at these pixels and depths, in the camera's frame."""
        origins, directions = self.rays(columns, rows, np.eye(4))
        return origins + directions * depths[..., None]

    def rays(self, columns: Array, rows: Array, camera_from_model: Array) -> tuple[Array, Array]:
        """Origins and directions in the model's frame; all broadcast. One direction's length is one metre of depth."""
        x, y = self.slopes(columns, rows)
        right, down, forward = camera_from_model[:3, :3]
        directions = np.empty((*np.broadcast_shapes(x.shape, y.shape), 3), np.float32)
        for axis in range(3):  # numpy is slow along an axis of three
            along = (y * down[axis] + forward[axis]).astype(np.float32)
            np.add((x * right[axis]).astype(np.float32), along, out=directions[..., axis])
        return inverse(camera_from_model)[:3, 3], directions

    def slopes(self, columns: ArrayLike, rows: ArrayLike) -> tuple[Array, Array]:
        """x/z and y/z of the rays through these pixels."""
        return (np.asarray(columns) - self.cx) / self.fx, (np.asarray(rows) - self.cy) / self.fy
