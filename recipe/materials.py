"""Kinds of value that state what parts are made of, and which have threads."""

import re
from dataclasses import dataclass
from typing import Any

from ..core.errors import InputError
from .kinds import Choice, Flag, Names, Number, Place, Raw
from .material_names import CLEAR, COLOURS, FINISHES, read_material
from .structured import hex_colour, is_hex_colour, listed, point

_MM_PER_INCH = 25.4
_PLACES = ("face_at_mm", "body_at_mm")
# ISO 261's coarse pitches, by diameter.
COARSE_PITCHES_MM = {1: 0.25, 1.2: 0.25, 1.4: 0.3, 1.6: 0.35, 2: 0.4, 2.5: 0.45, 3: 0.5, 3.5: 0.6, 4: 0.7, 5: 0.8, 6: 1}
COARSE_PITCHES_MM |= {7: 1, 8: 1.25, 10: 1.5, 12: 1.75, 14: 2, 16: 2, 18: 2.5, 20: 2.5, 22: 2.5, 24: 3, 27: 3, 30: 3.5}
COARSE_PITCHES_MM |= {33: 3.5, 36: 4, 39: 4, 42: 4.5, 48: 5, 56: 5.5, 64: 6}


@dataclass(frozen=True)
class OneMaterial:
    """Becomes {family, finish, colour, refract}, of which any may be missing."""

    families: tuple[str, ...]
    refused: tuple[str, ...] = ()

    def parse(self, raw: Raw, place: Place) -> dict[str, Any]:
        if not isinstance(raw, dict):
            is_name = isinstance(raw, str) and raw and raw[0] != "#" and not is_hex_colour(raw)
            raw = {"family" if is_name else "colour": raw}
        raw = {{"material": "family", "color": "colour"}.get(key, key): value for key, value in raw.items()}
        family, colour = raw.get("family", ""), raw.get("colour")
        if not isinstance(family, str) or not (family or "colour" in raw) or raw.keys() - _KEYS:
            raise place.refuse(raw, "like {family: painted, colour: '#1f4e9c'}")
        choice: dict[str, Any] = read_material(family, self.families, place.key) if family else {}
        if choice.get("family") in self.refused:
            raise InputError(f"{place.key} cannot be '{family}'. Draw such a plate as the station's scenery.")
        if "finish" in raw:
            choice["finish"] = Choice(FINISHES).parse(raw["finish"], place.child("finish"))
        if colour is not None:
            choice["colour"] = hex_colour(COLOURS.get(str(colour).lower(), colour), place, "a material, or a colour")
        if choice.get("family") == "own" and len(choice) > 1:
            raise place.refuse(raw, "either `own` (the part's original material) or a colour")
        if Flag().parse(raw.get("refract", "false"), place.child("refract")):
            if choice.get("family") not in CLEAR:
                raise place.refuse(raw, "glass or clear plastic, to refract")
            choice["refract"] = True
        return choice

    def describe(self) -> str:
        return "a material like steel or `brushed aluminium`, a colour like '#1f4e9c', or {family, finish, colour}"


_KEYS = {"family", "finish", "colour", "refract"}


@dataclass(frozen=True)
class MaterialByName:
    each: OneMaterial
    names: str

    def parse(self, raw: Raw, place: Place) -> dict[str, dict[str, Any]]:
        if not isinstance(raw, dict):
            raise place.refuse(raw, self.describe())
        return {self._key(name, place): self.each.parse(choice, place.child(name)) for name, choice in raw.items()}

    def _key(self, name: str, place: Place) -> str:
        return hex_colour(name, place) if self.names == "colour" else name

    def describe(self) -> str:
        return f"{{{self.names}: {self.each.describe()}}}"


@dataclass(frozen=True)
class MaterialByPlace:
    each: OneMaterial

    def parse(self, raw: Raw, place: Place) -> dict[str, tuple[dict[str, Any], ...]]:
        if not isinstance(raw, dict):
            raise place.refuse(raw, self.describe())
        return {name: self._entries(entries, place.child(name)) for name, entries in raw.items()}

    def _entries(self, raw: Raw, place: Place) -> tuple[dict[str, Any], ...]:
        entries = []
        for entry in listed([raw] if isinstance(raw, dict) else raw, place, self.describe()):
            if not isinstance(entry, dict) or len(keys := entry.keys() & _PLACES) != 1:
                raise place.refuse(entry, "like {face_at_mm: [0, 0, 12], material: brass}, or with body_at_mm")
            choice = self.each.parse({key: value for key, value in entry.items() if key not in keys}, place)
            entries.append({key: point(1e7, "mm").parse(entry[key], place.child(key)) for key in keys} | choice)
        return tuple(entries)

    def describe(self) -> str:
        return "{class or part: [{face_at_mm or body_at_mm: [x, y, z], material: brass}, ...]}"


@dataclass(frozen=True)
class Threads:
    """Each becomes {diameter_mm, pitch_mm, length_mm, left_hand}, of which any may be missing."""

    def parse(self, raw: Raw, place: Place) -> dict[str, dict[str, Any]]:
        if not isinstance(raw, dict):
            return {name: {} for name in Names().parse(raw, place)}
        return {name: self._thread(stated, place.child(name)) for name, stated in raw.items()}

    def _thread(self, raw: Raw, place: Place) -> dict[str, Any]:
        length = Number(0.05, 10_000, "mm")
        kinds: dict[str, Any] = {"diameter_mm": length, "pitch_mm": length, "length_mm": length, "left_hand": Flag()}
        stated = dict(raw) if isinstance(raw, dict) else {"size": raw}
        if not isinstance(size := stated.pop("size", ""), str) or stated.keys() - kinds.keys():
            raise place.refuse(raw, "like M6, or {size: M6, length_mm: 18, left_hand: true}")
        stated = {key: str(value) for key, value in _designated(size, place).items()} | stated
        return {key: kind.parse(stated[key], place.child(key)) for key, kind in kinds.items() if key in stated}

    def describe(self) -> str:
        return "[class or part, ...], or {class or part: auto, M6, M8x1, 1/4-20, or {size, length_mm, left_hand}}"


def _designated(size: str, place: Place) -> dict[str, float]:
    text = "".join(size.lower().split()).replace(",", ".")
    if text in ("", "auto", "true", "yes"):
        return {}
    if metric := re.fullmatch(r"m(\d+(?:\.\d+)?)(?:[x×*](\d+(?:\.\d+)?))?(?:[x×*]\d+)?(?:-\d[gh])?", text):  # noqa: RUF001
        diameter_mm, pitch_mm = float(metric[1]), float(metric[2] or 0)
        is_pitch = 0 < pitch_mm <= 0.3 * diameter_mm  # M6x20 gives the screw's length
        return {"diameter_mm": diameter_mm} | ({"pitch_mm": pitch_mm} if is_pitch else {})
    if unified := re.fullmatch(r'(?:#?(\d+)|(\d+)/([1-9]\d*))"?-([1-9]\d*)(?:un[cf]?)?', text):
        number, above, below, per_inch = (int(group or 0) for group in unified.groups())
        inches = above / below if below else number if per_inch < 18 else 0.06 + 0.013 * number
        return {"diameter_mm": round(_MM_PER_INCH * inches, 4), "pitch_mm": round(_MM_PER_INCH / per_inch, 4)}
    raise place.refuse(size, "auto, or a thread like M6, M8x1, 1/4-20 or '#10-32'")
