"""The depth that a camera with a pattern projector would measure. It measures disparity, and so do its flaws."""

import numpy as np
from scipy import ndimage

from ..core.frame import Labels
from ..core.geometry.transforms import Array, unit
from ..core.seeds import Random
from ..recipe.sensor import DepthSensorSettings

_BASELINE_PER_DISTANCE = 0.075
_SPECKLE_PX = 1.5  # its errors come in patches as large as the window that it matches
_RAGGED_DEG = 4.0


def measured_depth(
    labels: Labels, normals: Array, shine: Array, focus_m: float, settings: DepthSensorSettings, rng: Random
) -> Array:
    """In metres, and 0 where it fails. `shine` is by instance id, from 0 for matt to 1 for polished metal."""
    camera, hit = labels.camera, labels.depth_m > 0
    scale = camera.fx * (settings.baseline_m or _BASELINE_PER_DISTANCE * focus_m)
    disparity = scale / np.where(hit, labels.depth_m, np.inf)

    # A point is in shadow if one further right meets the projector's pattern at the same column, or before it.
    columns = np.arange(camera.width) - disparity
    ahead = np.minimum.accumulate(columns[:, :0:-1], axis=1)[:, ::-1]
    shadowed = np.pad(ahead <= columns[:, :-1], ((0, 0), (0, 1)))

    x, y = np.broadcast_arrays(*camera.slopes(np.arange(camera.width), np.arange(camera.height)[:, None]))
    facing = np.abs(np.sum(normals * unit(np.stack([x, y, np.ones_like(x)], axis=-1)), axis=-1))
    tilt_deg = np.degrees(np.arccos(np.minimum(facing, 1)))
    grazing = tilt_deg + _RAGGED_DEG * _speckle(rng, hit.shape) > settings.grazing_deg
    patches = _speckle(rng, hit.shape, 3 * _SPECKLE_PX)
    chance = patches.argsort(axis=None).argsort().reshape(hit.shape) / hit.size
    mirrored = chance < settings.shiny_loss * shine[labels.instance_map]

    disparity = disparity + settings.noise_px * _speckle(rng, hit.shape)
    if settings.step_px:
        disparity = np.rint(disparity / settings.step_px) * settings.step_px
    valid = hit & ~(shadowed | grazing | mirrored) & (disparity > 0)
    return (scale / np.where(valid, disparity, np.inf)).astype(np.float32)


def _speckle(rng: Random, shape: tuple[int, ...], size_px: float = _SPECKLE_PX) -> Array:
    field = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), size_px, mode="wrap")
    return field / field.std()
