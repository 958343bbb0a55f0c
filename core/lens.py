"""A camera with OpenCV's lens distortion. Its pixels are cast as rays of their own, so its labels stay exact."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .box import Box
from .camera import Camera
from .errors import InputError
from .geometry import Array

_NEWTON_STEPS = 30
_PRECISION_PX = 1e-4
_MARGIN_PX = 3


class _Table(NamedTuple):
    """Where the pinhole sees each pixel, and the bounds of that for each column and row."""

    pixels: Array
    column_spans: Array
    row_spans: Array
    widest_slope: float


@dataclass(frozen=True)
class DistortedCamera(Camera):
    distortion: tuple[float, ...]

    @property
    def coefficients(self) -> Array:
        return np.array(self.distortion)

    @property
    def pinhole_pixels(self) -> Array:
        """Height x width x 2: the column and row at which the pinhole sees each pixel."""
        return _table(self).pixels

    @property
    def covered(self) -> Box:
        (left, right), (top, bottom) = (
            (int(np.floor(spans.min())), int(np.ceil(spans.max())) + 1) for spans in _table(self)[1:3]
        )
        return Box(left, top, right, bottom).grown(_MARGIN_PX).joined(self.pinhole.covered)

    def shows(self, pinhole_pixels: Array) -> Array:
        x, y = self.pinhole.slopes(pinhole_pixels[..., 0], pinhole_pixels[..., 1])
        near = np.hypot(x, y) <= _table(self).widest_slope  # further out, the polynomial can fold back
        return near & super().shows(self.project(np.stack([x, y, np.ones_like(x)], axis=-1)))

    def window_for(self, pinhole_box: Box) -> Box:
        _, columns, rows, _ = _table(self)
        across = (columns[1] >= pinhole_box.left - 1) & (columns[0] <= pinhole_box.right)
        down = (rows[1] >= pinhole_box.top - 1) & (rows[0] <= pinhole_box.bottom)
        return Box.around(down[:, None] & across)

    def project(self, points: Array) -> Array:
        x, y, _ = _distorted(self.distortion, points[..., 0] / points[..., 2], points[..., 1] / points[..., 2])
        return np.stack([x * self.fx + self.cx, y * self.fy + self.cy], axis=-1)

    def slopes(self, columns: ArrayLike, rows: ArrayLike) -> tuple[Array, Array]:
        """For whole pixels within the picture."""
        pixels = self.pinhole_pixels[np.asarray(rows), np.asarray(columns)]
        return super().slopes(pixels[..., 0], pixels[..., 1])


def _distorted(distortion: tuple[float, ...], x: Array, y: Array) -> tuple[Array, Array, tuple[Array, Array, Array]]:
    """With the derivatives xx, xy and yy."""
    k1, k2, p1, p2, k3 = distortion
    squared = x * x + y * y
    radial = 1 + squared * (k1 + squared * (k2 + squared * k3))
    rise = 2 * (k1 + squared * (2 * k2 + squared * 3 * k3))
    derivatives = (
        radial + rise * x * x + 2 * p1 * y + 6 * p2 * x,
        rise * x * y + 2 * p1 * x + 2 * p2 * y,
        radial + rise * y * y + 6 * p1 * y + 2 * p2 * x,
    )
    return (
        x * radial + 2 * p1 * x * y + p2 * (squared + 2 * x * x),
        y * radial + 2 * p2 * x * y + p1 * (squared + 2 * y * y),
        derivatives,
    )


@lru_cache(maxsize=2)
def _table(camera: DistortedCamera) -> _Table:
    width, height = camera.width, camera.height
    pixels = np.empty((height, width, 2), np.float32)
    for rows in np.array_split(np.arange(height), 1 + width * height // 50_000):
        pixels[rows] = _undistorted(camera, *np.meshgrid(np.arange(width), rows))
    if not (np.abs(pixels - (width / 2, height / 2)) < (1.5 * width, 1.5 * height)).all():
        raise InputError(
            f"camera.distortion: {list(camera.distortion)} cannot be undone in the picture's corners. Check that the "
            "order is k1, k2, p1, p2, k3, or calibrate again with the board in the corners too."
        )
    columns, rows = pixels[..., 0], pixels[..., 1]
    widest = float(np.hypot(*camera.pinhole.slopes(columns, rows)).max()) + 2 / camera.fx
    return _Table(pixels, np.stack([columns.min(0), columns.max(0)]), np.stack([rows.min(1), rows.max(1)]), widest)


def _undistorted(camera: DistortedCamera, columns: Array, rows: Array) -> Array:
    """By Newton's method; not a number where the lens maps no single ray to the pixel."""
    x, y = wanted_x, wanted_y = camera.pinhole.slopes(columns, rows)
    with np.errstate(all="ignore"):
        for _ in range(_NEWTON_STEPS):
            found_x, found_y, (xx, xy, yy) = _distorted(camera.distortion, x, y)
            off_x, off_y = found_x - wanted_x, found_y - wanted_y
            determinant: Array = xx * yy - xy * xy
            done = (np.hypot(off_x * camera.fx, off_y * camera.fy) < _PRECISION_PX) & (determinant > 0) & (xx > 0)
            if done.all():
                break
            x, y = x - (yy * off_x - xy * off_y) / determinant, y - (xx * off_y - xy * off_x) / determinant
    return np.where(done[..., None], np.stack([x * camera.fx + camera.cx, y * camera.fy + camera.cy], axis=-1), np.nan)
