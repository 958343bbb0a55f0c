"""Encoding pictures, masks and depth maps."""

import zlib

import imageio.v3 as iio
import numpy as np
from pycocotools import mask as coco_mask

from ..core.geometry import Array
from ..recipe.settings import FileSettings


def encode_picture(colours: Array, settings: FileSettings) -> bytes:
    if settings.picture == "png":
        return encode_png(colours)
    return iio.imwrite("<bytes>", colours, plugin="pillow", extension=".jpg", quality=settings.jpeg_quality)


def encode_png(pixels: Array) -> bytes:
    """Run-length matching is several times faster than zlib's default, and as small on masks and depth."""
    return iio.imwrite("<bytes>", pixels, plugin="pillow", extension=".png", compress_type=zlib.Z_RLE)


def encode_rle(mask: Array) -> dict[str, object]:
    code = coco_mask.encode(np.asfortranarray(mask))
    return {"size": [int(side) for side in code["size"]], "counts": code["counts"].decode()}
