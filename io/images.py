"""The one loader of the pictures that users bring: turned by EXIF, of any depth, in any colour model."""

import io
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path, PurePath

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from ..core.errors import InputError
from . import picture_depth as depth
from .discovery import MAX_FILES, files_below
from .files import file_hash, names_in
from .picture_depth import FULL_16_BITS, Source

SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".jpe", ".jif", ".mpo", ".png", ".apng", ".bmp", ".dib", ".tif", ".tiff", ".webp"),
    *(".heic", ".heif", ".hif", ".avif", ".pgm", ".ppm", ".pbm", ".pnm", ".pfm", ".jp2", ".j2k", ".jpx", ".jpf"),
    *(".gif", ".tga", ".qoi", ".pcx", ".psd", ".ras", ".sgi", ".dds"),
)
# These are pictures too. They are listed with the others, so that opening one says what to do with it.
UNREADABLE_SUFFIXES = (
    *(".exr", ".hdr", ".jxl", ".jxr", ".pam", ".dcm", ".fits", ".raw", ".dng", ".cr2", ".cr3", ".crw", ".nef", ".nrw"),
    *(".arw", ".orf", ".rw2", ".raf", ".pef", ".srw"),
)
MAX_SIDE = 30_000
UNDECODABLE = (OSError, SyntaxError, ValueError, EOFError, RuntimeError, IndexError, Image.DecompressionBombError)
_MOST_NEIGHBOURS, _NEIGHBOURS_BYTES = 256, 256 << 20
_surveying = threading.Lock()


def pictures_below(folder: Path) -> list[Path]:
    return pictures_among(files_below(folder))


def pictures_among[Name: PurePath](files: Iterable[Name]) -> list[Name]:
    """A raw file beside its JPEG is the same photograph."""
    found = [file for file in files if file.suffix.lower() in SUFFIXES + UNREADABLE_SUFFIXES]
    if all(file.suffix.lower() in SUFFIXES for file in found):
        return found
    readable = {file.with_suffix("") for file in found if file.suffix.lower() in SUFFIXES}
    return [file for file in found if file.suffix.lower() in SUFFIXES or file.with_suffix("") not in readable]


def upright_size(path: Path) -> tuple[int, int]:
    with _reading(path), opened(path, path) as image:
        return (image.height, image.width) if _orientation(image) > 4 else image.size


def is_plain(path: Path, size: tuple[int, int]) -> bool:
    """Does every trainer and browser see in this file what `open_picture` does?"""
    with _reading(path), opened(path, path) as image:
        common = image.format in ("JPEG", "MPO", "PNG", "BMP", "WEBP") and image.mode in ("RGB", "L")
        unusual = _orientation(image) > 1 or image.has_transparency_data or depth.is_deep(image)
        return common and not unusual and image.size == size


def open_picture(path: Path, size: tuple[int, int], wanted: tuple[int, int] | None = None) -> Image.Image:
    """In RGB, turned as it was labelled at `size`, and resized to `wanted`."""
    if (picture := load_picture(path, size)).size != size:
        raise InputError(
            f"{path} has {picture.width} x {picture.height} pixels, but its labels are for {size[0]} x {size[1]}."
        )
    return picture.resize(wanted, Image.Resampling.BICUBIC, reducing_gap=3) if wanted else picture


def load_picture(path: Path, labelled_size: tuple[int, int] | None = None) -> Image.Image:
    """In RGB, and upright unless only the stored pixels have the size that it was labelled at."""
    with _reading(path), opened(path, path) as image:
        return decoded(image, path, labelled_size)


def load_map(content: Path | bytes, mode: str) -> Image.Image | None:
    """A mesh's texture or a label's mask, as stored: EXIF does not turn it. None if it cannot be read."""
    source = io.BytesIO(content) if isinstance(content, bytes) else content
    with suppress(*UNDECODABLE), opened(source, PurePath(getattr(source, "name", ""))) as image:
        return (_in_8_bits(image, source, is_map=True) if image.mode[0] in "IF" else image).convert(mode)
    return None


