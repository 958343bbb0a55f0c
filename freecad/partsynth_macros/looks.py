"""Colours and visibility as a document saved them. Without its window, FreeCAD does not load these."""

import struct
import zipfile
from dataclasses import dataclass
from xml.etree import ElementTree

Colour = tuple[float, ...]

_VIEWS = "GuiDocument.xml"


@dataclass(frozen=True)
class Look:
    """`colours` are sRGB: none, one for all faces, or one for each. A link has one only where it overrides."""

    is_visible: bool = True
    colours: tuple[Colour, ...] = ()


def saved_looks(path: str) -> dict[str, Look]:
    """By the object's name."""
    with zipfile.ZipFile(path) as archive:
        if _VIEWS not in archive.namelist():
            return {}
        views = ElementTree.fromstring(archive.read(_VIEWS)).iter("ViewProvider")
        return {view.attrib["name"]: _look(view, archive) for view in views}


def _look(view: ElementTree.Element, archive: zipfile.ZipFile) -> Look:
    values = {entry.get("name"): entry[0].attrib for entry in view.iterfind("Properties/Property") if len(entry)}

    def listed(name: str) -> bytes:
        return archive.read(file) if (file := values.get(name, {}).get("file")) else b""

    packed: list[int] = []
    if "OverrideMaterial" in values:
        if values["OverrideMaterial"].get("value") == "true":
            packed = [int(values["ShapeMaterial"]["diffuseColor"])]
    elif data := listed("ShapeAppearance"):  # a count, then four colours and two numbers for each material
        packed = [struct.unpack_from("<I", data, 8 + 24 * n)[0] for n in range(struct.unpack_from("<I", data)[0])]
    elif len(data := listed("DiffuseColor")) > 8:  # before FreeCAD 1.0: a count, then the colours
        packed = [value for (value,) in struct.iter_unpack("<I", data[4:])]
    elif "ShapeColor" in values:
        packed = [int(values["ShapeColor"]["value"])]
    colours = tuple(tuple(channel / 255 for channel in value.to_bytes(4, "big")[:3]) for value in packed)
    return Look(values.get("Visibility", {}).get("value") != "false", colours)
