"""Camera calibrations as OpenCV, ROS and BOP write them."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from ..core.errors import InputError
from ..recipe.camera import CameraSettings
from ..recipe.kinds import Place
from ..recipe.schema import parse
from ..recipe.text import MAX_BYTES, read_yaml, recipe_as_raw

_MATRIX = ("cameramatrix", "camk", "k", "mtx", "m1", "intrinsicmatrix", "intrinsics")
_DISTORTION = ("distortioncoefficients", "distcoeffs", "distcoeff", "d", "dist", "d1", "distortion")
_MODELS = ("plumb_bob", "rational_polynomial", "radtan", "")


def calibrated(settings: CameraSettings) -> CameraSettings:
    """With the file's numbers in place of its name. K is scaled if the recipe asks for another size of picture."""
    if not (path := settings.calibration):
        return settings
    if stated := [key for key in ("fx", "fy", "cx", "cy", "distortion") if getattr(settings, key) is not None]:
        raise InputError(f"camera.{stated[0]} is given beside camera.calibration. Remove one of the two.")
    try:
        found = parse(CameraSettings, recipe_as_raw(_values(_entries(path))), Place("camera", path.parent))
    except OSError as error:
        raise InputError(f"camera.calibration: cannot read {path}: {error.strerror}.") from None
    except (InputError, ValueError, ElementTree.ParseError) as error:
        raise InputError(f"camera.calibration: {path.name} cannot be used: {str(error).rstrip('.')}.") from None
    if not (found.width and found.height):
        if not (settings.width and settings.height):
            raise InputError(f"camera.calibration: {path.name} lacks the picture's size. Give camera.width and height.")
        found = replace(found, width=settings.width, height=settings.height)
    camera = found.pinhole
    scale = settings.width / camera.width if settings.width else (settings.height or camera.height) / camera.height
    width, height = round(camera.width * scale), round(camera.height * scale)
    if settings.height and abs(settings.height - height) > 1:
        raise InputError(
            f"camera.calibration: {path.name} is for {camera.width} x {camera.height}, which has another shape than "
            f"{settings.width} x {settings.height}. Leave camera.height unset."
        )
    if scale != 1:
        camera = camera.resized(width, settings.height or height)
    return replace(settings, **vars(camera), distortion=found.distortion, calibration=None)


def _entries(path: Path) -> dict[str, Any]:
    """By key, in lower case and without underscores."""
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError("it is over 8 MiB")
    document: Any
    if path.suffix.lower() == ".xml":
        document = {
            item.tag: item.findtext("data", item.text or "").split() for item in ElementTree.fromstring(content)
        }
    else:  # OpenCV's first line is not YAML, nor are the tabs that indent some JSON
        document = read_yaml(re.sub(rb"%YAML:.*", b"", content, count=1).replace(b"\t", b" "), path.name)
    if not isinstance(document, dict) or not document:
        raise ValueError("it holds no keys and values")
    if all(key.isdecimal() and isinstance(entry, dict) for key, entry in document.items()):  # BOP's scene_camera.json
        if len({tuple(_numbers(entry.get("cam_K", []))) for entry in document.values()}) > 1:
            raise ValueError("its images differ in cam_K")
        document = next(iter(document.values()))
    return {key.lower().replace("_", ""): value for key, value in document.items()}


def _numbers(value: Any) -> list[float]:
    if isinstance(value, dict):
        return _numbers(value.get("data", []))
    return [number for item in value for number in _numbers(item)] if isinstance(value, list) else [float(value)]


def _values(entries: dict[str, Any]) -> dict[str, Any]:
    def first(*keys: str) -> list[float]:
        return next((_numbers(entries[key]) for key in keys if key in entries), [])

    matrix, distortion = first(*_MATRIX), first(*_DISTORTION)
    if not matrix and all(key in entries for key in ("fx", "fy", "cx", "cy")):
        matrix = [*first("fx"), 0, *first("cx"), 0, *first("fy"), *first("cy"), 0, 0, 1]
    if len(matrix) != 9:
        raise ValueError("it has no camera_matrix or K of nine numbers, nor fx, fy, cx and cy")
    if matrix[1] or matrix[3] or matrix[6:] != [0, 0, 1]:
        raise ValueError("its matrix is skewed or transposed; it must be [fx, 0, cx, 0, fy, cy, 0, 0, 1]")
    if entries.get("distortionmodel", "") not in _MODELS or any(first("fisheyemodel")) or any(distortion[5:]):
        raise ValueError("its lens is a fisheye, or needs more than OpenCV's five coefficients")
    sides = (*first("imagewidth", "width"), *first("imageheight", "height")) or first("imagesize")
    values: dict[str, Any] = dict(zip(("width", "height"), sides, strict=False))
    lens = distortion[:5] if any(distortion) else None
    return values | {"fx": matrix[0], "cx": matrix[2], "fy": matrix[4], "cy": matrix[5], "distortion": lens}
