"""Small pieces of the interface that several properties and panels share."""

from typing import Any

import bpy

props: Any = bpy.props
_NAMES = ("HDRI", "HDF5", "COCO", "BOP", "YOLO", "JPEG", "JPG", "PNG", "CPU", "OptiX", "CUDA", "HIP", "oneAPI", "IDs")
_SPELLINGS = {word.title(): word for word in (*_NAMES, "fx", "fy", "cx", "cy", "mm", "cm")}


def title(word: str) -> str:
    text = word.replace("_", " ").title()
    for written, proper in _SPELLINGS.items():
        text = text.replace(written, proper)
    return text


def enum_items(options: tuple[str, ...]) -> list[tuple[str, str, str]]:
    """A .blend stores an option by its position, so new options go at the end."""
    return [(option, title(option), "") for option in options]


def path_property(subtype: Any, **texts: Any) -> Any:
    return props.StringProperty(subtype=subtype, options={"PATH_SUPPORTS_BLEND_RELATIVE"}, **texts)


def labelled_row(layout: Any, label: str) -> Any:
    """Like a split property, but with room for several widgets side by side."""
    split = layout.split(factor=0.4, align=True)
    split.use_property_split = False
    left = split.row()
    left.alignment = "RIGHT"
    left.label(text=label)
    return split.row(align=True)
