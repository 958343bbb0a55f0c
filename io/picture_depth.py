"""Pictures of more than 8 bits: their values, which Pillow partly drops, and which of them is white."""

import sys
from pathlib import Path
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageFile

from ..core.geometry.transforms import Array

Source = Path | IO[bytes]
FULL_16_BITS = 65535
FULL_RANGE_SOFTWARE = "PartSynth"  # its PNG files have white at 65535, however dark they are
_WHITES = (255, 1023, 4095, 16383, FULL_16_BITS)
_SWAPPED_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


class UnusualTiff(ImageFile.ImageFile):
    """What Pillow does not know: floats in colour or of 16 or 64 bits, and 16 bits in planes."""

    format = "TIFF"

    def _open(self) -> None:
        import tifffile

        assert self.fp
        self.fp.seek(0)
        self.page = tifffile.TiffFile(self.fp).pages.first
        self._mode, self._size = "F", (self.page.imagewidth, self.page.imagelength)
        if self.page.samplesperpixel > 4 or self.width * self.height > (Image.MAX_IMAGE_PIXELS or np.inf):
            raise ValueError("it has too many pixels, or more than four channels")


def is_deep(image: ImageFile.ImageFile) -> bool:
    """From the header alone."""
    return image.mode[0] in "IF" or ";16" in _raw_mode(image) or _ppm_white(image) > 255


def is_in_deep_planes(image: ImageFile.ImageFile) -> bool:
    """A TIFF with one 16-bit colour after the other, which Pillow decodes wrongly."""
    if image.format != "TIFF" or image.mode not in ("RGB", "RGBA"):
        return False
    tags = image.getexif()
    bits = int(np.max(tags.get(ExifTags.Base.BitsPerSample, 8)))
    return tags.get(ExifTags.Base.PlanarConfiguration) == 2 and bits > 8


def deep_values(image: ImageFile.ImageFile, source: Source) -> Array:
    """Height x width x channels, as stored."""
    if isinstance(image, UnusualTiff):
        values = image.page.asarray()
        return np.atleast_3d(np.moveaxis(values, 0, -1) if image.page.axes[0] == "S" else values)
    if image.mode[0] in "IF":
        return np.atleast_3d(np.asarray(image))
    if image.format == "PPM":
        assert image.fp
        image.fp.seek(image.tile[0].offset)
        return np.frombuffer(image.fp.read(6 * image.width * image.height), ">u2").reshape(image.height, -1, 3)
    # Pillow keeps only the high byte of 16-bit colour. Told of the other byte order, it keeps the low one.
    raw_mode = _raw_mode(image)
    if raw_mode == "LA;16B":
        return _decoded_as(image, "RGBA").view(">u2")
    high = np.asarray(image).astype(np.uint16) << 8
    with Image.open(source) as again:
        return high | _decoded_as(again, raw_mode[:-1] + _SWAPPED_ORDER[raw_mode[-1]])


def stated_white(image: ImageFile.ImageFile) -> int | None:
    """Where the header tells it. Ask before decoding."""
    if image.info.get("Software") == FULL_RANGE_SOFTWARE:
        return FULL_16_BITS
    if 255 < _ppm_white(image) < FULL_16_BITS:
        return FULL_16_BITS if image.mode == "I" else _ppm_white(image)  # Pillow stretches the grey ones
    return 4095 if image.format == "TIFF" and image.getexif().get(ExifTags.Base.BitsPerSample) == 12 else None


def least_white(values: Array) -> float:
    """The top of the smallest usual range that holds these: cameras store 10, 12 or 14 bits as they come."""
    light = values[..., : 1 if values.shape[2] < 3 else 3]
    if values.dtype.kind == "f":  # filters overshoot, and leave stray values
        finite = light[np.isfinite(light)]
        peak = float(np.quantile(finite, 0.9999)) if finite.size else 0
        if peak <= 16:
            return 1 if peak <= 2 else peak
        return next((white for white in _WHITES if peak <= 1.1 * white), peak)
    used, peak = int(np.bitwise_or.reduce(light, axis=None)), float(light.max())
    if not used & 15 and used.bit_count() > 4:  # fewer bits, moved to the top
        return max(FULL_16_BITS, peak)
    return next((white for white in _WHITES if peak <= white), peak)


def in_8_bits(values: Array, white: float) -> Image.Image:
    steps = white if values.dtype.kind == "f" else white + 1
    scaled = np.nan_to_num(values.astype(np.float32)).clip(0, white) * np.float32(256 / steps)
    if values.shape[2] in (2, 4) and (opaque := float(values[..., -1].max())) > 0:  # alpha has a separate range
        scaled[..., -1] = np.nan_to_num(values[..., -1]) * (255.5 / opaque)
    pixels = scaled.clip(0, 255).astype(np.uint8)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _raw_mode(image: ImageFile.ImageFile) -> str:
    if image.format not in ("PNG", "TIFF") or not image.tile:
        return ""
    return str(arguments[0] if isinstance(arguments := image.tile[0].args, tuple) else arguments)


def _ppm_white(image: ImageFile.ImageFile) -> int:
    if image.format == "PPM" and image.tile and isinstance(arguments := image.tile[0].args, tuple):
        return arguments[-1] if image.tile[0].codec_name == "ppm" or image.mode == "I" else 0
    return 0


def _decoded_as(image: ImageFile.ImageFile, raw_mode: str) -> Array:
    image.tile = [
        tile._replace(args=(raw_mode, *tile.args[1:]) if isinstance(tile.args, tuple) else raw_mode)
        for tile in image.tile
    ]
    return np.asarray(image)
