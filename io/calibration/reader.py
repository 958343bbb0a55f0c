"""Camera calibrations as OpenCV, ROS, Kalibr, MATLAB, Open3D, RealSense and BOP write them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import BadZipFile

from ...core.errors import InputError
from ...core.geometry.camera import Camera
from ...recipe.camera import CameraSettings
from ...recipe.kinds import Place
from ...recipe.schema import parse
from ...recipe.text import recipe_as_raw
from .lenses import lens_of, stated_model
from .values import Entry, entries_of

_MATRIX = re.compile(r"(cam(era)?)?(k|m|mtx|mat(rix)?|intrinsics?(mat(rix)?|param(eter)?s)?)|kmat(rix)?")
_PAIRS = ("focallengths?|fc", "principalpoint|cc")
_SINGLES = (
    "(cam)?(fx|fu|mu)|focal(length)?x",
    "(cam)?(fy|fv|mv)|focal(length)?y",
    "(cam)?(cx|cu|u0|ppx)|principal(point)?x",
    "(cam)?(cy|cv|v0|ppy)|principal(point)?y",
)
_SIDES = ("(image|img|cam(era)?|frame)?(width|w)", "(image|img|cam(era)?|frame)?(height|h)")
_SIZE = "(image|img|cam(era)?|frame)?(size|resolution|shape|dim(ension)?s?)"
# What calibrations hold beside the camera: poses, the board, errors, and the rectified picture.
_BESIDE = re.compile(
    r"^([rtpqef]|[rt](vecs?|mat)|(cam)?[rt](w2c|m2c|cam.*|imu.*|cn.*|b[cs]|lr|rl)|bodyt.*|tlr|p(mat(rix)?))$"
    r"|rotat|transl|transf|extrins|pose|posit|orient|quat|rectif|^projection(mat(rix)?)?$|reproj|error|rms|std|deviat"
    r"|covar|points|corners|board|pattern|grid|square|marker|^new|optimal|essential|fundamental|homograph|baseline"
    r"|fov|fieldofview|roi|stamp|viewer|sensorsize|pixelsize|imu|gravity|range|undistorted"
)
_MOST_CAMERAS = 500
_SKEW_PX = 0.1

Group = tuple[str, ...]


def calibrated(settings: CameraSettings) -> CameraSettings:
    """With the file's numbers in place of its name. K is scaled if the recipe asks for another size of picture."""
    if settings.calibration:
        settings = _with_file(settings, settings.calibration)
    # One spelling for each lens, so that a dataset is not taken for another.
    if settings.projection == "fisheye":
        return replace(settings, distortion=tuple(settings.lens.coefficients.tolist()))
    return replace(settings, projection=None) if settings.projection == "pinhole" else settings


def _with_file(settings: CameraSettings, path: Path) -> CameraSettings:
    if stated := [key for key in ("fx", "fy", "cx", "cy") if getattr(settings, key) is not None]:
        raise InputError(f"camera.{stated[0]} is given beside camera.calibration. Remove one of the two.")
    try:
        found = _read(_of_one_camera(entries_of(path), settings), settings)
    except OSError as error:
        raise InputError(f"camera.calibration: cannot read {path}: {error.strerror}.") from None
    except (InputError, ValueError, ElementTree.ParseError, BadZipFile, RecursionError, LookupError) as error:
        raise InputError(f"camera.calibration: {path.name} cannot be used: {str(error).rstrip('.')}.") from None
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
    lens: dict[str, Any] = {"projection": found.projection, "distortion": found.distortion}
    return replace(settings, **vars(camera), **lens, calibration=None, calibration_entry="")


