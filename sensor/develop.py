"""Linear light to sRGB bytes, by way of a camera's lens, sensor and processor. Every blur is centred on the labels."""

import io

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter
from scipy import ndimage

from ..core.colour import luminance, to_srgb
from ..core.geometry.transforms import Array
from ..core.seeds import Random, leaning_low, log_uniform
from ..recipe.kinds import Range
from ..recipe.realism import SensorSettings
from .exposure import MID_GREY

FULL_WELL = 4.0
_KNEE = 0.55
_STEPS = 2**16
_LEAST_BLUR_PX, _LEAST_MOTION_PX = 0.3, 1.0


def _tone_curve() -> Array:
    """sRGB up to the knee; above it highlights roll off, as in a camera, instead of clipping."""
    light = np.linspace(0, FULL_WELL, _STEPS)
    return to_srgb(np.where(light < _KNEE, light, 1 - (1 - _KNEE) * np.exp((_KNEE - light) / (1 - _KNEE))))


_TONES = _tone_curve()


def exposed(linear: Array, gain: float) -> Array:
    return np.fmin(np.fmax(linear * np.float32(gain), 0), FULL_WELL)  # these two also clear what is not a number


def develop(light: Array, settings: SensorSettings, rng: Random, noise: Random) -> Array:
    """Each flaw has a random stream of its own, so changing one changes no other. `noise` is for single pixels."""
    if not settings.enabled:
        return _bytes(light, contrast=0)
    lens, colour, grain, tone, output = rng.spawn(5)
    light = _blurred(light, settings, lens) * _vignette(light.shape, leaning_low(lens, settings.vignette))
    red, blue = 2 ** (settings.white_balance * colour.uniform(-1, 1, 2))
    light *= np.array([red, 1, blue], np.float32)
    if colour.random() < settings.monochrome:
        light = luminance(light)
    shot, read = _level(grain, settings.noise), _level(grain, settings.read_noise)
    if shot or read:  # shot noise grows with the root of the signal; read noise is there in the dark too
        deviation = np.sqrt(light * np.float32(shot**2 / MID_GREY) + np.float32(read**2))
        light += deviation * noise.standard_normal(light.shape, np.float32)
    picture = Image.fromarray(_bytes(light, tone.uniform(*settings.contrast))).convert("RGB")
    picture = ImageEnhance.Color(picture).enhance(tone.uniform(*settings.saturation))
    if percent := round(100 * leaning_low(output, settings.sharpen)):
        picture = picture.filter(ImageFilter.UnsharpMask(1.2, percent, 0))
    quality = int(output.integers(*settings.jpeg_quality, endpoint=True))
    if output.random() < settings.jpeg_share:
        picture.save(compressed := io.BytesIO(), "JPEG", quality=quality)
        picture = Image.open(compressed)
    return np.asarray(picture)


def _level(rng: Random, span: Range) -> float:
    return log_uniform(rng, *span) if span[0] else leaning_low(rng, span)


def _blurred(light: Array, settings: SensorSettings, rng: Random) -> Array:
    deviation, length = leaning_low(rng, settings.blur_px), leaning_low(rng, settings.motion_px)
    angle = rng.uniform(0, np.pi)
    if length > _LEAST_MOTION_PX:
        reach = int(np.ceil(length / 2))
        path = np.linspace(-length / 2, length / 2, 8 * reach + 1)
        rows, columns = (
            np.maximum(1 - np.abs(np.arange(-reach, reach + 1)[:, None] - along * path), 0)
            for along in (np.sin(angle), np.cos(angle))
        )
        kernel = rows @ columns.T
        light = ndimage.convolve(light, (kernel / kernel.sum())[..., None], mode="nearest")
    if deviation > _LEAST_BLUR_PX:
        light = ndimage.gaussian_filter(light, deviation, axes=(0, 1), mode="nearest", truncate=3)
    return light


def _vignette(shape: tuple[int, ...], corner_loss: float) -> Array:
    down, across = (np.square(np.arange(side, dtype=np.float32) - (side - 1) / 2) for side in shape[:2])
    return (1 - (down[:, None] + across) * np.float32(corner_loss / (down[0] + across[0])))[..., None]


def _bytes(light: Array, contrast: float) -> Array:
    curve = np.rint(255 * (_TONES + contrast * (_TONES**2 * (3 - 2 * _TONES) - _TONES))).astype(np.uint8)
    return curve.take((light * np.float32((_STEPS - 1) / FULL_WELL) + 0.5).astype(np.int32), mode="clip")
