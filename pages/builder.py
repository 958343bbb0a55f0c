"""Every page is built here, as a tree, so a user's text can only be text."""

import base64
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, tostring

from PIL import Image

from ..core.errors import InputError
from ..io.files import write_text

Content = Element | str | None


def tag(name: str, /, *children: Content, **attributes: str) -> Element:
    """`kind` stands for HTML's class, and an underscore for a hyphen."""
    names = ("class" if key == "kind" else key.replace("_", "-") for key in attributes)
    element = Element(name, dict(zip(names, attributes.values(), strict=True)))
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


def prose(name: str, text: str, **attributes: str) -> Element:
    """With what stands in backticks as code."""
    pieces = (tag("code", piece) if number % 2 else piece for number, piece in enumerate(text.split("`")))
    return tag(name, *pieces, **attributes)


def bullets(texts: Iterable[str]) -> Element | None:
    items = [prose("li", text) for text in texts]
    return tag("ul", *items) if items else None


def headline(text: str, tone: str) -> Element:
    """The page's answer. The `tone` is good, open or bad."""
    return tag("p", text, kind=f"verdict {tone}")


def navigation(targets: Mapping[str, str], current: str = "") -> Element:
    """`targets` have the links' texts by their addresses."""
    marks = {current: {"aria_current": "page"}}
    return tag("nav", *(tag("a", text, href=target, **marks.get(target, {})) for target, text in targets.items()))


def link(text: str, target: str) -> Element:
    return tag("a", text, href=target)


def section(title: str, *children: Content, **attributes: str) -> Element:
    return tag("section", tag("h2", title), *children, **attributes)


def table(headings: Sequence[str], *rows: Sequence[Any]) -> Element:
    head = tag("tr", *(tag("th", heading, scope="col") for heading in headings))
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("div", tag("table", tag("thead", head), tag("tbody", *body)), kind="table")


def figure(value: float | None, interval: Sequence[float] | None = None, form: str = ".3f") -> Element:
    ends = tag("small", f" {interval[0]:.2f} to {interval[1]:.2f}") if interval else None
    return tag("span", "-" if value is None else f"{value:{form}}", ends)


def picture_tile(picture: Image.Image, caption: str) -> Element:
    content = io.BytesIO()
    picture.save(content, "JPEG", quality=88)
    source = f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"
    return tag("figure", tag("img", src=source, alt=caption), tag("figcaption", caption))


def write_page(path: Path, title: str, *sections: Content, menu: Content = None, generator: str = "partsynth") -> None:
    """Replaces only a page of the same `generator`, which is known by its first bytes, as 0.1.0 wrote them too."""
    start = f'<!doctype html>\n<html lang="en"><head><meta name="generator" content="{generator}">'
    if path.exists():
        with path.open("rb") as file:
            if file.read(len(start)) != start.encode():
                raise InputError(f"{path} is not a page that this command made, and was left as it is. Name another.")
    head = tag("head", tag("meta", name="generator", content=generator), tag("meta", charset="utf-8"))
    head.append(tag("meta", name="viewport", content="width=device-width, initial-scale=1"))
    style = Path(__file__).with_name("style.css").read_text(encoding="utf-8")
    head.extend([tag("title", title), tag("link", rel="icon", href="data:,"), tag("style", style)])
    page = tag("html", head, tag("body", tag("header", tag("h1", title), menu), tag("main", *sections)), lang="en")
    write_text(path, f"<!doctype html>\n{tostring(page, 'us-ascii', method='html').decode()}\n")
