"""Encoding pictures, masks and depth maps."""

import struct
import zlib

import imageio.v3 as iio
import numpy as np
from pycocotools import mask as coco_mask

from ..core.geometry.transforms import Array
from ..recipe.settings import FileSettings
from .picture_depth import FULL_RANGE_SOFTWARE

_FILTER_UP = 2


def encode_picture(colours: Array, settings: FileSettings) -> bytes:
    if settings.picture == "png":
        return _deep_png(colours) if colours.dtype == np.uint16 else encode_png(colours)
    return iio.imwrite("<bytes>", colours, plugin="pillow", extension=".jpg", quality=settings.jpeg_quality)


def encode_png(pixels: Array) -> bytes:
    """Run-length matching is several times faster than zlib's default, and as small on masks and depth."""
    return iio.imwrite("<bytes>", pixels, plugin="pillow", extension=".png", compress_type=zlib.Z_RLE)


def encode_mask(mask: Array) -> bytes:
    """A grey PNG of 0 and 255, five times as fast as Pillow, which weighs row filters that a mask does not need."""
    rows = np.zeros((len(mask), 1 + mask.shape[1]), np.uint8)
    np.negative(mask.view(np.uint8), out=rows[:, 1:])
    return _png(mask.shape, 8, rows)


def _deep_png(picture: Array) -> bytes:
    """Pillow writes no colour of 16 bits. Each row is stored as its difference from the one above."""
    values = picture.astype(">u2").reshape(len(picture), -1).view(np.uint8)
    rows = np.full((len(values), 1 + values.shape[1]), _FILTER_UP, np.uint8)
    rows[:, 1:] = values
    rows[1:, 1:] -= values[:-1]
    return _png(picture.shape, 16, rows, b"tEXtSoftware\0" + FULL_RANGE_SOFTWARE.encode())


def _png(shape: tuple[int, ...], bits: int, filtered_rows: Array, *more_chunks: bytes) -> bytes:
    packer = zlib.compressobj(strategy=zlib.Z_RLE)
    head = b"IHDR" + struct.pack(">IIBB3x", shape[1], shape[0], bits, 2 * (len(shape) == 3))
    chunks = head, *more_chunks, b"IDAT" + packer.compress(filtered_rows.data) + packer.flush(), b"IEND"
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def encode_rle(mask: Array) -> dict[str, object]:
    code = coco_mask.encode(np.asfortranarray(mask))
    return {"size": [int(side) for side in code["size"]], "counts": code["counts"].decode()}
