"""A colour sensor sees one colour at each pixel. A pattern names those of the first two rows, such as rggb."""

import numpy as np
from scipy import ndimage

from ..core.geometry.transforms import Array

_SITES = [np.s_[row::2, column::2] for row in (0, 1) for column in (0, 1)]
_OF_FOUR = np.array([[1, 2, 1], [2, 4, 2], [1, 2, 1]]) / 4
_OF_TWO = np.array([[0, 1, 0], [1, 4, 1], [0, 1, 0]]) / 4


def mosaic(light: Array, pattern: str) -> Array:
    raw = np.empty(light.shape[:2], light.dtype)
    for site, colour in zip(_SITES, pattern, strict=True):
        raw[site] = light[site][..., "rgb".index(colour)]
    return raw


def demosaiced(raw: Array, pattern: str) -> Array:
    """Bilinear, as in most industrial cameras, which leaves coloured fringes on sharp edges."""
    sparse = np.zeros((3, *raw.shape), raw.dtype)
    for site, colour in zip(_SITES, pattern, strict=True):
        sparse["rgb".index(colour)][site] = raw[site]
    kernels = zip(sparse, (_OF_FOUR, _OF_TWO, _OF_FOUR), strict=True)
    return np.stack([ndimage.convolve(plane, kernel, mode="mirror") for plane, kernel in kernels], axis=-1)