def _of_one_camera(entries: Sequence[Entry], settings: CameraSettings) -> list[Entry]:
    """Without those of the file's other cameras, and with the nearest to this one's matrix first."""
    groups: dict[Group, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(entry.group, []).append(entry)
    matrices = {group: found for group, members in groups.items() if (found := _matrix(members))}
    if not matrices:
        stated_model(entries)  # a model that is not supported is the likelier cause
        for entry in entries:
            if _MATRIX.fullmatch(entry.name) and entry.text.startswith("["):
                raise ValueError(f"its {entry.key} is not made of numbers: {entry.text[:200]}")
        raise ValueError("it has no camera_matrix or K of nine numbers, nor fx, fy, cx and cy")
    if len({numbers for _, numbers in matrices.values()}) > _MOST_CAMERAS:
        raise ValueError(f"it holds over {_MOST_CAMERAS} cameras")
    chosen = _chosen(matrices, groups, settings)
    matrix, numbers = matrices[chosen]
    others = {group for group in matrices if matrices[group][1] != numbers and group != chosen[: len(group)]}
    cameras = {entry.camera for entry, _ in matrices.values()} - {"", matrix.camera}

    def belongs(entry: Entry) -> bool:
        above = (entry.group[:depth] for depth in range(1, len(entry.group) + 1))
        return entry.camera not in cameras and others.isdisjoint(above)

    def named_in_full(entry: Entry) -> Entry:
        """Beside K1, dist_left may or may not be this camera's, so it must not be understood."""
        is_unsure = entry.camera not in ("", matrix.camera) and not _BESIDE.search(entry.name)
        return replace(entry, name=entry.camera + entry.name) if is_unsure else entry

    def distance(entry: Entry) -> tuple[int, int]:
        shared = max(depth for depth in range(len(chosen) + 1) if entry.group[:depth] == chosen[:depth])
        return -shared, len(entry.group)

    return sorted(map(named_in_full, filter(belongs, entries)), key=distance)


def _chosen(
    matrices: dict[Group, tuple[Entry, tuple[float, ...]]], groups: dict[Group, list[Entry]], settings: CameraSettings
) -> Group:
    names = {group: _camera_name(entry) for group, (entry, _) in matrices.items()}
    choices, left = ", ".join(list(names.values())[:20]), sorted(matrices, key=len)
    if wanted := settings.calibration_entry.lower():
        left = [g for g in left if f"{names[g].lower()}.".startswith(f"{wanted}.") or matrices[g][0].camera == wanted]
        if not left:
            raise ValueError(f"it has no camera '{settings.calibration_entry}'. Its cameras are: {choices}")
    for camera in ("", "color", "0", "1", "left"):
        if found := [g for g in left if matrices[g][0].camera == camera and (camera or not g)]:
            left = found
            break
    size = settings.width, settings.height
    left = [group for group in left if _sides(groups[group]) == size] or left
    if len({matrices[group][1] for group in left}) > 1:
        choices = ", ".join(names[group] for group in left[:20])
        raise ValueError(f"it holds several cameras. Set camera.calibration_entry to one of: {choices}")
    return left[0]


def _camera_name(matrix: Entry) -> str:
    """As the file spells it: cam1 for cam1.intrinsics, but left.K or M2 in full."""
    in_full = matrix.camera and "cam" not in matrix.key.rpartition(".")[0].lower() and len(matrix.numbers) == 9
    return matrix.key if in_full else matrix.key.rpartition(".")[0] or matrix.key


def _first(entries: Sequence[Entry], name: str, *counts: int) -> Entry | None:
    return next((entry for entry in entries if len(entry.numbers) in counts and re.fullmatch(name, entry.name)), None)


def _number(entries: Sequence[Entry], name: str) -> float:
    return entry.numbers[0] if (entry := _first(entries, name, 1)) else 0


def _sides(entries: Sequence[Entry]) -> tuple[float, float]:
    return _number(entries, _SIDES[0]), _number(entries, _SIDES[1])


def _matrix(entries: Sequence[Entry]) -> tuple[Entry, tuple[float, ...]] | None:
    """Its nine numbers, and the entry that holds them or the first of them."""
    if (whole := _first(entries, _MATRIX.pattern, 9)) and not _BESIDE.search("".join(whole.group[-1:])):
        return whole, whole.numbers
    for parts in (
        [_first(entries, "(camera)?intrinsics", 4)],
        [_first(entries, name, 2) for name in _PAIRS],
        [_first(entries, name, 1) for name in _SINGLES],
    ):
        if len(found := list(filter(None, parts))) == len(parts):
            fx, fy, cx, cy = (number for entry in found for number in entry.numbers)
            return found[0], (fx, _number(entries, "skew"), cx, 0, fy, cy, 0, 0, 1)
    return None


def _read(entries: Sequence[Entry], settings: CameraSettings) -> CameraSettings:
    found = _matrix([entry for entry in entries if entry.group == entries[0].group])
    assert found
    home = entries[0].group
    near = [entry for entry in entries if not any(_BESIDE.search(name) for name in entry.group if name not in home)]
    camera = _checked(_as_streamed(_camera(*found, near, settings), entries)).pinhole
    if settings.distortion is not None:  # the answer to whatever is not understood about the file's
        is_fisheye = not settings.projection and stated_model(near) == "fisheye"
        projection = "fisheye" if is_fisheye else settings.projection
        return _checked(camera, projection=projection, distortion=any(settings.distortion) and settings.distortion)
    known = "|".join((*_PAIRS, _SIZE))
    unknown = [
        entry
        for entry in near
        if not (_BESIDE.search(entry.name) or re.fullmatch(known, entry.name))
        and not (_MATRIX.fullmatch(entry.name) and (len(entry.numbers) == 9 or entry.numbers[:1] == found[1][:1]))
    ]
    camera, projection, distortion = lens_of(camera, near, unknown, settings.projection)
    return _checked(camera, projection=projection, distortion=any(distortion) and distortion)


def _checked(camera: Camera, **lens: Any) -> CameraSettings:
    values = vars(camera) | {key: value for key, value in lens.items() if value}
    return parse(CameraSettings, recipe_as_raw(values), Place("camera", Path()))


def _camera(entry: Entry, matrix: tuple[float, ...], entries: Sequence[Entry], settings: CameraSettings) -> Camera:
    spelt = {other.key.rpartition(".")[2] for other in entries}
    transposed = any(matrix[6:8]) and entry.name == "intrinsicmatrix"  # Open3D's, and MATLAB's older one
    fx, skew, cx, zero, fy, cy, *last = (*matrix[::3], *matrix[1::3], *matrix[2::3]) if transposed else matrix
    if zero or last != [0, 0, 1]:
        raise ValueError("its matrix is transposed or scaled; it must be [fx, 0, cx, 0, fy, cy, 0, 0, 1]")
    if abs(skew * cy) > _SKEW_PX * abs(fy):
        raise ValueError(f"its matrix is skewed by {skew:g}. Calibrate again with the skew held at 0")
    by_matlab = (
        "RadialDistortion" in spelt
        or {"FocalLength", "PrincipalPoint", "ImageSize"} <= spelt
        or (transposed and "IntrinsicMatrix" in spelt)
    )
    width, height = _sides(entries)
    if not (width and height) and (size := _first(entries, _SIZE, 2, 3)) and min(size.numbers[:2]) > 0:
        width, height = size.numbers[1::-1] if by_matlab or size.name.endswith("shape") else size.numbers[:2]
        # Scripts save rows by columns under any name. The principal point shows it.
        off, off_if_swapped = (abs(cx / w - 0.5) + abs(cy / h - 0.5) for w, h in ((width, height), (height, width)))
        if off > max(0.15, 3 * off_if_swapped):
            width, height = height, width
            by_matlab |= any(other.name == "radialdistortion" for other in entries)
    if not (width and height):
        if not (settings.width and settings.height):
            raise ValueError("it lacks the picture's size. Give camera.width and height, as they were in calibrating")
        width, height = settings.width, settings.height
    sides: Any = width, height  # whole numbers once they are checked
    return Camera(sides[0], sides[1], fx, fy, cx - by_matlab, cy - by_matlab)  # MATLAB counts pixels from 1


def _as_streamed(camera: Camera, entries: Sequence[Entry]) -> Camera:
    """ROS's K is the whole sensor's, of which the pictures are a region, with its pixels binned."""
    region = [entry for entry in entries if entry.group[-1:] == ("roi",)]
    left, top = _number(region, "xoffset"), _number(region, "yoffset")
    width, height = _sides(region) if _first(region, "xoffset", 1) else (0, 0)
    across, down = (max(_number(entries, f"binning{axis}"), 1) for axis in "xy")
    if not (left or top or width or height or across * down > 1):
        return camera
    sides: Any = (width or camera.width) // across, (height or camera.height) // down
    cx, cy = (camera.cx - left + 0.5) / across - 0.5, (camera.cy - top + 0.5) / down - 0.5
    return Camera(sides[0], sides[1], camera.fx / across, camera.fy / down, cx, cy)
