"""Kinds of value that describe a machine-vision light."""

import re
from dataclasses import dataclass
from typing import Any

from ..core.errors import InputError, suggestion
from .kinds import Number, Place, Raw
from .structured import hex_colour, is_hex_colour, listed, point

LED_NM = {"uv": 395, "blue": 465, "cyan": 500, "green": 525, "amber": 590, "yellow": 585, "orange": 605, "red": 630}
LED_NM |= {"infrared": 850, "ir": 850}
_MOST_BARS = 32


@dataclass(frozen=True)
class LedColour:
    """Becomes `white`, a name, a wavelength like `660nm`, or a colour like `#ff8000`."""

    def parse(self, raw: Raw, place: Place) -> str:
        if not isinstance(raw, str):
            raise place.refuse(raw, self.describe())
        if is_hex_colour(raw) and raw.strip("#0"):
            return hex_colour(raw, place)
        if wavelength := re.fullmatch(r"([\d.]+) ?(?:nm)?", word := raw.strip().lower()):
            return f"{Number(350, 1000, 'nm').parse(wavelength[1], place):g}nm"
        if word not in (names := ("white", *LED_NM)):
            raise InputError(f"{place.key}: '{raw}' is no colour of an LED. {suggestion(raw, names)}")
        return word

    def describe(self) -> str:
        return "white, red, green, blue, amber, infrared, uv, a wavelength like 660nm, or a colour like '#ff8000'"


@dataclass(frozen=True)
class Bars:
    def parse(self, raw: Raw, place: Place) -> tuple[dict[str, Any], ...]:
        entries = listed([raw] if isinstance(raw, dict) else raw, place, self.describe())
        if len(entries) > _MOST_BARS:
            raise place.refuse(raw, f"a list of at most {_MOST_BARS} bars")
        return tuple(self._bar(entry, place) for entry in entries)

    def _bar(self, raw: Raw, place: Place) -> dict[str, Any]:
        size, spot = Number(0.1, 1e5, "mm"), point(1e6, "mm")
        kinds: dict[str, Any] = {"position_mm": spot, "aim_mm": spot, "length_mm": size, "width_mm": size}
        kinds |= {"roll_deg": Number(-360, 360, "degrees"), "colour": LedColour(), "strength": Number(0.001, 1000)}
        bar = {}
        for key, value in (raw if isinstance(raw, dict) else {"position_mm": raw}).items():
            if key in ("position_m", "aim_m"):  # as the camera's place is given
                bar[f"{key}m"] = tuple(1000 * x for x in point(1e3, "m").parse(value, place.child(key)))
            elif key in kinds:
                bar[key] = kinds[key].parse(value, place.child(key))
            else:
                raise InputError(f"Unknown key '{place.child(key).key}'. {suggestion(key, kinds)}")
        if "position_mm" not in bar or bar["position_mm"] == bar.get("aim_mm", (0, 0, 0)):
            raise place.refuse(raw, "bars that each have a position_mm, and aim at another point")
        return {key: bar[key] for key in kinds if key in bar}

    def describe(self) -> str:
        return "[{position_mm: [x, y, z], aim_mm, length_mm, width_mm, roll_deg, colour, strength}, ...]"
