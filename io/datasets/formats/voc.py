"""Pascal VOC's XML, as labelImg, CVAT, Roboflow and Label Studio write it, and that of LabelMe's web tool."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from ....core.errors import InputError
from ...files import write_bytes
from ..label_files import Guard, entry_of, finite, read_bytes
from ..outlines import Size, box_around, polygon_label, single_ring, turned_label
from ..sets import ImageSet, Label, Sample
from .sidecars import Named, Sidecar, files_in, read_sidecars, write_sidecars

MAX_BYTES = 64 << 20
_CORNERS = "xmin", "ymin", "xmax", "ymax"


def is_named_by(path: Path) -> bool:
    return path.suffix.lower() == ".xml" and path.is_file()


def lies_in(folder: Path) -> bool:
    return any(map(_begins_as_voc, files_in(folder, ".xml")))


def read(path: Path, guard: Guard) -> dict[str, ImageSet]:
    if path.is_file() and _parse(path) is None:
        raise InputError(f"{path} is not Pascal VOC, which has an <annotation> for each picture. Export that, or COCO.")
    return read_sidecars(path, ".xml", _parse, guard)


def _begins_as_voc(file: Path) -> bool:
    with suppress(ElementTree.ParseError, ValueError, LookupError, OSError), file.open("rb") as stream:
        return next(ElementTree.iterparse(stream, ["start"]))[1].tag == "annotation"
    return b"<annotation" in read_bytes(file)[:1000]  # so that a damaged file is named


def _parse(file: Path) -> Sidecar | None:
    """Expat itself stops entities that multiply, and loads no other file."""
    try:
        root = ElementTree.fromstring(read_bytes(file, MAX_BYTES))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{file} is not valid XML in UTF-8: {error}.") from None
    if root.tag != "annotation":
        return None
    width, height = _text(root, "size/width", "imagesize/ncols"), _text(root, "size/height", "imagesize/nrows")
    return Sidecar(_text(root, "filename"), width, height, partial(_labels, root, file))


def _text(element: Element, *paths: str) -> str:
    return next(filter(None, ((element.findtext(path) or "").strip() for path in paths)), "")


def _numbers(element: Element, *paths: str) -> list[float]:
    if missing := [path for path in paths if not _text(element, path)]:
        raise KeyError(missing[0])
    return [finite(_text(element, path)) for path in paths]


def _is_set(element: Element, path: str) -> bool:
    return _text(element, path).lower() in ("1", "true", "yes")


def _labels(root: Element, file: Path, size: Size) -> Named:
    """A `difficult` object counts neither way, as in VOC's scoring."""
    named = []
    for number, element in enumerate(root.iterfind("object"), 1):
        with entry_of(f"{file}: object number {number}"):
            if not _is_set(element, "deleted") and (label := _label(element, size)):
                named.append((_text(element, "name"), replace(label, ignored=_is_set(element, "difficult"))))
    return named


def _label(element: Element, size: Size) -> Label | None:
    if (turned := element.find("robndbox")) is not None:  # roLabelImg's
        x, y, width, height, radians = _numbers(turned, "cx", "cy", "w", "h", "angle")
        return turned_label(0, (x - width / 2, y - height / 2, width, height), math.degrees(radians), size)
    ring, box = _ring(element), element.find("bndbox")
    if len(ring) >= 6 and _text(element, "type") != "bounding_box":
        return polygon_label(0, [ring])
    box = element.find("segm/box") if box is None else box
    if points := _numbers(box, *_CORNERS) if box is not None and len(box) else ring:
        return turned_label(0, box_around(points), _degrees(element), size)
    return None


def _ring(element: Element) -> list[float]:
    """LabelMe has a <pt> for each point, and Roboflow <x1>, <y1>, <x2> and so on."""
    if points := element.findall("polygon/pt"):
        return [number for point in points for number in _numbers(point, "x", "y")]
    tags = {child.tag: child.text for child in element.iterfind("polygon/*") if re.fullmatch(r"[xy]\d+", child.tag)}
    return [finite(tags[f"{axis}{number + 1}"]) for number in range((len(tags) + 1) // 2) for axis in "xy"]


def _degrees(element: Element) -> float:
    """CVAT gives a turned box as it was before, with its angle among the attributes."""
    pairs = (f"{_text(one, 'name')}={_text(one, 'value')}" for one in element.iterfind("attributes/attribute"))
    found = re.search(r"(?:^|,)\s*rotation=(-?\d+\.?\d*)\s*(?:,|$)", ",".join([_text(element, "attributes"), *pairs]))
    return float(found[1]) if found else 0


def write(out: Path, splits: Mapping[str, ImageSet]) -> None:
    write_sidecars(out, splits, _write_file)


def _write_file(sample: Sample, classes: Mapping[int, str]) -> None:
    """VOC has no keypoints."""
    root = _filled(Element("annotation"), {"filename": sample.path.name})
    _filled(SubElement(root, "size"), {"width": sample.size[0], "height": sample.size[1], "depth": 3})
    for label in sample.labels:
        element = _filled(SubElement(root, "object"), {"name": classes[label.class_id], "difficult": +label.ignored})
        x, y, width, height = label.box
        _filled(SubElement(element, "bndbox"), dict(zip(_CORNERS, (x, y, x + width, y + height), strict=True)))
        if label.shape != "boxes":
            points = enumerate(single_ring(label, sample.size).tolist(), 1)
            tags = {f"{axis}{n}": value for n, point in points for axis, value in zip("xy", point, strict=True)}
            _filled(SubElement(element, "polygon"), tags)
    ElementTree.indent(root)
    write_bytes(sample.path.with_suffix(".xml"), ElementTree.tostring(root, "utf-8") + b"\n")


def _filled(element: Element, values: Mapping[str, str | float]) -> Element:
    for tag, value in values.items():
        SubElement(element, tag).text = value if isinstance(value, str) else f"{round(value, 3):.10g}"
    return element
