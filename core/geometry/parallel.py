"""Cameras whose rays are parallel along one or both of the picture's axes. Labels follow them exactly."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .camera import Camera
from .transforms import Array


@dataclass(frozen=True)
class ParallelCamera(Camera):
    """Along a `parallel` axis, things appear as large as a pinhole with these numbers sees them at `reference_m`."""

    reference_m: float

    @property
    def matrix(self) -> Array:
        """Along a parallel axis, in pixels per metre."""
        return super().matrix / [*self.scales(np.ones(1)), 1]

    def scales(self, depths: Array) -> Array:
        return np.where(self.parallel, self.reference_m, depths)

    def rays(self, columns: Array, rows: Array, camera_from_model: Array) -> tuple[Array, Array]:
        (x, y), (across, down) = (
            super().slopes(columns, rows),
            self.scales(np.zeros(1))[:, None] * camera_from_model[:2, :3],
        )
        centre, directions = super().rays(columns, rows, camera_from_model)
        return (x[..., None] * across).astype(np.float32) + (y[..., None] * down + centre).astype(
            np.float32
        ), directions

    def slopes(self, columns: ArrayLike, rows: ArrayLike) -> tuple[Array, Array]:
        x, y = super().slopes(columns, rows)
        return x * (not self.parallel[0]), y * (not self.parallel[1])


@dataclass(frozen=True)
class TelecentricCamera(ParallelCamera):
    projection: ClassVar[str] = "telecentric"
    parallel: ClassVar[tuple[bool, bool]] = (True, True)


@dataclass(frozen=True)
class LineScanCamera(ParallelCamera):
    """Each row is one line, seen in perspective. From row to row the camera moves along its y axis."""

    projection: ClassVar[str] = "line_scan"
    parallel: ClassVar[tuple[bool, bool]] = (False, True)
