"""Telling classes apart on a picture: a colour and a number for each, and captions that cover no part."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..core.colour import luminance, to_linear
from ..core.geometry.transforms import Array

# The report places its captions by the same rules, at the size at which a browser shows the picture.
COVERABLE = 12  # a caption may lie on a box of this many times its area
MOST_SHORTENED = 4, 0.25  # names, or of all. With more, all give way to numbers, since each takes the room of several
_LMS_FROM_RGB = np.array([[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]])
_OKLAB_FROM_LMS = np.array([[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]])
_LONGEST_NAME = 60


class Style(NamedTuple):
    """`ink` is for text on the `colour`."""

    number: int
    colour: tuple[int, ...]
    ink: str


class Legend(dict[str, Style]):
    """Classes in the order in which they are listed, and then in which they are met."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.add(names)

    def add(self, names: Iterable[str]) -> None:
        for name in names:
            self[name]

    def __missing__(self, name: str) -> Style:
        colour = _colours()[len(self) % len(_colours())]
        ink = "black" if luminance(to_linear(colour / 255)) > 0.25 else "white"
        return self.setdefault(name, Style(len(self) + 1, tuple(colour.tolist()), ink))


class Caption(NamedTuple):
    """For the box at this `position`. The `note` follows the class's name."""

    position: int
    name: str
    note: str


@cache
def _colours() -> Array:
    """Some hundreds, each far from all before it, light ones early. None is dark or grey, as many parts are."""
    colours = np.array(list(product(np.linspace(0, 255, 9).round().astype(int), repeat=3)))
    seen = np.cbrt(to_linear(colours / 255) @ _LMS_FROM_RGB.T) @ _OKLAB_FROM_LMS.T
    usable = (seen[:, 0] > 0.52) & (np.hypot(seen[:, 1], seen[:, 2]) > 0.08)
    colours, seen = colours[usable], seen[usable]
    order, gaps = [int(np.abs(colours - (255, 223, 0)).sum(axis=1).argmin())], np.full(len(seen), np.inf)
    while len(order) < len(seen):
        gaps = np.minimum(gaps, np.linalg.norm(seen - seen[order[-1]], axis=1))
        order.append(int((gaps * seen[:, 0]).argmax()))
    return colours[order]


def write_captions(picture: Image.Image, boxes: Array, captions: Sequence[Caption], legend: Legend) -> bool:
    """`boxes` are the corners of all that must stay in view. Returns whether every name found room."""
    font, pen = font_for(picture), ImageDraw.Draw(picture)

    def wordings(caption: Caption) -> list[str]:
        number = str(legend[caption.name].number)
        return [_one_line(f"{caption.name} {caption.note}"), _one_line(f"{number} {caption.note}"), number]

    def placed(first: int) -> list[tuple[int, str, Array] | None]:
        room = _Room(boxes, picture.size)
        return [room.first_to_fit(one.position, wordings(one)[first:], font) for one in captions]

    places = placed(0)
    shortened = sum(place is None or place[0] > 0 for place in places)
    if shortened > max(MOST_SHORTENED[0], MOST_SHORTENED[1] * len(captions)):
        places = placed(2)
    for caption, place in zip(captions, places, strict=True):
        if place:
            _write_tag(pen, place[2], place[1], legend[caption.name], font)
    return not shortened


def key_for(picture: Image.Image, names: Iterable[str], legend: Legend) -> Image.Image:
    """A strip of the picture's width, with each class's number, colour and name."""
    font, tags = font_for(picture), []
    x = y = gap = font.size // 3
    for name in sorted(set(names), key=legend.__getitem__):
        width, height = _size_of(text := _one_line(f"{legend[name].number}: {name}"), font)
        if x > gap and x + width > picture.width:
            x, y = gap, y + height + gap
        tags.append((np.array([x, y, x + width, y + height]), text, legend[name]))
        x += width + gap
    pen = ImageDraw.Draw(strip := Image.new("RGB", (picture.width, tags[-1][0][3] + gap if tags else 0)))
    for tag in tags:
        _write_tag(pen, *tag, font)
    return strip


def font_for(picture: Image.Image) -> Any:
    return _font(int(np.clip(max(picture.size) // 56, 10, 24 + max(picture.size) // 200)))


class _Room:
    """Where captions may still go."""

    def __init__(self, boxes: Array, size: tuple[int, int]) -> None:
        self._boxes, self._size, self._taken = boxes, np.array(size), np.zeros((0, 4))
        self._areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)

    def first_to_fit(self, position: int, texts: Sequence[str], font: Any) -> tuple[int, str, Array] | None:
        left, top, right, bottom = self._boxes[position]
        for number, text in enumerate(texts):
            width, height = size = _size_of(text, font)
            outside = [(x, y) for y in (top - height, bottom) for x in (left, right - width)]
            corners = np.array([*outside, (right, top), (left - width, top), (left, top)]).clip(0, self._size - size)
            places = np.hstack([corners, corners + size])
            avoided = np.vstack([self._taken, self._boxes[self._areas < COVERABLE * width * height]])
            covers = (places[:, None, :2] < avoided[:, 2:]) & (places[:, None, 2:] > avoided[:, :2])
            if len(free := places[~covers.all(axis=2).any(axis=1) & (corners >= 0).all(axis=1)]):
                self._taken = np.vstack([self._taken, free[0]])
                return number, text, free[0]
        return None


_font = cache(ImageFont.load_default)


def _one_line(text: str) -> str:
    text = "  ".join(text.split())  # the font's space is hard to see
    return text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 20]}...{text[-17:]}"


def _size_of(text: str, font: Any) -> tuple[int, int]:
    return int(font.getlength(text) + font.size / 3), int(1.2 * font.size)


def _write_tag(pen: Any, place: Array, text: str, style: Style, font: Any) -> None:
    pen.rectangle((*place[:2], *(place[2:] - 1)), style.colour)
    pen.text(tuple((place[:2] + place[2:]) // 2), text, style.ink, font, "mm")
