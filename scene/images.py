"""Pixels into and out of Blender's images."""

import tempfile
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..core.colour import luminance, to_srgb
from ..core.errors import InputError, PartSynthError
from ..core.geometry.transforms import Array
from ..core.plan import AssetFile, Assets, Panorama
from ..io.assets.library import FLOAT_SUFFIXES, HDRI_WIDTH_PX, TEXTURE_SIDE_PX, read_bytes, read_texture
from .environment import loaded_environment

_BRIGHTEST_INDOORS = 12.0  # times the mean light
_HAZE = 0.03  # of the mean light: lifts a night or studio HDRI, in which whole views would be black


def read_float_image(path: Path, widest_px: int | None = None, channels: int = 3) -> Array | None:
    """Linear light with the top row first, or None if Blender cannot decode the file."""
    image: Any = bpy.data.images.load(str(path))
    try:
        width, height = image.size
        if not width:
            return None
        if widest_px and width > widest_px:
            width, height = widest_px, max(1, height * widest_px // width)
            image.scale(width, height)
        pixels = np.empty((height, width, image.channels), np.float32)
        image.pixels.foreach_get(pixels.ravel())
        return pixels[::-1, :, :channels]
    finally:
        bpy.data.images.remove(image)


def new_image(name: str, pixels: Array) -> Any:
    """From sRGB bytes or linear floats. Four channels are four separate patterns."""
    height, width, channels = pixels.shape
    is_float = pixels.dtype != np.uint8
    rgba = np.ones((height, width, 4), np.float32)
    rgba[..., :channels] = pixels[::-1] if is_float else pixels[::-1] * np.float32(1 / 255)
    image: Any = bpy.data.images.new(name, width, height, alpha=channels == 4, float_buffer=is_float)
    if channels == 4:
        image.alpha_mode = "CHANNEL_PACKED"
    image.pixels.foreach_set(rgba.ravel())
    return image


@lru_cache(maxsize=8)
def texture_pixels(asset: AssetFile) -> Array:
    if Path(asset.member or asset.path).suffix.lower() in FLOAT_SUFFIXES:
        return np.rint(255 * to_srgb(_float_asset(asset, TEXTURE_SIDE_PX))).astype(np.uint8)
    return read_texture(asset)


@lru_cache(maxsize=2)
def hdri_pixels(hdri: AssetFile | str) -> Array:
    """Scaled to a mean of about 1, which makes a lamp's strength mean the same in every HDRI."""
    asset = hdri if isinstance(hdri, AssetFile) else _shipped_hdri(hdri)
    pixels = np.asarray(np.nan_to_num(_float_asset(asset, HDRI_WIDTH_PX), posinf=0)).clip(0)
    mean = float(_mean_over_sphere(luminance(pixels)))
    if not mean > 0:
        raise InputError(f"{asset} is all black. Download it again, or remove it.")
    return np.ascontiguousarray(pixels * np.float32(1 / mean) + np.float32(_HAZE))


def panorama_pixels(panorama: Panorama) -> Array:
    pixels = _indoor_pixels(panorama.hdri) if panorama.indoors else hdri_pixels(panorama.hdri)
    return (luminance(pixels)[..., None] if panorama.grey else pixels) * np.array(panorama.tint, np.float32)


@lru_cache(maxsize=8)
def _indoor_pixels(hdri: AssetFile | str) -> Array:
    """Balanced to white, as a camera would, so that bare metal stays grey. Without a sun, few samples light it well."""
    pixels = hdri_pixels(hdri)
    light = luminance(pixels)[..., None]
    pixels = (pixels + light) / (1 + light / _BRIGHTEST_INDOORS)
    return pixels / _mean_over_sphere(pixels).astype(np.float32)


def _mean_over_sphere(pixels: Array) -> Array:
    solid_angles = np.sin((np.arange(len(pixels)) + 0.5) / len(pixels) * np.pi)
    return np.average(pixels.mean(axis=1), axis=0, weights=solid_angles)


def check_assets(assets: Assets) -> None:
    """Decodes each file, for only that finds one that is cut short."""
    for texture in (*assets.textures, *assets.photos):
        texture_pixels(texture)
    for hdri in assets.hdris:
        hdri_pixels(hdri)
    for environment in assets.environments:
        loaded_environment(environment)


def _float_asset(asset: AssetFile, widest_px: int) -> Array:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = asset.path
        if asset.member:
            path = Path(folder, f"unpacked{Path(asset.member).suffix}")
            path.write_bytes(read_bytes(asset))
        pixels = read_float_image(path, widest_px) if path.is_file() else None
    if pixels is None:
        raise InputError(f"{asset} cannot be read; it may be cut short. Download it again, or remove it.")
    return pixels


def _shipped_hdri(name: str) -> AssetFile:
    folder = bpy.utils.system_resource("DATAFILES", path="studiolights/world")  # type: ignore[attr-defined]
    path = Path(folder, f"{name}.exr")
    if not path.is_file():
        raise PartSynthError(f"This Blender lacks its HDRI {path.name}. Set assets.hdris to a folder of HDRIs.")
    return AssetFile(path)
