"""Cameras with OpenCV's lens models. Each pixel's ray goes through the lens, so labels stay exact."""

from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import ArrayLike

from ..errors import InputError
from .box import Box
from .camera import Camera
from .transforms import Array

# Off the axis. The picture is made from a pinhole's, which grows without bound towards 90 degrees.
WIDEST_ANGLE_DEG = 80
_NEWTON_STEPS = 30
_PRECISION_PX = 1e-4
_MARGIN_PX = 3


class _Table(NamedTuple):
    """Where the pinhole sees each pixel, and the bounds of that for each column and row."""

    pixels: Array
    column_spans: Array
    row_spans: Array
    widest_slope: float
    blind: Array | None


@dataclass(frozen=True)
class DistortedCamera(Camera):
    """OpenCV's ordinary model, with up to 14 coefficients."""

    distortion: tuple[float, ...]

    @property
    def pinhole(self) -> Camera:
        return Camera(self.width, self.height, self.fx, self.fy, self.cx, self.cy)

    @property
    def coefficients(self) -> Array:
        return np.array(self.distortion)

    @property
    def pinhole_pixels(self) -> Array:
        """Height x width x 2: the column and row at which the pinhole sees each pixel."""
        return _table(self).pixels

    @property
    def blind(self) -> Array | None:
        return _table(self).blind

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
        columns, rows = _table(self)[1:3]
        across = (columns[1] >= pinhole_box.left - 1) & (columns[0] <= pinhole_box.right)
        down = (rows[1] >= pinhole_box.top - 1) & (rows[0] <= pinhole_box.bottom)
        return Box.around(down[:, None] & across)

    def project(self, points: Array) -> Array:
        x, y = self.distorted(points[..., 0] / points[..., 2], points[..., 1] / points[..., 2])
        return np.stack([x * self.fx + self.cx, y * self.fy + self.cy], axis=-1)

    def slopes(self, columns: ArrayLike, rows: ArrayLike) -> tuple[Array, Array]:
        """For whole pixels within the picture."""
        pixels = self.pinhole_pixels[np.asarray(rows), np.asarray(columns)]
        return super().slopes(pixels[..., 0], pixels[..., 1])

    def distorted(self, x: Array, y: Array) -> tuple[Array, Array]:
        return _through(self._tilt, *self._bent(x, y)[:2])

    def undistorted(self, wanted_x: Array, wanted_y: Array) -> tuple[Array, Array, Array]:
        """The slopes that `distorted` maps to these, by Newton's method, and which of them are blind."""
        x, y = wanted_x, wanted_y = _through(np.linalg.inv(self._tilt), wanted_x, wanted_y)
        with np.errstate(all="ignore"):
            for _ in range(_NEWTON_STEPS):
                found_x, found_y, (xx, xy, yx, yy) = self._bent(x, y)
                off_x, off_y = found_x - wanted_x, found_y - wanted_y
                determinant: Array = xx * yy - xy * yx
                done = (np.hypot(off_x * self.fx, off_y * self.fy) < _PRECISION_PX) & (determinant > 0) & (xx > 0)
                if done.all():
                    break
                x, y = x - (yy * off_x - xy * off_y) / determinant, y - (xx * off_y - yx * off_x) / determinant
        if not (done & (np.hypot(x, y) < np.tan(np.radians(WIDEST_ANGLE_DEG)))).all():
            raise InputError(
                f"camera.distortion: {list(self.distortion)} cannot be undone in the picture's corners. Check that the "
                "order is k1, k2, p1, p2, k3, or calibrate again with the board in the corners too."
            )
        return x, y, ~done

    @property
    def _all_coefficients(self) -> tuple[float, ...]:
        return (*self.distortion, *[0.0] * 14)[:14]

    @property
    def _tilt(self) -> Array:
        """The projection onto a sensor that is turned about x and then about y."""
        angles = self._all_coefficients[12:]
        (cos_x, cos_y), (sin_x, sin_y) = np.cos(angles), np.sin(angles)
        return np.array([[cos_x, 0, 0], [-sin_x * sin_y, cos_y, 0], [sin_y, -cos_y * sin_x, cos_y * cos_x]])

    def _bent(self, x: Array, y: Array) -> tuple[Array, Array, tuple[Array, ...]]:
        """Before the tilt, with the derivatives xx, xy, yx and yy."""
        k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, _, _ = self._all_coefficients
        squared = x * x + y * y
        radial = 1 + squared * (k1 + squared * (k2 + squared * k3))
        rise = 2 * (k1 + squared * (2 * k2 + squared * 3 * k3))
        if k4 or k5 or k6:
            divisor = 1 + squared * (k4 + squared * (k5 + squared * k6))
            radial = radial / divisor
            rise = (rise - 2 * radial * (k4 + squared * (2 * k5 + squared * 3 * k6))) / divisor
        bent_x = x * radial + 2 * p1 * x * y + p2 * (squared + 2 * x * x)
        bent_y = y * radial + 2 * p2 * x * y + p1 * (squared + 2 * y * y)
        xx, yy = radial + rise * x * x + 2 * p1 * y + 6 * p2 * x, radial + rise * y * y + 6 * p1 * y + 2 * p2 * x
        xy = yx = rise * x * y + 2 * p1 * x + 2 * p2 * y
        if s1 or s2 or s3 or s4:
            bent_x, bent_y = bent_x + squared * (s1 + s2 * squared), bent_y + squared * (s3 + s4 * squared)
            across, down = 2 * s1 + 4 * s2 * squared, 2 * s3 + 4 * s4 * squared
            xx, xy, yx, yy = xx + across * x, xy + across * y, yx + down * x, yy + down * y
        return bent_x, bent_y, (xx, xy, yx, yy)


