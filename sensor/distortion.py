"""One oversized pinhole render gives two pictures: the lens's, and the pinhole's."""

import numpy as np
from scipy import ndimage

from ..core.geometry.camera import Camera
from ..core.geometry.lens import DistortedCamera
from ..core.geometry.transforms import Array
from .develop import FULL_WELL

_SHARP_UP_TO = 1.5  # rendered pixels to one of the picture's
_OFFSETS = [((n + 0.5) / 16 - 0.5, (n * 7 % 16 + 0.5) / 16 - 0.5) for n in range(16)]


def through_lens(light: Array, camera: DistortedCamera) -> Array:
    """Cubic, since linear interpolation would be sharp in some rings and soft in others."""
    places = (camera.pinhole_pixels - camera.covered[:2]).transpose(2, 0, 1)[::-1]
    picture = _sampled(light, places, order=3)
    # Where the lens squeezes many rendered pixels into one, a single sample would alias.
    steps = np.gradient(places, axis=(1, 2))
    lengths = [np.maximum(np.hypot(*step), 1) for step in steps]
    if (squeezed := np.maximum(*lengths) > _SHARP_UP_TO).any():
        down, across = (
            step[:, squeezed] * np.sqrt(1 - length[squeezed] ** -2) for step, length in zip(steps, lengths, strict=True)
        )
        centres = places[:, squeezed]
        samples = (_sampled(light, centres + y * down + x * across, order=1) for y, x in _OFFSETS)
        picture[squeezed] = sum(samples) / len(_OFFSETS)
    if camera.blind is not None:
        picture[camera.blind] = 0
    return np.clip(picture, 0, FULL_WELL)


def _sampled(light: Array, places: Array, order: int) -> Array:
    channels = [
        ndimage.map_coordinates(light[..., n], places, order=order, mode="mirror") for n in range(light.shape[2])
    ]
    return np.stack(channels, axis=-1)


def through_pinhole(light: Array, camera: Camera) -> Array:
    covered = camera.covered
    return light[camera.pinhole.covered.shifted(-covered.left, -covered.top).slices]
