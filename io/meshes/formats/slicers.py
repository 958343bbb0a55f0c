"""What Bambu Studio, OrcaSlicer and PrusaSlicer keep beside a 3MF model: names, filaments, and shapes not to print."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

_OBJECT_FILES = ("Metadata/model_settings.config", "Metadata/Slic3r_PE_model.config")
_PRINT_FILES = ("Metadata/project_settings.config", "Metadata/Slic3r_PE.config")
SLICER_FILES = (*_OBJECT_FILES, *_PRINT_FILES)
_COLOUR_LIST = re.compile(r'"filament_colour"\s*:\s*\[[^\]]*|; (?:extruder|filament)_colour = .*')

Kind = Literal["solid", "negative", "modifier"]
_KINDS: dict[str, Kind] = {
    "normal_part": "solid",
    "ModelPart": "solid",
    "negative_part": "negative",
    "NegativeVolume": "negative",
}


@dataclass(frozen=True)
class SlicerPart:
    """Bambu Studio names a component by its `number`, and PrusaSlicer a range of its object's `triangles`."""

    name: str = ""
    kind: Kind = "solid"
    colour: str | None = None
    number: str | None = None
    triangles: tuple[int, int] | None = None


@dataclass(frozen=True)
class SlicerObject:
    name: str = ""
    colour: str | None = None
    parts: tuple[SlicerPart, ...] = ()


def slicer_objects(files: Mapping[str, bytes]) -> dict[str, SlicerObject]:
    """By the id of the 3MF object, from the contents of those SLICER_FILES that the package has."""
    settings = b"".join(files.get(name, b"") for name in _PRINT_FILES).decode(errors="replace")
    lists = (re.findall(r"#[0-9A-Fa-f]{6}", text) for text in _COLOUR_LIST.findall(settings))
    colours = {str(number): colour for number, colour in enumerate(next(filter(None, lists), []), 1)}
    objects = {}
    for name in filter(files.__contains__, _OBJECT_FILES):
        # Slicers write prefixes that they do not declare.
        for element in ElementTree.fromstring(re.sub(rb"(</?\w+):", rb"\1_", files[name])).iterfind("object"):
            facts = _facts(element)
            parts = tuple(_part(part, colours) for part in element if part.tag in ("part", "volume"))
            objects[element.attrib["id"]] = SlicerObject(_name(facts), colours.get(facts.get("extruder", "1")), parts)
    return objects


def _facts(element: Element) -> dict[str, str]:
    return {entry.get("key", ""): entry.get("value", "") for entry in element.iterfind("metadata")}


def _name(facts: Mapping[str, str]) -> str:
    """Objects are named after the files that they came from."""
    return re.sub(r"(?i)\.(stl|obj|3mf|ste?p|amf)$", "", facts.get("name", ""))


def _part(element: Element, colours: Mapping[str, str]) -> SlicerPart:
    facts = _facts(element)
    stated = element.get("subtype") or facts.get("volume_type") or ("" if facts.get("modifier") == "1" else "ModelPart")
    span = (int(element.attrib["firstid"]), int(element.attrib["lastid"]) + 1) if "firstid" in element.attrib else None
    colour = colours.get(facts.get("extruder", ""))
    return SlicerPart(_name(facts), _KINDS.get(stated, "modifier"), colour, element.get("id"), span)
