"""The kinds of value that a setting can have, each of which parses what a user typed.

YAML reaches these as text, lists and mappings, with nothing guessed: the declared kind decides that `1e-3` is a
number and that the part `0123` is a name.
"""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from ..core.errors import InputError, suggestion

Raw = str | list["Raw"] | dict[str, "Raw"]
Range = tuple[float, float]
Counts = tuple[int, int]
UNSET = ("", "~", "null", "Null", "NULL")


@dataclass(frozen=True)
class Place:
    """Where a value stands: its dotted key, the folder of its relative paths, and the custom procedures' names."""

    key: str
    folder: Path
    custom_procedures: tuple[str, ...] = ()

    def child(self, name: str) -> "Place":
        return Place(f"{self.key}.{name}" if self.key else name, self.folder, self.custom_procedures)

    def refuse(self, raw: Raw, wanted: str) -> InputError:
        shown = repr(raw)
        return InputError(f"{self.key or 'The recipe'} must be {wanted}, not {shown[:80]}{'...' * (len(shown) > 80)}.")


class Kind(Protocol):
    def parse(self, raw: Raw, place: Place) -> Any: ...

    def describe(self) -> str: ...


@dataclass(frozen=True)
class Flag:
    def parse(self, raw: Raw, place: Place) -> bool:
        word = raw.lower() if isinstance(raw, str) else None
        if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
            raise place.refuse(raw, self.describe())
        return word in ("true", "yes", "on", "1")

    def describe(self) -> str:
        return "true or false"


@dataclass(frozen=True)
class Number:
    low: float
    high: float
    unit: str = ""
    whole: bool = False

    def parse(self, raw: Raw, place: Place) -> Any:
        try:
            number = float(raw) if isinstance(raw, str) else math.nan
        except ValueError:
            raise place.refuse(raw, f"{self.describe()}, written like 1000 or 0.5") from None
        if not self.low <= number <= self.high or (self.whole and not number.is_integer()):
            raise place.refuse(raw, self.describe())
        if self.whole and str(raw).endswith(".000"):
            raise place.refuse(raw, "written without a point, which could also separate thousands")
        return int(number) if self.whole else number

    def describe(self) -> str:
        return f"a {'whole ' * self.whole}number from {self.low:.10g} to {self.high:.10g} {self.unit}".rstrip()


FRACTION = Number(0, 1)


@dataclass(frozen=True)
class Span:
    """[low, high], or one number for both."""

    each: Number

    def parse(self, raw: Raw, place: Place) -> tuple[Any, Any]:
        ends = [raw, raw] if isinstance(raw, str) else raw
        if not isinstance(ends, list) or len(ends) != 2:
            raise place.refuse(raw, self.describe())
        low, high = (self.each.parse(end, place) for end in ends)
        if low > high:
            raise place.refuse(raw, "[low, high], with the lower number first")
        return low, high

    def describe(self) -> str:
        return f"[low, high], each {self.each.describe()}"


@dataclass(frozen=True)
class Choice:
    options: tuple[str, ...]

    def parse(self, raw: Raw, place: Place) -> str:
        if not isinstance(raw, str):
            raise place.refuse(raw, self.describe())
        if raw.lower() not in self.options:
            raise InputError(f"{place.key}: '{raw}' is not known. {suggestion(raw, self.options)}")
        return raw.lower()

    def describe(self) -> str:
        return f"one of {', '.join(self.options)}"


@dataclass(frozen=True)
class Choices:
    options: tuple[str, ...]

    def parse(self, raw: Raw, place: Place) -> tuple[str, ...]:
        items = [raw] if isinstance(raw, str) else raw
        if not isinstance(items, list) or not items:
            raise place.refuse(raw, self.describe())
        chosen = {Choice(self.options).parse(item, place) for item in items}
        return tuple(option for option in self.options if option in chosen)

    def describe(self) -> str:
        return f"a list of one or more of {', '.join(self.options)}"


