"""Telling a file that was damaged from one that the user edited.

A power cut or a broken copy leaves a file missing, empty, cut short or filled with zeros. Any other change is an edit.
"""

import codecs
import re
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ...core.errors import PartSynthError

WHOLE, EDITED, MISSING = "whole", "edited", "missing"
_EMPTY, _CUT, _ZEROS, _GARBLED = "it is empty", "it is cut short", "it is filled with zeros", "it is garbled"
_CHUNK_BYTES, _END_BYTES = 1 << 20, 8192
_LEAST_ZEROED_BYTES = 16
_LINE_FORMATS = (".txt", ".yaml")
_MARKS = {".jpg": (b"\xff\xd8", b"\xff\xd9"), ".png": (b"\x89PNG", b"IEND\xaeB`\x82"), ".hdf5": (b"\x89HDF", b"")}
_YOLO_NUMBER = r" \d\.\d{6}"
_CUT_YOLO_LINE = re.compile(rf"\d+(({_YOLO_NUMBER}){{0,3}}|({_YOLO_NUMBER})* (\d(\.\d{{0,5}})?)?)".encode())

Summary = Mapping[str, Any]


def is_damage(condition: str) -> bool:
    return condition not in (WHOLE, EDITED)


def summary_of(path: Path) -> dict[str, Any]:
    """What is remembered of a file. Only a text's lines can show later that it was cut, and not retyped."""
    size = checksum = zeros = 0
    for chunk in _chunks(path):
        size, checksum = size + len(chunk), zlib.crc32(chunk, checksum)
        zeros += chunk.count(0) if path.suffix in (".hdf5", ".ply") else 0
    text = {"text": path.read_bytes().decode(errors="replace")} if path.suffix in _LINE_FORMATS else {}
    return {"size": size, "crc": checksum} | ({"zeros": zeros} if zeros else {}) | text


def condition_of(path: Path, written: Summary) -> str:
    """WHOLE, EDITED, or the damage in words. Where `written` has no checksum, an edited file passes for whole."""
    try:
        size = path.stat().st_size
        now = summary_of(path) if size == written.get("size") else {}
        if now and now["crc"] == written.get("crc", now["crc"]):
            return WHOLE
        if not size:
            return _EMPTY
        if path.suffix in (".json", *_LINE_FORMATS):
            damage = _text_damage(path, written.get("text"))
        else:
            damage = _binary_damage(path, size) or (_overwritten(path, now, written) if now else "")
    except (FileNotFoundError, NotADirectoryError):
        return MISSING
    return damage or (EDITED if "crc" in written else WHOLE)


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk


def _text_damage(path: Path, written: str | None) -> str:
    if next(_chunks(path)).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return ""  # only an editor writes this mark, and its text is full of zeros
    if any(0 in chunk for chunk in _chunks(path)):
        return _ZEROS
    if path.suffix == ".json":
        return _CUT * _is_cut_json(path)
    content = path.read_bytes()
    if written is None:
        return _CUT * bool(path.suffix == ".txt" and _CUT_YOLO_LINE.fullmatch(content.rpartition(b"\n")[2]))
    if not (whole := written.encode()).startswith(content) or not (lost := whole[len(content) :]).strip():
        return ""
    boxes_deleted = path.suffix == ".txt" and (content.endswith(b"\n") or lost.startswith(b"\n"))
    return "" if boxes_deleted else _CUT


def _is_cut_json(path: Path) -> bool:
    """Right up to its end, which comes too soon. A slip of the hand shows before the end."""
    import ijson

    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events)
    try:
        for chunk in _chunks(path):
            parser.send(chunk)
            events.clear()
    except (ijson.JSONError, ValueError):
        return False
    try:
        parser.close()
    except ijson.JSONError:
        return True
    return False


def _binary_damage(path: Path, size: int) -> str:
    with path.open("rb") as file:
        head = file.read(64)
        file.seek(max(size - _END_BYTES, 0))
        tail = file.read()
    if not any(head) or not any(tail):
        return _ZEROS
    if path.suffix == ".ply":
        return _ZEROS if not any(tail[-64:]) else _CUT * (not _is_mesh(path))
    if path.suffix not in _MARKS:
        return ""
    start, end = _MARKS[path.suffix]
    if not head.startswith(start):
        return _GARBLED
    if path.suffix == ".hdf5":  # its superblock states the size, at a place that depends on its version
        place = {b"\0": 40, b"\1": 44}.get(head[8:9], 28)
        return _CUT * (size < max(len(head) + 1, int.from_bytes(head[place : place + 8], "little")))
    return _CUT * (end not in tail)


def _overwritten(path: Path, now: Summary, written: Summary) -> str:
    """For other bytes of the same length. Saving a JPEG again all but never gives that, and a PNG has checksums."""
    if now.get("zeros", 0) - written.get("zeros", 0) >= _LEAST_ZEROED_BYTES:
        return _ZEROS
    if path.suffix == ".png":
        from PIL import Image

        try:
            with Image.open(path) as image:
                image.verify()
        except (OSError, SyntaxError, ValueError):
            return _GARBLED
    return _GARBLED * (path.suffix == ".jpg")


def _is_mesh(path: Path) -> bool:
    from ..meshes.mesh_file import read_mesh  # trimesh loads slowly

    try:
        read_mesh(path, "mm")
    except PartSynthError:
        return False
    return True
