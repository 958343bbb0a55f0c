"""Linear light to a picture, by way of a camera's lens, sensor and processor. Every blur is centred on the labels."""

import io

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter
from scipy import ndimage

from ..core.colour import luminance, to_srgb
from ..core.geometry.transforms import Array
from ..core.seeds import Random, leaning_low, log_uniform
from ..recipe.kinds import Range
from ..recipe.sensor import SensorSettings
from .bayer import demosaiced, mosaic
from .exposure import MID_GREY
from .motion import smeared

FULL_WELL = 4.0
_KNEE = 0.55
_STEPS = 2**16
_LEAST_BLUR_PX = 0.3
_SHARPEN_PX = 1.2


def exposed(linear: Array, gain: float) -> Array:
    light = linear * np.float32(gain)
    light[np.isnan(light)] = 0
    return light.clip(0, FULL_WELL, out=light)


def develop(light: Array, settings: SensorSettings, rng: Random, noise: Random) -> Array:
    """Each flaw has a random stream of its own, so changing one changes no other. `noise` is for single pixels.

    A mono sensor is given one channel. The picture has no third axis unless it is in colour.
    """
    is_raw, pattern = settings.channels == "bayer", settings.mosaic
    lens, colour, grain, tone, output = rng.spawn(5)
    if settings.enabled:
        light = _blurred(light, settings, lens) * _vignette(light.shape, leaning_low(lens, settings.vignette))
        red, blue = 2 ** (settings.white_balance * colour.uniform(-1, 1, 2))
        if settings.channels != "mono":
            light *= np.array([red, 1, blue], np.float32)
        if colour.random() < settings.monochrome and settings.channels == "rgb":
            light, pattern = luminance(light)[..., None], None
    if pattern := pattern or ("rggb" if is_raw else None):
        light = mosaic(light, pattern)[..., None]
    if settings.enabled:
        shot, read = _level(grain, settings.noise), _level(grain, settings.read_noise)
        if shot or read:  # shot noise grows with the root of the signal; read noise is there in the dark too
            deviation = np.sqrt(light * np.float32(shot**2 / MID_GREY) + np.float32(read**2))
            light += deviation * noise.standard_normal(light.shape, np.float32)
    if pattern and not is_raw:
        light = demosaiced(light[..., 0], pattern)
    light = light[..., 0] if light.shape[2] == 1 else light
    contrast, saturation = tone.uniform(*settings.contrast), tone.uniform(*settings.saturation)
    sharpen, quality = (
        leaning_low(output, settings.sharpen),
        int(output.integers(*settings.jpeg_quality, endpoint=True)),
    )
    is_compressed = output.random() < settings.jpeg_share
    if is_raw or not settings.enabled:
        contrast, saturation, sharpen, is_compressed = 0, 1, 0, False
    if settings.bits > 8:
        picture = _deep(_tones(light, contrast, settings.linear), saturation, sharpen, settings.bits)
    else:
        picture = _processed(_bytes(light, contrast, settings.linear), saturation, sharpen, quality * is_compressed)
    return in_three_channels(picture) if settings.channels == "rgb" else picture


def in_three_channels(picture: Array) -> Array:
    return picture if picture.ndim == 3 else np.stack([picture] * 3, axis=-1)


def _processed(pixels: Array, saturation: float, sharpen: float, jpeg_quality: int) -> Array:
    picture = Image.fromarray(pixels)
    if saturation != 1:
        picture = ImageEnhance.Color(picture).enhance(saturation)
    if percent := round(100 * sharpen):
        picture = picture.filter(ImageFilter.UnsharpMask(_SHARPEN_PX, percent, 0))
    if jpeg_quality:
        picture.save(compressed := io.BytesIO(), "JPEG", quality=jpeg_quality)
        picture = Image.open(compressed)
    return np.asarray(picture)


def _deep(tones: Array, saturation: float, sharpen: float, bits: int) -> Array:
    """In the top bits of 16, where PNG has them, so that any reader shows the picture at its brightness."""
    if saturation != 1 and tones.ndim == 3:
        tones += np.float32(saturation - 1) * (tones - luminance(tones)[..., None])
    if sharpen:
        tones += np.float32(sharpen) * (
            tones - ndimage.gaussian_filter(tones, _SHARPEN_PX, axes=(0, 1), mode="nearest")
        )
    return np.rint(tones.clip(0, 1) * (2**bits - 1)).astype(np.uint16) << (16 - bits)


def _level(rng: Random, span: Range) -> float:
    return log_uniform(rng, *span) if span[0] else leaning_low(rng, span)


def _blurred(light: Array, settings: SensorSettings, rng: Random) -> Array:
    deviation, length = leaning_low(rng, settings.blur_px), leaning_low(rng, settings.motion_px)
    angle = rng.uniform(0, np.pi)
    light = smeared(light, length * np.cos(angle), length * np.sin(angle))
    if deviation > _LEAST_BLUR_PX:
        light = ndimage.gaussian_filter(light, deviation, axes=(0, 1), mode="nearest", truncate=3)
    return light


def _vignette(shape: tuple[int, ...], corner_loss: float) -> Array:
    down, across = (np.square(np.arange(side, dtype=np.float32) - (side - 1) / 2) for side in shape[:2])
    return (1 - (down[:, None] + across) * np.float32(corner_loss / (down[0] + across[0])))[..., None]


def _tones(light: Array, contrast: float, linear: bool) -> Array:
    """From 0 to 1. sRGB up to the knee; above it highlights roll off, as in a camera, instead of clipping."""
    if linear:
        tones = light.clip(0, 1)
    else:
        tones = to_srgb(np.where(light < _KNEE, light, 1 - (1 - _KNEE) * np.exp((_KNEE - light) / (1 - _KNEE))))
    return tones + contrast * (tones**2 * (3 - 2 * tones) - tones) if contrast else tones


def _bytes(light: Array, contrast: float, linear: bool) -> Array:
    curve = np.rint(255 * _tones(np.linspace(0, FULL_WELL, _STEPS), contrast, linear)).astype(np.uint8)
    return curve.take((light * np.float32((_STEPS - 1) / FULL_WELL) + 0.5).astype(np.int32), mode="clip")