@dataclass(frozen=True)
class Weights:
    """Weights by name, in any scale. A list weighs its names equally; one word is a name or a preset."""

    options: tuple[str, ...]
    presets: Mapping[str, Mapping[str, float] | None] = field(default_factory=dict)
    extensible: bool = False

    def parse(self, raw: Raw, place: Place) -> Mapping[str, float] | None:
        if self.extensible and place.custom_procedures:
            return Weights((*self.options, *place.custom_procedures), self.presets).parse(raw, place)
        if isinstance(raw, str) and Choice((*self.options, *self.presets)).parse(raw, place) in self.presets:
            preset = self.presets[raw.lower()]
            return preset and dict(preset)
        if not isinstance(raw, dict):
            return dict.fromkeys(Choices(self.options).parse(raw, place), 1.0)
        given = {
            Choice(self.options).parse(name, place): Number(0, 1e9).parse(weight, place.child(name))
            for name, weight in raw.items()
        }
        if not any(given.values()):
            raise place.refuse(raw, "weights of which at least one is above 0")
        return {option: given[option] for option in self.options if given.get(option)}

    def describe(self) -> str:
        presets = f", or a preset: {', '.join(self.presets)}" if self.presets else ""
        return f"weights for {', '.join(self.options)}{presets}"


@dataclass(frozen=True)
class Location:
    folder: bool = False

    def parse(self, raw: Raw, place: Place) -> Path:
        if not isinstance(raw, str) or "\0" in raw:
            raise place.refuse(raw, self.describe())
        return Path(os.path.realpath(place.folder / os.path.expanduser(raw)))

    def describe(self) -> str:
        return "a folder" if self.folder else "a path"


@dataclass(frozen=True)
class ClassChoice:
    """Selectors by class name, or the path of a category list."""

    def parse(self, raw: Raw, place: Place) -> Path | dict[str, tuple[str, ...]]:
        if isinstance(raw, str) and raw.lower().endswith((".csv", ".tsv")):
            return Location().parse(raw, place)
        if isinstance(raw, dict) and raw and all(raw):
            return {name: self._names(name if texts == "" else texts, place.child(name)) for name, texts in raw.items()}
        names = self._names(raw, place)
        if len(set(names)) < len(names):
            raise place.refuse(raw, "a list that names each class once")
        return {name: (name,) for name in names}

    def _names(self, raw: Raw, place: Place) -> tuple[str, ...]:
        if isinstance(raw, dict) or not raw:
            raise place.refuse(raw, self.describe())
        return Names().parse(raw, place)

    def describe(self) -> str:
        return "a list of part names, a .csv file, or {class name: [part names, paths or globs]}"


@dataclass(frozen=True)
class Names:
    def parse(self, raw: Raw, place: Place) -> tuple[str, ...]:
        items = [raw] if isinstance(raw, str) else raw
        if not isinstance(items, list) or not all(isinstance(item, str) and item for item in items):
            raise place.refuse(raw, self.describe())
        return tuple(map(str, items))

    def describe(self) -> str:
        return "[name, name, ...]"


@dataclass(frozen=True)
class NumberByName:
    each: Number

    def parse(self, raw: Raw, place: Place) -> dict[str, Any]:
        if not isinstance(raw, dict):
            raise place.refuse(raw, self.describe())
        return {name: self.each.parse(number, place.child(name)) for name, number in raw.items()}

    def describe(self) -> str:
        return f"{{name: {self.each.describe()}}}"


@dataclass(frozen=True)
class SymmetryByName:
    def parse(self, raw: Raw, place: Place) -> dict[str, tuple[dict[str, Any], ...]]:
        if not isinstance(raw, dict):
            raise place.refuse(raw, self.describe())
        return {name: self._entries(stated, place.child(name)) for name, stated in raw.items()}

    def _entries(self, raw: Raw, place: Place) -> tuple[dict[str, Any], ...]:
        listed = [] if raw == "none" else raw if isinstance(raw, list) else [raw]
        return tuple(self._entry(entry, place) for entry in listed)

    def _entry(self, raw: Raw, place: Place) -> dict[str, Any]:
        if not isinstance(raw, dict) or raw.keys() != {"axis", "order"} or not isinstance(raw["axis"], list):
            raise place.refuse(raw, "none, or like {axis: [0, 0, 1], order: 6}")
        axis = tuple(Number(-1e9, 1e9).parse(value, place.child("axis")) for value in raw["axis"])
        if len(axis) != 3 or not any(axis):
            raise place.child("axis").refuse(raw["axis"], "three numbers, not all 0")
        order = raw["order"]
        return {
            "axis": axis,
            "order": order if order == "continuous" else Number(2, 360, whole=True).parse(order, place.child("order")),
        }

    def describe(self) -> str:
        return "{class: none, or [{axis: [x, y, z], order: a number or continuous}, ...]}"
