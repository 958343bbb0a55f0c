"""Photographs as cameras and labelling tools leave them: turned by EXIF, 16 bits deep, or with a palette."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from ..core.errors import InputError
from .discovery import MAX_FILES, files_below
from .files import file_hash

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
MAX_SIDE = 30_000


def pictures_below(folder: Path) -> list[Path]:
    return [path for path in files_below(folder) if path.suffix.lower() in SUFFIXES]


def upright_size(path: Path) -> tuple[int, int]:
    with _opened(path) as image:
        return (image.height, image.width) if _orientation(image) > 4 else image.size


def is_plain(path: Path, size: tuple[int, int]) -> bool:
    """Does every trainer see in this file what `open_picture` does?"""
    with _opened(path) as image:
        return image.size == size and _orientation(image) <= 1 and image.mode in ("RGB", "L")


def open_picture(path: Path, size: tuple[int, int], wanted: tuple[int, int] | None = None) -> Image.Image:
    """In RGB, turned as it was labelled at `size`, and resized to `wanted`."""
    with _opened(path) as image:
        labelled_as_stored = _orientation(image) > 4 and image.size == size and image.width != image.height
        picture = image if labelled_as_stored else ImageOps.exif_transpose(image)
        if picture.size != size:
            raise InputError(
                f"{path} has {picture.width} x {picture.height} pixels, but its labels are for {size[0]} x {size[1]}."
            )
        if picture.mode.startswith("I"):  # Pillow would clip it to white
            picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        return picture.convert("RGB").resize(wanted or size, Image.Resampling.BICUBIC, reducing_gap=3)


def fitted(size: tuple[int, int], longer_side: int, step: int = 1) -> tuple[int, int]:
    width, height = (max(round(side * longer_side / max(size) / step), 1) * step for side in size)
    return width, height


def content_hash(path: Path) -> str:
    with _reading(path):
        status = path.stat()
        return _hash_of_version(path, status.st_ino, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=MAX_FILES)
def _hash_of_version(path: Path, *_version: int) -> str:
    return file_hash(path).hex()


def _orientation(image: Image.Image) -> int:
    if image.format == "TIFF":  # Pillow turns these itself
        return 1
    # The base class's method reads the header alone, where PNG's decodes the picture.
    return int(Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1))


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    with _reading(path), Image.open(path) as image:
        yield image


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"Cannot read the picture {path}: {getattr(error, 'strerror', None) or error}.") from None
