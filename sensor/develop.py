"""Linear light to sRGB bytes: exposure, noise and a tone curve."""

import numpy as np

from ..core.colour import to_srgb
from ..core.geometry import Array
from ..core.seeds import Random, log_uniform
from ..recipe.settings import SensorSettings
from .exposure import MID_GREY

_KNEE = 0.55
_FULL_WELL = 4.0
_READ_NOISE_SHARE = 0.02
_STEPS = 2**16


def _tone_curve() -> Array:
    """sRGB up to the knee; above it highlights roll off, as in a camera, instead of clipping."""
    light = np.linspace(0, _FULL_WELL, _STEPS)
    rolled = np.where(light < _KNEE, light, 1 - (1 - _KNEE) * np.exp((_KNEE - light) / (1 - _KNEE)))
    return np.rint(255 * to_srgb(rolled)).astype(np.uint8)


_TONE_CURVE = _tone_curve()


def develop(linear: Array, gain: float, settings: SensorSettings, rng: Random) -> Array:
    light = np.clip(np.nan_to_num(linear * np.float32(gain), copy=False), 0, _FULL_WELL)
    low, high = settings.noise
    if settings.enabled and high:
        at_mid_grey = log_uniform(rng, low, high) if low else rng.uniform(0, high)
        # Shot noise grows with the root of the signal; read noise is there in the dark too.
        variance = light * np.float32((1 - _READ_NOISE_SHARE) / MID_GREY) + np.float32(_READ_NOISE_SHARE)
        light += np.float32(at_mid_grey) * np.sqrt(variance) * rng.standard_normal(light.shape, np.float32)
    return _TONE_CURVE[np.clip(light * np.float32((_STEPS - 1) / _FULL_WELL) + 0.5, 0, _STEPS - 1).astype(np.uint16)]
