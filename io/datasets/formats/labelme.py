"""LabelMe's JSON, which AnyLabeling and X-AnyLabeling write too."""

import base64
import hashlib
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from PIL import Image

from ....core.geometry.box import Box
from ...cache import cache_folder
from ...encoding import encode_mask
from ...files import write_bytes, write_json
from ...images import load_map
from ..label_files import Guard, entry_of, finite, read_bytes, read_document
from ..outlines import Size, box_around, box_label, corners_of, decoded_mask, mask_label, oriented_label, polygon_label
from ..sets import ImageSet, Label, Sample, Skeleton
from .sidecars import Named, Sidecar, files_in, read_sidecars, write_sidecars

Shape = Mapping[str, Any]
_WITHOUT_AREA = ("point", "points", "line", "linestrip")
_CIRCLE = np.linspace(0, 2 * np.pi, 64, endpoint=False)


def is_named_by(path: Path) -> bool:
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    return b'"shapes"' in (content := read_bytes(path)) and (b'"imagePath"' in content or b'"shape_type"' in content)


def lies_in(folder: Path) -> bool:
    return any(map(is_named_by, files_in(folder, ".json")))


def read(path: Path, guard: Guard) -> dict[str, ImageSet]:
    return read_sidecars(path, ".json", _parse, guard)


def _parse(file: Path) -> Sidecar | None:
    if not isinstance(document := read_document(file), dict) or "shapes" not in document:
        return None
    name, data = document.get("imagePath") or "", document.get("imageData")
    labels = partial(_labels, document["shapes"], file)
    embedded = partial(_unpacked, data, file, name) if data else None
    return Sidecar(name, document.get("imageWidth"), document.get("imageHeight"), labels, embedded)


def _unpacked(data: str, file: Path, name: str) -> Path:
    """Every command opens pictures as files, and the user's folder may be read-only."""
    content = base64.b64decode(data)
    folder = cache_folder().with_name("pictures") / hashlib.sha256(content).hexdigest()[:32]
    if not (path := folder / (file.stem + (PurePosixPath(name).suffix or ".png"))).is_file():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_bytes(path, content)
    return path


def _labels(shapes: Sequence[Shape], file: Path, size: Size) -> Named:
    """Shapes of one name and group are one object, and the group's points are its keypoints."""
    objects, points = defaultdict[tuple[str, Any], list[Label]](list), defaultdict[Any, dict[str, Any]](dict)
    for number, shape in enumerate(shapes, 1):
        with entry_of(f"{file}: shape number {number}"):
            name, group = "" if shape["label"] is None else str(shape["label"]), shape.get("group_id")
            kind, flat = shape.get("shape_type") or "polygon", [finite(n) for x, y in shape["points"] for n in (x, y)]
            if kind == "point" and group is not None and flat:
                points[group][name] = flat[0], flat[1], 1 if _flag(shape, "hidden") else 2
            elif kind not in _WITHOUT_AREA and name not in ("__ignore__", "_background_") and len(flat) >= 4:
                label = _label(shape, kind, flat, size)
                label = replace(label, ignored=bool(shape.get("difficult") or _flag(shape, "difficult")))
                objects[name, (number,) if group is None else group] += [] if label.is_empty else [label]
    named = []
    for (name, group), pieces in objects.items():
        if pieces:
            label, given = _united(pieces, size), points.pop(group, {})
            skeleton = Skeleton(tuple(given)) if given else None
            named.append((name, replace(label, keypoints=tuple(given.values()), skeleton=skeleton)))
    return named


def _flag(shape: Shape, name: str) -> bool:
    return bool((shape.get("flags") or {}).get(name))


def _label(shape: Shape, kind: str, flat: list[float], size: Size) -> Label:
    match kind:
        case "rectangle":
            return box_label(0, box_around(flat))
        case "oriented_rectangle" | "rotation" if len(flat) == 8:
            return oriented_label(0, flat, size)
        case "polygon" | "quadrilateral":
            return polygon_label(0, [flat]) if len(flat) >= 6 else box_label(0, (0, 0, 0, 0))
        case "circle" if len(flat) == 4:
            ring = flat[:2] + math.dist(flat[:2], flat[2:]) * np.column_stack([np.cos(_CIRCLE), np.sin(_CIRCLE)])
            return polygon_label(0, [ring.round(6).clip(0, size).ravel().tolist()])
        case "mask":
            if (patch := load_map(base64.b64decode(shape["mask"]), "L")) is None:
                raise ValueError("its mask is damaged")
            canvas = Image.new("L", size)
            canvas.paste(patch, (int(min(flat[::2])), int(min(flat[1::2]))))
            return mask_label(0, np.asarray(canvas) > 0)
    raise ValueError(f"'{kind}' with {len(flat) // 2} points is no shape that PartSynth knows")


def _united(pieces: Sequence[Label], size: Size) -> Label:
    """A rectangle that is grouped with an outline is its box, and no part of it."""
    drawn = [piece for piece in pieces if piece.outline is not None] or pieces
    if len(drawn) == 1:
        return drawn[0]
    if drawn[0].outline is None:
        united = box_label(0, box_around([number for piece in drawn for number in corners_of(piece.box)]))
    elif all(isinstance(piece.outline, list) for piece in drawn):
        united = polygon_label(0, [ring for piece in drawn for ring in piece.outline])
    else:
        united = mask_label(0, np.any([decoded_mask(piece.outline, size[::-1]) for piece in drawn], axis=0))
    return replace(united, ignored=drawn[0].ignored)


def write(out: Path, splits: Mapping[str, ImageSet]) -> None:
    write_sidecars(out, splits, _write_file)


def _write_file(sample: Sample, classes: Mapping[int, str]) -> None:
    shapes = [
        {"group_id": group, "flags": {"difficult": True} if label.ignored else {}, "description": ""} | shape
        for group, label in enumerate(sample.labels)
        for shape in _shapes(label, classes[label.class_id], sample)
    ]
    picture = {"imagePath": sample.path.name, "imageData": None}
    size = {"imageHeight": sample.size[1], "imageWidth": sample.size[0]}
    document: dict[str, Any] = {"version": "5.4.0", "flags": {}, "shapes": shapes, **picture, **size}
    write_json(sample.path.with_suffix(".json"), document, indent=2)


def _shapes(label: Label, name: str, sample: Sample) -> Iterator[dict[str, Any]]:
    def shape(kind: str, points: Sequence[float], **more: Any) -> dict[str, Any]:
        return {"label": name, "points": np.reshape(points, (-1, 2)).tolist(), "shape_type": kind, **more}

    if isinstance(label.outline, list):
        turned = label.shape == "oriented" and list(map(len, label.outline)) == [8]
        yield from (shape("oriented_rectangle" if turned else "polygon", ring) for ring in label.outline)
    elif label.outline and (mask := decoded_mask(label.outline, sample.size[::-1])).any():
        window = Box.around(mask)
        patch = base64.b64encode(encode_mask(np.ascontiguousarray(mask[window.slices]))).decode()
        yield shape("mask", [window.left, window.top, window.right - 1, window.bottom - 1], mask=patch)
    else:
        x, y, width, height = label.box
        yield shape("rectangle", [x, y, x + width, y + height])
    for point, (x, y, state) in zip(label.skeleton.names if label.skeleton else (), label.keypoints, strict=True):
        if state:
            yield shape("point", [x, y], label=point, flags={"hidden": state == 1})
