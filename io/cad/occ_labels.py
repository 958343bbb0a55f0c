"""Looking around in an XCAF document, whose labels stand for products and for their uses."""

import re
from typing import Any

from OCP.collections import Sequence_TDF_Label
from OCP.TDataStd import TDataStd_Name
from OCP.TDF import TDF_Label
from OCP.XCAFDoc import XCAFDoc_DocumentTool, XCAFDoc_ShapeTool

type Address = tuple[int, int]

_GIVEN_BY_XCAF = re.compile("COMPOUND|COMPSOLID|SOLID|SHELL|FACE|WIRE|EDGE|VERTEX|")

shape_of = XCAFDoc_ShapeTool.GetShape_s


class BadFileError(Exception):
    """Its text continues a sentence that starts with the file's name."""


def address(label: Any) -> Address:
    """Tells products and uses apart, as a label's hash does not."""
    return (label.Father().Tag(), label.Tag()) if XCAFDoc_ShapeTool.IsComponent_s(label) else (0, label.Tag())


def free_labels(document: Any) -> list[Any]:
    labels = Sequence_TDF_Label()
    XCAFDoc_DocumentTool.ShapeTool_s(document.Main()).GetFreeShapes(labels)
    return list(labels)


def components(label: Any) -> list[Any]:
    labels = Sequence_TDF_Label()
    XCAFDoc_ShapeTool.GetComponents_s(label, labels)
    return list(labels)


def referred(label: Any) -> Any:
    product = TDF_Label()
    return product if XCAFDoc_ShapeTool.GetReferredShape_s(label, product) else label


def name(label: Any) -> str:
    attribute = TDataStd_Name()
    text = attribute.Get().ToExtString() if label.FindAttribute(TDataStd_Name.GetID_s(), attribute) else ""
    return " ".join(text.split())


def is_unnamed(label: Any) -> bool:
    return bool(_GIVEN_BY_XCAF.fullmatch(name(label)))
