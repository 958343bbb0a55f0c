"""Encoding pictures, masks and depth maps."""

import struct
import zlib

import imageio.v3 as iio
import numpy as np
from pycocotools import mask as coco_mask

from ..core.geometry.transforms import Array
from ..recipe.settings import FileSettings


def encode_picture(colours: Array, settings: FileSettings) -> bytes:
    if settings.picture == "png":
        return encode_png(colours)
    return iio.imwrite("<bytes>", colours, plugin="pillow", extension=".jpg", quality=settings.jpeg_quality)


def encode_png(pixels: Array) -> bytes:
    """Run-length matching is several times faster than zlib's default, and as small on masks and depth."""
    return iio.imwrite("<bytes>", pixels, plugin="pillow", extension=".png", compress_type=zlib.Z_RLE)


def encode_mask(mask: Array) -> bytes:
    """A grey PNG of 0 and 255, five times as fast as Pillow, which weighs row filters that a mask does not need."""

    def chunk(content: bytes) -> bytes:
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    (height, width), packer = mask.shape, zlib.compressobj(strategy=zlib.Z_RLE)
    rows = np.zeros((height, 1 + width), np.uint8)
    np.negative(mask.view(np.uint8), out=rows[:, 1:])
    head, pixels = struct.pack(">IIB4x", width, height, 8), packer.compress(rows.data) + packer.flush()
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + head) + chunk(b"IDAT" + pixels) + chunk(b"IEND")


def encode_rle(mask: Array) -> dict[str, object]:
    code = coco_mask.encode(np.asfortranarray(mask))
    return {"size": [int(side) for side in code["size"]], "counts": code["counts"].decode()}
