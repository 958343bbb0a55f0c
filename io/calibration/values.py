"""A calibration file of any layout as one flat list of named values."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ...recipe.text import MAX_BYTES, read_yaml

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_CAMERAS = {"rgb": "color", "colour": "color"} | {word: word for word in ("color", "depth", "ir", "left", "right")}
_REALSENSE_STREAM = re.compile(r'Intrinsic of "([^"\n]+)"[ \t/]*(\d+x\d+)?.*\n((?:[ \t]*\w[\w ()]*:.*\n)+)')
_OST_VALUE = re.compile(r"(?m)^([a-z][a-z ]*)\r?\n([-+.\deE\s]+)$")


@dataclass(frozen=True)
class Entry:
    """`key` is as the file spells it. `name` is its last part and `group` the others, in lower case and run together.

    A word that tells a file's cameras apart leads the group wherever it stood: M1 is m in 1, and K_left is k in left.
    """

    key: str
    camera: str
    group: tuple[str, ...]
    name: str
    numbers: tuple[float, ...]
    text: str


def entries_of(path: Path) -> list[Entry]:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError("it is over 8 MiB")
    document = _document(content, path)
    if not isinstance(document, dict | list) or not document:
        raise ValueError("it holds no keys and values")
    if isinstance(document, dict) and all(isinstance(image, dict) and "cam_K" in image for image in document.values()):
        if len({_numbers(image["cam_K"]) for image in document.values()}) > 1:  # BOP's scene_camera.json
            raise ValueError("its images differ in cam_K")
        document = next(iter(document.values()))
    return list(_flattened(document, ()))


def _document(content: bytes, path: Path) -> Any:
    match path.suffix.lower():
        case ".xml":
            return _from_xml(ElementTree.fromstring(content))
        case ".npz":
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                    raise ValueError("it unpacks to over 8 MiB")
            return {key: array.tolist() for key, array in np.load(io.BytesIO(content)).items()}
        case ".mat" | ".pkl" | ".pickle" | ".p" | ".npy":
            raise ValueError("it is not JSON, YAML, XML or .npz. Save it as one of these (in MATLAB, with jsonencode)")
    text = content.decode("latin-1") + "\n"
    if re.search(r"(?m)^\[image\]", text):  # ROS's ost.txt, of which a stereo pair's repeats all for the second camera
        return dict(reversed(_OST_VALUE.findall(text)))
    if streams := _REALSENSE_STREAM.findall(text):  # what rs-enumerate-devices -c prints
        return {
            f"{name} {size}".strip(): {key.strip(): value for key, value in re.findall(r"(.*?):(.*)", lines)}
            for name, size, lines in streams
        }
    # OpenCV's first line is not YAML, nor are some JSON's tabs and comments. ROS's `topic echo` repeats its message.
    content = re.sub(rb"(?m)%YAML[: ].*|^[ \t]*//.*", b"", content).replace(b"\t", b" ")
    return read_yaml(re.split(rb"\n---\s*\n(?=header:)", content.lstrip(b"\r\n"))[0], path.name)


def _from_xml(element: ElementTree.Element) -> Any:
    children = [(child.tag, _from_xml(child)) for child in element]
    if len(dict(children)) < len(children):
        return [value for _, value in children]
    return element.attrib | dict(children) if children or not element.text else element.text


def _numbers(value: Any) -> tuple[float, ...]:
    """From nested lists, or from text such as NumPy prints."""
    if isinstance(value, list):
        return tuple(number for item in value for number in _numbers(item))
    words = re.split(r"[\s\[\](),;]+" if "[" in str(value) else r"[,;]?\s+", str(value))
    return tuple(float(word) for word in words if word)


def _flattened(value: Any, keys: tuple[str, ...]) -> Iterator[Entry]:
    if isinstance(value, dict) and "data" in value and not isinstance(value["data"], dict) and keys:
        yield from _flattened(value["data"], keys)  # a matrix of OpenCV's or ROS's
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _flattened(item, (*keys, *key.split(".")))
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        for number, item in enumerate(value):
            yield from _flattened(item, (*keys, str(number)))
    else:
        try:
            yield _entry(keys, _numbers(value), "")
        except ValueError:
            yield _entry(keys, (), str(value).strip())


def _entry(keys: tuple[str, ...], numbers: tuple[float, ...], text: str) -> Entry:
    camera, names = [], []
    for place, key in enumerate(keys, 1):
        words = [word.lower() for word in _WORDS.findall(key)]
        camera += [_CAMERAS[word] for word in words if word in _CAMERAS]
        words = [word for word in words if word not in _CAMERAS]
        numbered = len(numbers) > 1 if place == len(keys) else words[:1] in (["cam"], ["camera"])
        if numbered and len(words) > 1 and words[-1].isdecimal():
            camera.append(words.pop().lstrip("0") or "0")
        names += ["".join(words)] * bool(words)
    label = " ".join(camera)
    return Entry(".".join(keys), label, (*[label] * bool(label), *names[:-1]), "".join(names[-1:]), numbers, text)
