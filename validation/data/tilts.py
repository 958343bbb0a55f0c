"""By which angle and scale two pictures are most alike. On rings about the centre, both are mere shifts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from ...core.geometry.transforms import Array

_SIDE = 64
_RING_RATIO = 1.07
_RADII = 0.2 * _RING_RATIO ** np.arange(30)  # in halves of the shorter side
_ANGLES = np.linspace(0, 2 * np.pi, 96, endpoint=False)
_HARMONICS = np.arange(1, 21)
_SHIFTS = np.arange(-9, 10)
_SHORT_LIST = 16

# For each shift, which ring of the copy meets each ring of the original, and whether there is one.
_MET = np.arange(len(_RADII)) + _SHIFTS[:, None]
_OVERLAP = ((_MET >= 0) & (len(_RADII) > _MET)).astype(np.float32)
_MET = _MET.clip(0, len(_RADII) - 1)
_WAVES = np.exp(1j * np.outer(_HARMONICS, _ANGLES)).astype(np.complex64)


@dataclass(frozen=True)
class Tilt:
    """`matrix` takes a row and a column of the original, from -1 to 1, to the copy's."""

    likeness: float
    original: int
    angle_deg: float
    matrix: Array


def pattern_of(grey: Array) -> Array:
    """Light and dark against their surroundings, and nothing in the corners that tilting has filled."""
    small = np.asarray(Image.fromarray(grey).resize((_SIDE, _SIDE), Image.Resampling.BOX), np.float32)
    kept = (~_filling(small)).astype(np.float32)
    fine, coarse = (
        ndimage.gaussian_filter(small * kept, sigma) / (ndimage.gaussian_filter(kept, sigma) + 1e-6)
        for sigma in (0.7, 4)
    )
    return (fine - coarse) * kept


def rings_of(pattern: Array, aspect: float) -> Array:
    """Rings x harmonics, for a picture that is `aspect` times as wide as high."""
    around = np.array([np.sin(_ANGLES), np.cos(_ANGLES)]) / _half_sides(aspect)[:, None]
    places = (around[:, None] * _RADII[:, None] + 1) * _SIDE / 2 - 0.5
    rings = ndimage.map_coordinates(pattern, places, order=1) * _RADII[:, None] ** 0.5
    return np.fft.rfft(rings)[:, _HARMONICS].astype(np.complex64)


class Originals:
    def __init__(self, patterns: list[Array], aspects: list[float]) -> None:
        self._aspects = aspects
        self._rings = np.array([rings_of(*pair) for pair in zip(patterns, aspects, strict=True)])
        self._strengths = np.abs(self._rings).reshape(len(aspects), -1)
        self._norms = np.sqrt((np.abs(self._rings) ** 2).sum(axis=2) @ _OVERLAP.T) + 1e-3

    def tilts(self, pattern: Array, aspect: float) -> Iterator[Tilt]:
        """The best for each of the likeliest originals. Those are found by strengths alone, which no turn changes."""
        shifted = rings_of(pattern, aspect)[_MET] * _OVERLAP[..., None]
        shifted /= np.linalg.norm(shifted, axis=(1, 2), keepdims=True) + 1e-3
        bounds = (self._strengths @ np.abs(shifted).reshape(len(_SHIFTS), -1).T / self._norms).max(axis=1)
        listed = np.argsort(-bounds)[:_SHORT_LIST]
        # Harmonics x (mirrored or not, and shifts) x originals
        products = np.concatenate([shifted, shifted.conj()]).transpose(2, 0, 1) @ self._rings[listed].conj().T
        likeness = (products.T @ _WAVES).real / np.tile(self._norms[listed], 2)[..., None]
        for original, table in zip(listed.tolist(), likeness, strict=True):
            mirrored, shift, step = np.unravel_index(table.argmax(), (2, len(_SHIFTS), len(_ANGLES)))
            cos, sin = np.cos(_ANGLES[step]), np.sin(_ANGLES[step])
            turn = np.array([[cos, sin], [-sin, cos]]) * [[-1 if mirrored else 1], [1]] * _RING_RATIO ** _SHIFTS[shift]
            matrix = turn * _half_sides(self._aspects[original]) / _half_sides(aspect)[:, None]
            yield Tilt(float(table.max()), original, float(np.degrees(_ANGLES[step])), matrix)


def _half_sides(aspect: float) -> Array:
    return np.array([1, aspect]) / min(aspect, 1)


def _filling(small: Array) -> Array:
    """Four corners of one flat tone, unless that is a plain backdrop."""
    at_corners = [0, 0, -1, -1], [0, -1, 0, -1]
    regions, _ = ndimage.label(np.abs(small - np.median(small[at_corners])) < 4)
    filling = np.isin(regions, regions[at_corners])
    if not regions[at_corners].all() or filling[_SIDE // 3 : -_SIDE // 3, _SIDE // 3 : -_SIDE // 3].any():
        return np.zeros_like(filling)
    return ndimage.binary_dilation(filling, np.ones((3, 3)))
