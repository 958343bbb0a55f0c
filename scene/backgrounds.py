"""Backdrops at infinity, looked up pixel by pixel. Cycles would spend every sample on them to find the same."""

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation

from ..core.colour import Rgb, luminance, to_linear
from ..core.geometry.transforms import Array
from ..core.plan import Shot

_LINEAR = to_linear(np.arange(256) / 255).astype(np.float32)
_SMALLEST_CROP = 0.55


def panorama_background(pixels: Array, rotation_rad: tuple[float, float, float], shot: Shot) -> Array:
    camera, (height, width, _) = shot.camera, pixels.shape
    turn = (Rotation.from_euler("xyz", rotation_rad).as_matrix() @ shot.camera_from_world[:3, :3].T).astype(np.float32)
    across, down = (s.astype(np.float32) for s in camera.slopes(np.arange(camera.width), np.arange(camera.height)))
    x, y, z = (row[0] * across + (row[1] * down + row[2])[:, None] for row in turn)
    columns = np.arctan2(y, x) * np.float32(-width / (2 * np.pi)) + np.float32(width / 2 - 0.5)
    rows = np.clip(np.arctan2(np.sqrt(x * x + y * y), z) * np.float32(height / np.pi) - 0.5, 0, height - 1.001)
    left, top = np.floor(columns), np.floor(rows)
    first, flat = top.astype(np.int32) * width, pixels.reshape(-1, 3)
    pair = first + left.astype(np.int32) % width, first + (left.astype(np.int32) + 1) % width
    corners = ([flat.take(column + row, axis=0, mode="clip") for column in pair] for row in (0, width))
    upper, lower = (_between(one, other, columns - left) for one, other in corners)
    return _defocused(_between(upper, lower, rows - top), shot)


def even_background(colour: Rgb, shot: Shot) -> Array:
    return np.full((shot.camera.height, shot.camera.width, 3), colour, np.float32)


def photo_background(photo: Array, brightness: float, shot: Shot) -> Array:
    size, (zoom, across, down) = np.array([shot.camera.width, shot.camera.height]), shot.crop
    whole = np.array(photo.shape[1::-1])
    extent = size * (whole / size).min() * (1 - zoom * (1 - _SMALLEST_CROP))
    corner = np.maximum(whole - extent, 0) * (across, down)
    left, top, right, bottom = np.concatenate([corner, np.minimum(corner + extent, whole)])
    piece = Image.fromarray(photo).resize(size.tolist(), Image.Resampling.BICUBIC, (left, top, right, bottom))
    light = _LINEAR[np.asarray(piece)]
    return _defocused(light * np.float32(brightness / _mean_light(photo)), shot)


def photo_surroundings(photo: Array) -> Array:
    """A panorama with the photograph's colours and a mean of 1, from which the parts take light and reflections."""
    light = _LINEAR[np.asarray(Image.fromarray(photo).resize((64, 64), Image.Resampling.BOX))] / _mean_light(photo)
    # Half of it is even, for the photograph shows no lamp and no ceiling.
    even = np.sqrt(light.mean(axis=(0, 1)))
    return np.concatenate([light, light[:, ::-1]], axis=1) / 2 + (even + (even.max() < 0.1)) / 2


def _mean_light(photo: Array) -> np.float32:
    return np.float32(max(luminance(_LINEAR[photo[::8, ::8]]).mean(), 1e-3))


def _between(one: Array, other: Array, fraction: Array) -> Array:
    other -= one
    other *= fraction[..., None]
    other += one
    return other


def _defocused(background: Array, shot: Shot) -> Array:
    deviation = shot.defocus_px / 4  # of a disc of that width
    return ndimage.gaussian_filter(background, deviation, axes=(0, 1), truncate=2.5) if deviation > 0.3 else background