def decoded(
    image: ImageFile.ImageFile, source: Source, labelled_size: tuple[int, int] | None = None, is_map: bool = False
) -> Image.Image:
    """A material's map is no photograph: it uses its type's whole range, and its alpha is not transparency."""
    orientation, picture = _orientation(image), _in_8_bits(image, source, is_map)
    as_stored = orientation > 4 and picture.size == labelled_size and picture.width != picture.height
    if picture.mode == "CMYK" and "icc_profile" in picture.info:
        picture = _through_profile(picture)
    if picture.has_transparency_data and not is_map:
        picture = picture.convert("RGBA")
        if picture.getchannel("A").getbbox():  # some cameras leave the fourth byte at 0
            picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)
    picture = picture.convert("RGB")
    picture.info.clear()
    if orientation > 1 and not as_stored:
        picture.getexif()[ExifTags.Base.Orientation] = orientation
        ImageOps.exif_transpose(picture, in_place=True)
    return picture


def opened(source: Source, name: PurePath) -> ImageFile.ImageFile:
    """With only its header read. The content decides, for phones save HEIC under .jpg too."""
    if name.suffix.lower() in UNREADABLE_SUFFIXES:
        raise ValueError(f"{name.suffix} files are not read, so convert it to PNG or TIFF, or move it away")
    with suppress(UnidentifiedImageError):
        if not depth.is_in_deep_planes(image := Image.open(source)):
            return image
        if isinstance(source, Path):
            image.close()
        return depth.UnusualTiff(source)
    if name.suffix.lower() in (".tif", ".tiff"):
        return depth.UnusualTiff(source)
    import pillow_heif  # only now, since it loads slowly

    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    return Image.open(source)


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


def _in_8_bits(image: ImageFile.ImageFile, source: Source, is_map: bool) -> Image.Image:
    if not depth.is_deep(image) or image.mode == "CMYK":
        return image
    stated, values = depth.stated_white(image), depth.deep_values(image, source)
    if stated or is_map:
        return depth.in_8_bits(values, stated or (1 if values.dtype.kind == "f" else FULL_16_BITS))
    if (white := depth.least_white(values)) < FULL_16_BITS and isinstance(source, Path):
        folder = source.absolute().parent
        with _surveying:
            white = max(white, _white_in(folder, source.suffix, image.size, image.mode, folder.stat().st_mtime_ns))
    return depth.in_8_bits(values, white)


@lru_cache(maxsize=256)
def _white_in(folder: Path, suffix: str, size: tuple[int, int], mode: str, _version: int) -> float:
    """That of the folder's pictures of one kind, so that a dark frame stays darker than the others."""
    names = sorted(name for name in names_in(folder) if name.endswith(suffix) and not name.startswith("."))
    white, spent = 0.0, 0
    for place in np.random.default_rng(0).permutation(len(names))[:_MOST_NEIGHBOURS].tolist():
        path = folder / names[place]
        with suppress(InputError), _reading(path), opened(path, path) as image:  # it is refused when its turn comes
            if (image.size, image.mode) == (size, mode) and depth.is_deep(image) and not depth.stated_white(image):
                values = depth.deep_values(image, path)
                white, spent = max(white, depth.least_white(values)), spent + values.nbytes
        if white >= FULL_16_BITS or spent > _NEIGHBOURS_BYTES:
            break
    return min(white, FULL_16_BITS)


def _through_profile(picture: Image.Image) -> Image.Image:
    from PIL import ImageCms

    with suppress(ImageCms.PyCMSError):  # without a sound profile, Pillow's plain formula is left
        profile, srgb = io.BytesIO(picture.info["icc_profile"]), ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(picture, profile, srgb, outputMode="RGB") or picture
    return picture


def _orientation(image: Image.Image) -> int:
    if image.format == "TIFF":  # Pillow turns these itself
        return 1
    # The base class's method reads the header alone, where PNG's decodes the picture.
    stated = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
    return int(stated) if stated is not None and stated in range(1, 9) else 1


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UNDECODABLE as error:
        raise InputError(f"Cannot read the picture {path}: {getattr(error, 'strerror', None) or error}.") from None
