"""A camera as its data sheet and its lens's give it, turned into the numbers that it is rendered with."""

from dataclasses import replace
from typing import Any

from ..core.errors import InputError
from .camera import FOCAL_LENGTH, PARALLEL, SENSORS, CameraSettings

_FIELDS_AWAY = (
    8  # a telecentric picture is the same from any distance; from this one no low view begins under the floor
)
_WITHOUT_SHEET: dict[str, Any] = dict.fromkeys(
    ("sensor", "pixel_um", "sensor_width_mm", "focal_length_mm", "magnification", "field_mm")
)


def check_optics(camera: CameraSettings) -> None:
    """Refuses settings that say the same thing twice, or that belong to another projection."""
    _at_most_one(camera, "calibration", "sensor", "pixel_um", "sensor_width_mm")
    for focal_length in ("fx", "fy"):
        _at_most_one(camera, focal_length, "focal_length_mm", "magnification", "field_mm")
    _at_most_one(camera, "calibration", "focal_length_mm", "magnification", "field_mm")
    foreign = {
        "telecentric": ("calibration", "distortion", "fx", "fy", "focal_length_mm", "line_mm"),
        "line_scan": ("calibration", "distortion", "fy", "magnification"),
        "fisheye": ("field_mm", "magnification", "line_mm"),
        "pinhole": ("magnification", "line_mm"),
    }
    for key in foreign[projection := camera.projection or "pinhole"]:
        if getattr(camera, key) and (key != "distortion" or any(camera.distortion or ())):
            raise InputError(f"camera.{key} does not apply to the projection {projection}. Remove it, or change that.")


def resolved(camera: CameraSettings) -> CameraSettings:
    """With the picture's size and K stated, and the data sheet gone. A telecentric camera keeps its field instead."""
    camera, sensor_mm = _with_size(camera)
    width, field_mm = camera.pinhole.width, camera.field_mm
    distance_mm = 1000 * (camera.working_distance_m or (sum(camera.distance_m) / 2 if camera.distance_m else 0))
    if not sensor_mm and (camera.focal_length_mm or camera.magnification):
        raise InputError("camera: a lens needs its sensor. Give `sensor`, or `pixel_um` with `width` and `height`.")
    plain = replace(camera, **_WITHOUT_SHEET)
    if camera.projection == "telecentric":
        if not (field_mm := sensor_mm / camera.magnification if camera.magnification else field_mm):
            raise InputError("camera.field_mm: a telecentric camera needs the width that it covers, such as 40.")
        plain = replace(plain, field_mm=field_mm, working_distance_mm=distance_mm or _FIELDS_AWAY * field_mm)
        return replace(replace(plain, **vars(plain.pinhole)), fx=None, fy=None)
    if camera.focal_length_mm:
        plain = replace(plain, fx=_image_distance_mm(camera) * width / sensor_mm)
    elif field_mm and distance_mm:
        plain = replace(plain, fx=width * distance_mm / field_mm)
    elif field_mm:
        distance_mm = field_mm * plain.pinhole.fx / width
        plain = replace(plain, working_distance_mm=distance_mm)
    if not FOCAL_LENGTH.low <= (fx := plain.pinhole.fx) <= FOCAL_LENGTH.high:
        raise InputError(
            f"camera: its focal length comes to {fx:.3g} px, not {FOCAL_LENGTH.describe()}. Check the units."
        )
    if camera.projection not in PARALLEL:
        return replace(plain, **vars(plain.pinhole))
    if not distance_mm:
        raise InputError("camera: a line-scan camera needs a scale. Give mount_m, working_distance_mm or field_mm.")
    plain = replace(plain, working_distance_mm=distance_mm, line_mm=camera.line_mm or distance_mm / fx)
    return replace(replace(plain, **vars(plain.pinhole)), fy=None)


def _with_size(camera: CameraSettings) -> tuple[CameraSettings, float]:
    """Also gives the sensor's width in mm, or 0."""
    if camera.pixel_um and not camera.width:
        raise InputError("camera.pixel_um needs the sensor's pixels too: give camera.width and camera.height.")
    if not camera.sensor:
        return camera, camera.sensor_width_mm or (camera.pixel_um or 0) * (camera.width or 0) / 1000
    columns, rows, pixel_um = SENSORS[camera.sensor]
    width = camera.width or round(columns * (camera.height or rows) / rows)
    return replace(
        camera, width=width, height=camera.height or round(rows * width / columns)
    ), columns * pixel_um / 1000


def _image_distance_mm(camera: CameraSettings) -> float:
    """A thin lens that is focused nearer than infinity stands further from the sensor than its focal length."""
    focal_mm, distance_m = camera.focal_length_mm or 0, camera.working_distance_m
    if not distance_m:
        return focal_mm
    if (distance_mm := 1000 * distance_m) <= focal_mm:
        raise InputError(f"camera.focal_length_mm: a {focal_mm:g} mm lens cannot focus at {distance_mm:g} mm.")
    return 1 / (1 / focal_mm - 1 / distance_mm)


def _at_most_one(camera: CameraSettings, *keys: str) -> None:
    if len(given := [key for key in keys if getattr(camera, key)]) > 1:
        raise InputError(f"camera.{given[1]} is given beside camera.{given[0]}. Remove one of the two.")
