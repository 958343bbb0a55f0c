"""The settings of a station: one fixed camera over one fixture, tote or belt."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .kinds import FRACTION, Choice, Location, Number, Place, Raw
from .schema import setting
from .structured import Text, point

FEEDS = ("placed", "assembly", "loose", "pile", "belt")
MOST_PLACES = 5000
_POINT_MM = point(1e6, "mm")

# What a station takes where the recipe leaves a setting at its default: a bolted camera that adds little to the light.
STEADY_CAMERA = {"jitter_m": 0.0, "jitter_deg": 0.0}
STEADY_PARTS = {"distractors": (0, 0), "upright": 0.0}
STEADY_SENSOR = {
    "exposure_ev": (0.0, 0.0),
    "defocus_px": (0.0, 0.0),
    "motion_px": (0.0, 0.0),
    "blur_px": (0.5, 0.5),
    "vignette": (0.05, 0.05),
    "white_balance": 0.0,
    "noise": (0.005, 0.005),
    "read_noise": (0.0005, 0.0005),
    "contrast": (0.0, 0.0),
    "saturation": (1.0, 1.0),
    "sharpen": (0.0, 0.0),
    "jpeg_share": 0.0,
    "monochrome": 0.0,
}


@dataclass(frozen=True)
class Places:
    """Each becomes {class, position_mm, rotation_deg}, with its `name` if it has one."""

    def parse(self, raw: Raw, place: Place) -> tuple[dict[str, Any], ...]:
        entries = [raw] if isinstance(raw, dict) else raw
        if not isinstance(entries, list) or len(entries) > MOST_PLACES:
            raise place.refuse(raw, f"a list of at most {MOST_PLACES} places, {self.describe()}")
        return tuple(self._entry(entry, place.child(str(number))) for number, entry in enumerate(entries, 1))

    def _entry(self, raw: Raw, place: Place) -> dict[str, Any]:
        kinds: dict[str, Any] = {"name": Text(), "class": Text(), "position_mm": _POINT_MM}
        kinds["rotation_deg"] = point(360, "degrees")
        if not isinstance(raw, dict) or not {"class", "position_mm"} <= raw.keys() <= kinds.keys():
            raise place.refuse(raw, "like {class: nut, position_mm: [0, 0, 12], rotation_deg: [0, 0, 30]}")
        given: dict[str, Any] = {"rotation_deg": ["0"] * 3} | raw
        return {key: kind.parse(given[key], place.child(key)) for key, kind in kinds.items() if key in given}

    def describe(self) -> str:
        return "[{class: name, position_mm: [x, y, z], rotation_deg: [roll, pitch, yaw]}, ...]"


@dataclass(frozen=True)
class Region:
    """Any two opposite corners become the lowest and the highest."""

    def parse(self, raw: Raw, place: Place) -> tuple[tuple[float, ...], ...]:
        if not isinstance(raw, list) or len(raw) != 2 or not all(isinstance(corner, list) for corner in raw):
            raise place.refuse(raw, self.describe())
        corners = [_POINT_MM.parse(corner, place) for corner in raw]
        return tuple(map(min, *corners)), tuple(map(max, *corners))

    def describe(self) -> str:
        return "[[x, y, z], [x, y, z]]: two opposite corners, in mm"


@dataclass(frozen=True)
class StationSettings:
    """The procedure `station`. Lengths are in the station's frame, which is the scenery's, with z up."""

    feed: str = setting("loose", Choice(FEEDS), "How parts arrive: at places, as assembled, lying, piled or on a belt.")
    scenery: Path | None = setting(
        None, Location(), "The fixture, tote or belt: STEP, meshes or a .blend. It is shown as drawn, without labels."
    )
    places: tuple[Mapping[str, Any], ...] = setting((), Places(), "For placed: where each part's own frame goes.")
    tolerance_mm: float = setting(
        0.5, Number(0, 1e4, "mm"), "For placed and assembly: the largest shift, each way along x and y."
    )
    tolerance_deg: float = setting(
        1.0, Number(0, 180, "degrees"), "For placed and assembly: the largest turn, each way about z."
    )
    region_mm: tuple[tuple[float, ...], ...] | None = setting(
        None, Region(), "For loose, pile and belt: the box that parts lie in. Unset: follows from scenery and parts."
    )
    belt_mm_per_frame: tuple[float, ...] | None = setting(
        None, _POINT_MM, "For belt: its travel from one image to the next. Unset: an eighth of the region, along x."
    )
    assembly_position_mm: tuple[float, ...] = setting(
        (0.0, 0.0, 0.0), _POINT_MM, "For assembly: where the CAD file's origin goes.", advanced=True
    )
    assembly_rotation_deg: tuple[float, ...] = setting(
        (0.0, 0.0, 0.0), point(360, "degrees"), "For assembly: its roll, pitch and yaw.", advanced=True
    )
    light_tolerance: float = setting(
        0.03, Number(0, 0.9), "Largest change of the light's brightness between scenes, as a fraction."
    )
    scenery_tolerance_mm: float = setting(
        0.0, Number(0, 1e4, "mm"), "Largest shift of the scenery and its parts, each way along x and y.", advanced=True
    )
    random_share: float = setting(
        0.1, FRACTION, "Fraction of the images that show the parts freely instead, in random light and surroundings."
    )