@dataclass(frozen=True)
class FisheyeCamera(DistortedCamera):
    """OpenCV's fisheye model: the distance from the centre is a polynomial in the angle off the axis."""

    projection: ClassVar[str] = "fisheye"

    @property
    def widest_angle(self) -> float:
        """In radians: the limit, or less where the polynomial turns back."""
        angles = np.linspace(0, np.radians(WIDEST_ANGLE_DEG), 4001)
        return float(angles[np.logical_and.accumulate(self._radius.deriv()(angles) > 0.05)][-1])

    @property
    def notes(self) -> list[str]:
        if self.blind is None:
            return []
        return [
            f"The fisheye is rendered to {np.degrees(self.widest_angle):.0f} degrees off its axis. "
            f"The {max(self.blind.mean(), 0.001):.1%} of each picture beyond that is black, and has no labels."
        ]

    def areas(self, pinhole_pixels: Array) -> Array:
        """An ideal fisheye's, since the polynomial says nothing beyond the picture."""
        angles = np.arctan(np.hypot(*self.pinhole.slopes(pinhole_pixels[..., 0], pinhole_pixels[..., 1])))
        return np.cos(angles) ** 3 / np.sinc(angles / np.pi)

    def distorted(self, x: Array, y: Array) -> tuple[Array, Array]:
        slope = np.maximum(np.hypot(x, y), 1e-12)
        scale = self._radius(np.arctan(slope)) / slope
        return x * scale, y * scale

    def undistorted(self, wanted_x: Array, wanted_y: Array) -> tuple[Array, Array, Array]:
        """Blind pixels get the slopes of the rim."""
        known = np.linspace(0, self.widest_angle, 16001)
        radii, wanted = self._radius(known), np.maximum(np.hypot(wanted_x, wanted_y), 1e-12)
        scale = np.tan(np.interp(wanted, radii, known)) / wanted
        return wanted_x * scale, wanted_y * scale, wanted > radii[-1]

    @property
    def _radius(self) -> Polynomial:
        k1, k2, k3, k4 = self.distortion
        return Polynomial([0, 1, 0, k1, 0, k2, 0, k3, 0, k4])


def _through(homography: Array, x: Array, y: Array) -> tuple[Array, Array]:
    if not homography[2, :2].any():
        return x, y
    across, down, scale = (row[0] * x + row[1] * y + row[2] for row in homography)
    return across / scale, down / scale


@lru_cache(maxsize=2)
def _table(camera: DistortedCamera) -> _Table:
    width, height, pinhole = camera.width, camera.height, camera.pinhole
    pixels, blind, widest = np.empty((height, width, 2), np.float32), np.empty((height, width), bool), 0.0
    for band in np.array_split(np.arange(height), min(1 + width * height // 50_000, height)):
        x, y, blind[band] = camera.undistorted(*pinhole.slopes(*np.meshgrid(np.arange(width), band)))
        pixels[band] = np.stack([x * camera.fx + camera.cx, y * camera.fy + camera.cy], axis=-1)
        widest = max(widest, float(np.hypot(x, y).max()))
    if blind.mean() > 0.8:
        raise InputError(
            f"camera.distortion: a fisheye with {list(camera.distortion)} and fx = {camera.fx:g} leaves most of the "
            "picture black. Check that fx is in pixels, and that the numbers are k1 to k4 of OpenCV's fisheye model."
        )
    columns, rows = pixels[..., 0], pixels[..., 1]
    spans = np.stack([columns.min(0), columns.max(0)]), np.stack([rows.min(1), rows.max(1)])
    return _Table(pixels, *spans, widest + 2 / camera.fx, blind if blind.any() else None)
