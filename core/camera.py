"""The pinhole camera in OpenCV's convention: pixel centres lie at integers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .geometry import Array


@dataclass(frozen=True)
class Camera:
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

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

    def project(self, points: Array) -> Array:
        return points[..., :2] / points[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)

    def slopes(self, columns: ArrayLike, rows: ArrayLike) -> tuple[Array, Array]:
        """x/z and y/z of the rays through these pixels."""
        return (np.asarray(columns) - self.cx) / self.fx, (np.asarray(rows) - self.cy) / self.fy
