"""Pages that are one file each, with no script. They are built as a tree, so a user's text can only be text."""

import base64
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from PIL import Image

from ..core.errors import InputError
from ..io.files import write_text

_START = '<!doctype html>\n<html lang="en"><head><meta name="generator" content="partsynth">'

Content = Element | str | None


def tag(name: str, /, *children: Content, **attributes: str) -> Element:
    """`kind` stands for HTML's class."""
    element = Element(name, {"class" if key == "kind" else key: value for key, value in attributes.items()})
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + child
        elif child:
            element.text = (element.text or "") + child
    return element


def note(text: str) -> Element:
    return tag("p", text, kind="note")


def section(title: str, *children: Content) -> Element:
    return tag("section", tag("h2", title), *children)


def table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> Element:
    head = tag("tr", *(tag("th", heading) for heading in headings))
    return tag(
        "div", tag("table", head, *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows)), kind="table"
    )


def figure(value: float | None, interval: Sequence[float] | None = None, form: str = ".3f") -> Element:
    ends = tag("small", f" {interval[0]:{form}} to {interval[1]:{form}}") if interval else None
    return tag("span", "-" if value is None else f"{value:{form}}", ends)


def picture_tile(picture: Image.Image, caption: str) -> Element:
    content = io.BytesIO()
    picture.save(content, "JPEG", quality=88)
    source = f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"
    return tag("figure", tag("img", src=source, alt=caption), tag("figcaption", caption))


def refuse_foreign(path: Path) -> None:
    if path.exists():
        with path.open("rb") as file:
            if file.read(len(_START)) != _START.encode():
                raise InputError(f"{path} is not a page that PartSynth made, and was left as it is. Name another.")


def write_page(path: Path, title: str, *sections: Content) -> None:
    refuse_foreign(path)
    sheets = Path(__file__).with_name("static") / "report.css", Path(__file__).with_name("pages.css")
    head = tag("head", tag("meta", name="generator", content="partsynth"), tag("meta", charset="utf-8"))
    SubElement(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    head.extend([tag("title", title), tag("style", *(sheet.read_text(encoding="utf-8") for sheet in sheets))])
    page = tag("html", head, tag("body", tag("header", tag("h1", title)), tag("main", *sections)), lang="en")
    write_text(path, f"<!doctype html>\n{tostring(page, 'us-ascii', method='html').decode()}\n")
