"""Kinds of value that are made of several numbers or names."""

import re
from dataclasses import dataclass
from typing import Any

from .kinds import FRACTION, Number, Place, Raw, Span

Band = tuple[float, float, float]

_MOST_ENTRIES = 256


def listed(raw: Raw, place: Place, wanted: str) -> list[Raw]:
    if not isinstance(raw, list) or len(raw) > _MOST_ENTRIES:
        raise place.refuse(raw, wanted)
    return raw


@dataclass(frozen=True)
class Text:
    def parse(self, raw: Raw, place: Place) -> str:
        if not isinstance(raw, str):
            raise place.refuse(raw, self.describe())
        return raw

    def describe(self) -> str:
        return "a name"


@dataclass(frozen=True)
class Numbers:
    """One number for each name."""

    names: tuple[str, ...]
    each: Number

    def parse(self, raw: Raw, place: Place) -> tuple[float, ...]:
        items = listed(raw, place, self.describe())
        if len(items) != len(self.names):
            raise place.refuse(raw, self.describe())
        return tuple(self.each.parse(item, place) for item in items)

    def describe(self) -> str:
        return f"[{', '.join(self.names)}], each {self.each.describe()}"


@dataclass(frozen=True)
class Coefficients:
    """OpenCV's distortion, as the shortest of its lists that holds all that is not 0, and five at least."""

    def parse(self, raw: Raw, place: Place) -> tuple[float, ...]:
        if len(items := listed(raw, place, self.describe())) not in (4, 5, 8, 12, 14):
            raise place.refuse(raw, self.describe())
        numbers = (*(Number(-1e6, 1e6).parse(item, place) for item in items), 0.0)
        return numbers[: next(count for count in (5, 8, 12, 14) if not any(numbers[count:]))]

    def describe(self) -> str:
        return "4, 5, 8, 12 or 14 numbers in OpenCV's order: [k1, k2, p1, p2, k3, ...], or a fisheye's [k1, k2, k3, k4]"


def point(limit: float, unit: str) -> Numbers:
    return Numbers(("x", "y", "z"), Number(-limit, limit, unit))


@dataclass(frozen=True)
class Bands:
    def parse(self, raw: Raw, place: Place) -> tuple[Band, ...]:
        several = isinstance(raw, list) and raw and not isinstance(raw[0], str)
        bands = tuple(self._band(item, place) for item in (listed(raw, place, self.describe()) if several else [raw]))
        if not any(weight for _, _, weight in bands):
            raise place.refuse(raw, "bands of which at least one has a weight above 0")
        return bands

    def _band(self, raw: Raw, place: Place) -> Band:
        if not isinstance(raw, list) or len(raw) not in (2, 3):
            raise place.refuse(raw, self.describe())
        low, high = Span(FRACTION).parse(raw[:2], place)
        if not high:
            raise place.refuse(raw, "a band that reaches above 0")
        return low, high, Number(0, 1e9).parse(raw[2], place) if raw[2:] else 1.0

    def describe(self) -> str:
        return "[low, high], or a list of [low, high, weight]; low and high from 0 to 1"


@dataclass(frozen=True)
class PointsByName:
    def parse(self, raw: Raw, place: Place) -> dict[str, tuple[tuple[float, ...], ...]]:
        if not isinstance(raw, dict):
            raise place.refuse(raw, self.describe())
        found = {}
        for name, points in raw.items():
            in_class, wanted = place.child(name), f"a list of 1 to {_MOST_ENTRIES} points, like [[0, 0, 12.5]]"
            if not points or not all(isinstance(item, list) for item in listed(points, in_class, wanted)):
                raise in_class.refuse(points, wanted)
            found[name] = tuple(point(1e7, "mm").parse(item, in_class) for item in points)
        return found

    def describe(self) -> str:
        return "{class: [[x, y, z], ...]}, in mm"


@dataclass(frozen=True)
class Rig:
    def parse(self, raw: Raw, place: Place) -> tuple[dict[str, tuple[float, ...]], ...]:
        kinds = {"position_m": point(1e3, "m"), "rotation_deg": point(360, "degrees")}
        cameras = []
        for entry in listed([raw] if isinstance(raw, dict) else raw, place, self.describe()):
            if not isinstance(entry, dict) or not entry or entry.keys() - kinds.keys():
                raise place.refuse(entry, self.describe())
            cameras.append(
                {key: kind.parse(entry.get(key, ["0"] * 3), place.child(key)) for key, kind in kinds.items()}
            )
        return tuple(cameras)

    def describe(self) -> str:
        return "[{position_m: [x, y, z], rotation_deg: [x, y, z]}, ...]"


def is_hex_colour(text: str) -> bool:
    return bool(re.fullmatch("#?[0-9a-fA-F]{6}", text))


def hex_colour(raw: Raw, place: Place, wanted: str = "a colour") -> str:
    if isinstance(raw, str) and is_hex_colour(raw):
        return f"#{raw.removeprefix('#').lower()}"
    raise place.refuse(raw, f"{wanted} like '#1f4e9c' (in quotes: # starts a comment)")


@dataclass(frozen=True)
class Colours:
    def parse(self, raw: Raw, place: Place) -> tuple[str, ...]:
        items = listed([raw] if isinstance(raw, str) else raw, place, self.describe())
        return tuple(hex_colour(item, place) for item in items)

    def describe(self) -> str:
        return "['#1f4e9c', ...]"


@dataclass(frozen=True)
class Textures:
    def parse(self, raw: Raw, place: Place) -> tuple[dict[str, Any], ...]:
        kinds = {"contrast": (FRACTION, "0.01"), "grain": (Number(0.001, 1), "0.05"), "stretch": (Number(1, 100), "1")}
        textures = []
        for entry in listed([raw] if isinstance(raw, dict) else raw, place, self.describe()):
            if not isinstance(entry, dict) or entry.keys() - kinds.keys() != {"colour"}:
                raise place.refuse(entry, self.describe())
            numbers = {key: kind.parse(entry.get(key, usual), place.child(key)) for key, (kind, usual) in kinds.items()}
            textures.append({"colour": hex_colour(entry["colour"], place.child("colour")), **numbers})
        return tuple(textures)

    def describe(self) -> str:
        return "[{colour: '#9a9a94', contrast: 0 to 1, grain: 0.001 to 1, stretch: 1 to 100}, ...]"
