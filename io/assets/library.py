"""Find textures and HDRIs in folders from ambientCG and Poly Haven, and decode textures."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np
from PIL import Image, ImageFile

from ...core.errors import InputError
from ...core.geometry.transforms import Array
from ...core.plan import AssetFile, Assets, EnvironmentFile
from ...recipe.settings import Recipe
from ..discovery import files_below
from ..images import SUFFIXES, UNDECODABLE, decoded, opened, pictures_among
from ..picture_depth import Source

TEXTURE_SIDE_PX = 2048
HDRI_WIDTH_PX = 4096
FLOAT_SUFFIXES = (".hdr", ".exr")
_RESOLUTION = r"[_-](?P<k>\d+)k(?:-(?:jpg|png|hdr))?"
_COLOUR_MAP = re.compile(r"_(color|colour|col|diff|diffuse|albedo|base_?color)(_?\d+)?$")
_OTHER_MAP = re.compile(
    r"_(ambientocclusion|ao|arm|bump|disp|displacement|emission|height|mask|metal|metalness|nor|nor_dx|nor_gl|normal"
    r"|normaldx|normalgl|nrm|opacity|preview|rgh|rough|roughness|spec|specular|tonemapped|translucent)$"
)
_FLOAT_MAGIC = (b"#?", b"v/1\x01")


def find_assets(recipe: Recipe) -> Assets:
    folders, environment, procedures = recipe.assets, recipe.environment, recipe.procedures or ()
    if "photo" in procedures and not folders.photos:
        raise InputError("procedures: 'photo' needs assets.photos, a folder of photographs of your workplace.")
    if "environment" in procedures and not (environment.file and environment.file.is_file()):
        given = f", and {environment.file} is none" if environment.file else ""
        raise InputError(f"procedures: 'environment' needs environment.file, a .blend file{given}.")
    file = environment.file if "environment" in procedures else None
    return Assets(
        _textures(folders.textures) if folders.textures else (),
        _hdris(folders.hdris) if folders.hdris else (),
        _photos(folders.photos) if folders.photos else (),
        (EnvironmentFile(file, environment.region),) if file else (),
    )


def read_texture(asset: AssetFile) -> Array:
    """sRGB bytes, shrunk to what a backdrop needs."""
    with _opened(asset) as (image, source):
        image.draft("RGB", (TEXTURE_SIDE_PX, TEXTURE_SIDE_PX))
        picture = decoded(image, source, is_map=bool(_COLOUR_MAP.search(_stem(asset))))
    picture.thumbnail((TEXTURE_SIDE_PX, TEXTURE_SIDE_PX), Image.Resampling.BOX)
    return np.asarray(picture)


def _textures(folder: Path) -> tuple[AssetFile, ...]:
    files = list(_files(folder, "assets.textures"))
    pictures = [file for file in _pictures(files) if _name(file).suffix not in FLOAT_SUFFIXES]
    floats = [file for file in files if _name(file).suffix in FLOAT_SUFFIXES and not file.member]
    found = [file for file in (*pictures, *floats) if _COLOUR_MAP.search(_stem(file))]
    # Beside real colour maps, other pictures are previews. Without any, it is a folder of plain photographs.
    found = found or [file for file in pictures if not _OTHER_MAP.search(_stem(file))]
    if not found:
        raise InputError(f"assets.textures: {folder} holds no colour map, such as *_Color.jpg or *_diff_1k.jpg.")
    return checked_headers(_one_resolution_each(found, TEXTURE_SIDE_PX))


def _photos(folder: Path) -> tuple[AssetFile, ...]:
    if not (found := _pictures(_files(folder, "assets.photos"))):
        raise InputError(f"assets.photos: {folder} holds no picture ({', '.join(SUFFIXES)}).")
    return checked_headers(found)


def _hdris(folder: Path) -> tuple[AssetFile, ...]:
    floats = [file for file in _files(folder, "assets.hdris") if _name(file).suffix in FLOAT_SUFFIXES]
    maps = {file for file in floats if _OTHER_MAP.search(_stem(file)) or _COLOUR_MAP.search(_stem(file))}
    found = [file for file in floats if _name(file).suffix == ".hdr" or file not in maps]  # textures come as .exr too
    if not found:
        raise InputError(f"assets.hdris: {folder} holds no .hdr or .exr panorama.")
    return checked_headers(_one_resolution_each(found, HDRI_WIDTH_PX))


def _files(folder: Path, key: str) -> Iterator[AssetFile]:
    if not folder.is_dir():
        raise InputError(f"{key}: {folder} is not a folder.")
    for path in files_below(folder):
        if path.suffix.lower() != ".zip":
            yield AssetFile(path)
            continue
        with _stream(AssetFile(path)) as stream:
            names = sorted(zipfile.ZipFile(stream).namelist())
        yield from (AssetFile(path, name) for name in names if not PurePosixPath(name).name.startswith("."))


def _pictures(files: Iterable[AssetFile]) -> list[AssetFile]:
    by_path = {file.path / file.member.lstrip("/") if file.member else file.path: file for file in files}
    return [by_path[path] for path in pictures_among(by_path)]


def _name(asset: AssetFile) -> PurePosixPath:
    return PurePosixPath((asset.member or asset.path.name).lower())


def _stem(asset: AssetFile) -> str:
    return re.sub(_RESOLUTION, "", _name(asset).stem)


def _one_resolution_each(files: Sequence[AssetFile], wanted_px: int) -> list[AssetFile]:
    """An asset that was downloaded twice counts once, at the resolution nearest to the wanted one."""
    best: dict[object, tuple[float, AssetFile]] = {}
    for file in files:
        stated = re.search(_RESOLUTION, _name(file).stem)
        misfit = abs(np.log2(max(int(stated["k"]), 1) * 1024 / wanted_px) - 0.1) if stated else 0
        key = _stem(file) if stated else file
        if key not in best or misfit < best[key][0]:
            best[key] = misfit, file
    return [file for _, file in best.values()]


def checked_headers(files: Sequence[AssetFile]) -> tuple[AssetFile, ...]:
    """Only the headers: decoding a whole library would take longer than a small job."""
    for file in files:
        if _name(file).suffix not in FLOAT_SUFFIXES:
            with _opened(file):
                pass
        elif not read_bytes(file, 4).startswith(_FLOAT_MAGIC):
            raise InputError(f"{file} is not an HDR or EXR picture. Download it again, or remove it.")
    return tuple(files)


def read_bytes(asset: AssetFile, count: int = -1) -> bytes:
    with _stream(asset) as stream:
        return stream.read(count)


@contextmanager
def _opened(asset: AssetFile) -> Iterator[tuple[ImageFile.ImageFile, Source]]:
    with _stream(asset) as stream, ExitStack() as stack:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, 20_000**2  # both websites offer 16K textures
        stack.callback(setattr, Image, "MAX_IMAGE_PIXELS", limit)
        source = stream if asset.member else asset.path
        yield stack.enter_context(opened(source, _name(asset))), source


@contextmanager
def _stream(asset: AssetFile) -> Iterator[IO[bytes]]:
    try:
        with asset.path.open("rb") as file, zipfile.ZipFile(file).open(asset.member) if asset.member else file as found:
            yield found
    except (*UNDECODABLE, zipfile.BadZipFile) as error:
        raise InputError(f"{asset} cannot be read ({error}). Download it again, or remove it.") from None
