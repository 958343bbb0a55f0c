"""One oversized pinhole render gives two pictures: the lens's, and the pinhole's own."""

import numpy as np
from scipy import ndimage

from ..core.camera import Camera
from ..core.geometry import Array
from ..core.lens import DistortedCamera
from .develop import FULL_WELL


def through_lens(light: Array, camera: DistortedCamera) -> Array:
    """Cubic, since linear interpolation would be sharp in some rings and soft in others."""
    places = (camera.pinhole_pixels - camera.covered[:2]).transpose(2, 0, 1)[::-1]
    channels = [ndimage.map_coordinates(light[..., channel], places, mode="mirror") for channel in range(3)]
    return np.clip(np.stack(channels, axis=-1), 0, FULL_WELL)


def through_pinhole(light: Array, camera: Camera) -> Array:
    covered = camera.covered
    return light[camera.pinhole.covered.shifted(-covered.left, -covered.top).slices]
