"""The lights of machine vision, each of which shows one property of a surface: its outline, its slope or its colour."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.colour import Rgb, as_rgb, from_hex, to_linear
from ...core.geometry.transforms import MM_PER_M, Array, apply, looking_along, pose
from ...core.plan import Glow, Lamp
from ...recipe.lights import LED_NM
from ...recipe.realism import LightSettings

_RING_SEGMENTS = 16
_RING_HEIGHT = 0.09  # of its radius
_BAR_LENGTH, _BAR_BREADTH = 0.6, 0.125  # of its distance, and of its length
_DOME_HOLE_DEG = 4.0
_COAXIAL_MARGIN = 0.2  # of the camera's distance: flat faces stay bright up to a slope of 3 degrees
_DIFFUSE_DEG, _COLLIMATED_DEG = 30.0, 3.0
# What a colour camera's red, green and blue pixels make of a wavelength.
_RESPONSE = {
    395: (0.12, 0.03, 1.0),
    465: (0.02, 0.14, 1.0),
    500: (0.03, 1.0, 0.7),
    525: (0.04, 1.0, 0.12),
    565: (0.5, 1.0, 0.03),
    590: (1.0, 0.45, 0.02),
    605: (1.0, 0.18, 0.015),
    630: (1.0, 0.03, 0.015),
}
_CAMERA_FROM_RIG = pose(np.diag([1.0, -1, -1]), (0, 0, 1))


@dataclass(frozen=True, eq=False)
class Mount:
    """Where a rig stands: its origin is at the parts, and its z points up from their surface.

    One that is `on_camera` has its lengths in the camera's axes, as fractions of the subject's distance.
    """

    world_from_rig: Array
    radius: float
    on_camera: bool = False

    @classmethod
    def facing_camera(cls, radius: float) -> "Mount":
        return cls(_CAMERA_FROM_RIG, radius, on_camera=True)

    @property
    def centre(self) -> Array:
        return self.world_from_rig[:3, 3]

    def at(self, azimuth_rad: float, elevation_deg: float) -> Array:
        level, up = np.cos(np.radians(elevation_deg)), np.sin(np.radians(elevation_deg))
        direction = np.array([level * np.cos(azimuth_rad), level * np.sin(azimuth_rad), up])
        return apply(self.world_from_rig, self.radius * direction)

    def bar(self, position: Array, colour: Rgb, strength: float, length: float, breadth: float) -> Lamp:
        """It lies parallel to the surface."""
        lamp = Lamp("strip", colour, strength, position, self.centre, length, self.on_camera, breadth)
        return replace(lamp, along=np.cross(self.world_from_rig[:3, 2], self.centre - position))


def led_colour(name: str) -> Rgb:
    """With 1 in its strongest channel."""
    if name == "white":
        return 1.0, 1.0, 1.0
    if name.startswith("#"):
        channels = to_linear(from_hex(name))
    else:
        wavelength_nm = LED_NM.get(name) or float(name.removesuffix("nm"))
        responses = np.transpose(list(_RESPONSE.values()))
        channels = np.array([np.interp(wavelength_nm, list(_RESPONSE), response) for response in responses])
    return as_rgb(channels / channels.max())


def backlight(colour: Rgb, ambient: float, collimated: bool) -> Glow:
    """A diffuse one also lights the flanks of round parts, which look smaller for it."""
    return Glow(colour, _COLLIMATED_DEG if collimated else _DIFFUSE_DEG, ambient)


def dark_field(mount: Mount, colour: Rgb, elevation_deg: float) -> list[Lamp]:
    """A low ring. Level faces mirror it away from the lens, and edges and scratches into it."""
    length = 2 * mount.radius * np.cos(np.radians(elevation_deg)) * np.tan(np.pi / _RING_SEGMENTS)
    breadth, turns = _RING_HEIGHT * mount.radius / length, np.linspace(0, 2 * np.pi, _RING_SEGMENTS, endpoint=False)
    return [mount.bar(mount.at(turn, elevation_deg), colour, 1 / _RING_SEGMENTS, length, breadth) for turn in turns]


def dome(mount: Mount, colour: Rgb) -> list[Lamp]:
    """Even from all sides but the camera's hole."""
    glow = Glow(colour, 180 - _DOME_HOLE_DEG, 0.0)
    return [Lamp("dome", colour, 1, mount.centre, mount.at(0, 90), 2 * mount.radius, mount.on_camera, glow=glow)]


def coaxial(colour: Rgb, field: float, telecentric: bool) -> list[Lamp]:
    """Where a half mirror makes it seem to be: at the lens. `field` is the picture's width over its distance."""
    width = field * (1 if telecentric else 2) + _COAXIAL_MARGIN
    return [Lamp("plane", colour, 1, np.zeros(3), np.array([0.0, 0, 1]), width, on_camera=True)]


def two_bars(mount: Mount, colour: Rgb) -> list[Lamp]:
    positions = mount.at(np.pi / 2, 45), mount.at(-np.pi / 2, 45)
    return [mount.bar(position, colour, 0.5, _BAR_LENGTH * mount.radius, _BAR_BREADTH) for position in positions]


def stated_bars(settings: LightSettings, centre_m: Array, colour: Rgb) -> list[Lamp]:
    """Together they give as much light as a rig, unless they state their strengths."""
    return [_stated_bar(bar, settings.bars, centre_m, colour) for bar in settings.bars]


def _stated_bar(bar: Mapping[str, Any], bars: Sequence[object], centre_m: Array, colour: Rgb) -> Lamp:
    position_m = np.divide(bar["position_mm"], MM_PER_M)
    aim_m = np.divide(bar["aim_mm"], MM_PER_M) if "aim_mm" in bar else centre_m
    length_mm = bar.get("length_mm", _BAR_LENGTH * MM_PER_M * float(np.linalg.norm(aim_m - position_m)))
    return Lamp(
        "strip",
        led_colour(bar["colour"]) if "colour" in bar else colour,
        bar.get("strength", 1 / len(bars)),
        position_m,
        aim_m,
        length_mm / MM_PER_M,
        breadth=bar["width_mm"] / length_mm if "width_mm" in bar else _BAR_BREADTH,
        along=looking_along(aim_m - position_m, np.radians(bar.get("roll_deg", 0)))[:, 0],
    )
