"""The settings of the camera and of where it stands."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import InputError
from .kinds import Choice, Location, Number, Range, Span
from .schema import setting
from .structured import Coefficients, Rig, Text, point

if TYPE_CHECKING:
    from ..core.geometry.camera import Camera

SIDE = Number(16, 8192, "px", whole=True)
FOCAL_LENGTH = Number(8, 1e6, "px")
PRINCIPAL_POINT = Number(-8192, 16384, "px")
DEFAULT_FOCAL_PER_SIDE = 0.9
PARALLEL = ("telecentric", "line_scan")
# Columns, rows and micrometres, as most cameras with these Sony sensors deliver them.
SENSORS = {
    "imx174": (1920, 1200, 5.86),
    "imx178": (3088, 2064, 2.4),
    "imx183": (5472, 3648, 2.4),
    "imx226": (4024, 3036, 1.85),
    "imx249": (1920, 1200, 5.86),
    "imx250": (2448, 2048, 3.45),
    "imx252": (2048, 1536, 3.45),
    "imx253": (4096, 3000, 3.45),
    "imx264": (2448, 2048, 3.45),
    "imx265": (2048, 1536, 3.45),
    "imx273": (1440, 1080, 3.45),
    "imx287": (720, 540, 6.9),
    "imx296": (1440, 1080, 3.45),
    "imx304": (4096, 3000, 3.45),
}


@dataclass(frozen=True)
class CameraSettings:
    """The camera, in OpenCV's convention. Each view is aimed at one target, called its subject."""

    calibration: Path | None = setting(
        None, Location(), "A calibration file from OpenCV, ROS, Kalibr, MATLAB or others."
    )
    calibration_entry: str = setting(
        "", Text(), "Which camera in that file, such as cam1. Unset: the colour one, or the first.", advanced=True
    )
    width: int | None = setting(None, SIDE, "Image width. Unset: the calibration's, or 640.", example=640)
    height: int | None = setting(None, SIDE, "Image height. Unset: the calibration's, or 480.", example=480)
    fx: float | None = setting(
        None, FOCAL_LENGTH, "Focal length along x. Unset: fy, or 0.9 of the longer side.", example=576
    )
    fy: float | None = setting(None, FOCAL_LENGTH, "Focal length along y. Unset: fx.", example=576)
    cx: float | None = setting(None, PRINCIPAL_POINT, "Principal point, x. Unset: (width - 1) / 2.", example=319.5)
    cy: float | None = setting(None, PRINCIPAL_POINT, "Principal point, y. Unset: (height - 1) / 2.", example=239.5)
    projection: str | None = setting(
        None, Choice(("pinhole", "fisheye", *PARALLEL)), "Lens model. Unset: the calibration's, or pinhole."
    )
    distortion: tuple[float, ...] | None = setting(
        None, Coefficients(), "OpenCV's distortion coefficients. BOP images stay undistorted."
    )
    field_mm: float | None = setting(
        None, Number(0.01, 1e6, "mm"), "The width that the image covers at the working distance.", example=40
    )
    working_distance_mm: float | None = setting(
        None, Number(0.1, 1e7, "mm"), "From the lens to the parts. A mount's distance takes its place.", example=400
    )
    sensor: str | None = setting(
        None, Choice(tuple(SENSORS)), "The sensor's model, which gives its pixels and their size.", advanced=True
    )
    pixel_um: float | None = setting(
        None, Number(0.1, 100, "µm"), "The size of the sensor's pixels.", advanced=True, example=3.45
    )
    sensor_width_mm: float | None = setting(
        None, Number(0.1, 500, "mm"), "The sensor's width, in place of pixel_um.", advanced=True, example=8.8
    )
    focal_length_mm: float | None = setting(
        None, Number(0.1, 5000, "mm"), "The lens's focal length, in place of fx.", advanced=True, example=16
    )
    magnification: float | None = setting(
        None, Number(0.001, 100), "Of a telecentric lens, in place of field_mm.", advanced=True, example=0.25
    )
    line_mm: float | None = setting(
        None,
        Number(1e-6, 1e6, "mm"),
        "A line-scan camera's travel from one row to the next. Unset: pixels are square at the working distance.",
        advanced=True,
        example=0.1,
    )
    distance_m: Range | None = setting(
        None,
        Span(Number(1e-4, 1e4, "m")),
        "Distance to the subject's centre. Unset: follows from subject_size.",
        example=(0.5, 1.5),
    )
    subject_size: Range = setting(
        (0.05, 1.1), Span(Number(0.01, 2)), "The subject's diameter, as a fraction of the image's shorter side."
    )
    subject_px: Range | None = setting(
        None,
        Span(Number(4, 16384, "px")),
        "The subject's diameter in pixels, in place of subject_size.",
        example=(60, 200),
    )
    elevation_deg: Range | None = setting(
        None,
        Span(Number(-90, 90, "degrees")),
        "Camera's angle above the horizon. Unset: 12 to 88 over a floor, -30 to 70 in hdri_float, any in assembly.",
        example=(12, 88),
        advanced=True,
    )
    roll_deg: Range = setting(
        (-25.0, 25.0), Span(Number(-180, 180, "degrees")), "Rotation about the viewing axis.", advanced=True
    )
    mount_m: tuple[float, ...] | None = setting(
        None, point(1e4, "m"), "A fixed camera's position, from the centre of the floor; z is up.", advanced=True
    )
    look_at_m: tuple[float, ...] = setting(
        (0.0, 0.0, 0.0), point(1e4, "m"), "The point that a fixed camera looks at.", advanced=True
    )
    mount_roll_deg: float = setting(
        0.0, Number(-180, 180, "degrees"), "A fixed camera's rotation about its viewing axis.", advanced=True
    )
    jitter_m: float = setting(
        0.01, Number(0, 100, "m"), "Largest random shift of a fixed camera, along each axis.", advanced=True
    )
    jitter_deg: float = setting(
        2.0, Number(0, 180, "degrees"), "Largest random rotation of a fixed camera, about each axis.", advanced=True
    )
    rig: tuple[Mapping[str, tuple[float, ...]], ...] = setting(
        (), Rig(), "Further cameras in the first one's frame, as for stereo. Each gives the next image.", advanced=True
    )

    @property
    def working_distance_m(self) -> float | None:
        if self.mount_m:
            return math.dist(self.mount_m, self.look_at_m)
        return self.working_distance_mm and self.working_distance_mm / 1000

    @property
    def pinhole(self) -> "Camera":
        """For a telecentric or line-scan camera, the pinhole that has its field at the working distance."""
        from ..core.geometry.camera import Camera  # here, so that enabling the add-on does not load numpy

        width, height = self.width or 640, self.height or 480
        fx = self.fx or self.fy or DEFAULT_FOCAL_PER_SIDE * max(width, height)
        fy, distance_mm = self.fy or fx, self.working_distance_mm
        if distance_mm and self.field_mm:
            fx = fy = width * distance_mm / self.field_mm
        elif distance_mm and self.line_mm:
            fy = distance_mm / self.line_mm
        cx = (width - 1) / 2 if self.cx is None else self.cx
        cy = (height - 1) / 2 if self.cy is None else self.cy
        return Camera(width, height, fx, fy, cx, cy)

    @property
    def lens(self) -> "Camera":
        """The camera with its projection and any distortion, once the settings are resolved."""
        from ..core.geometry.lens import DistortedCamera, FisheyeCamera
        from ..core.geometry.parallel import LineScanCamera, TelecentricCamera

        if self.projection in PARALLEL:
            assert self.working_distance_mm
            kind = TelecentricCamera if self.projection == "telecentric" else LineScanCamera
            return kind(**vars(self.pinhole), reference_m=self.working_distance_mm / 1000)
        if self.projection == "fisheye":
            numbers = self.distortion or (0.0,) * 4
            if any(numbers[4:]):
                raise InputError(f"camera.distortion: a fisheye has four numbers, k1 to k4, not {list(numbers)}.")
            return FisheyeCamera(**vars(self.pinhole), distortion=numbers[:4])
        if self.distortion and any(self.distortion):
            return DistortedCamera(**vars(self.pinhole), distortion=self.distortion)
        return self.pinhole
