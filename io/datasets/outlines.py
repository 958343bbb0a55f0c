"""Boxes, polygons and masks: labels made of them, and one turned into another."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import contourpy
import numpy as np
from pycocotools import mask as coco_mask
from scipy.spatial import ConvexHull, cKDTree

from ...core.geometry.box import Box
from ...core.geometry.transforms import Array, unit
from ..encoding import encode_rle
from .sets import Label

Size = tuple[int, int]
_MOST_OVERHANG = 10  # picture sizes; pycocotools needs memory for every pixel along a polygon's edge


def box_around(points: Sequence[float]) -> tuple[float, ...]:
    """`points` are x, y, x, y and so on."""
    x, y = min(points[::2]), min(points[1::2])
    return x, y, max(points[::2]) - x, max(points[1::2]) - y


def corners_of(box: Sequence[float]) -> list[float]:
    x, y, width, height = box
    return [x, y, x + width, y, x + width, y + height, x, y + height]


def box_label(class_id: int, box: tuple[float, ...]) -> Label:
    return Label(class_id, box, box[2] * box[3])


def polygon_label(class_id: int, rings: list[list[float]]) -> Label:
    area = sum(abs(np.dot(r[::2], np.roll(r[1::2], 1)) - np.dot(r[1::2], np.roll(r[::2], 1))) / 2 for r in rings)
    box = box_around([number for ring in rings for number in ring])
    return Label(class_id, box, float(area), outline=rings, shape="polygons")


def mask_label(class_id: int, mask: Array) -> Label:
    box = tuple(Box.around(mask).xywh)
    return Label(class_id, box, int(np.count_nonzero(mask)), outline=encode_rle(mask), shape="polygons")


def oriented_label(class_id: int, corners: list[float], size: Size) -> Label:
    """Its box is around the part that lies in the picture, as a detector would find it."""
    label, pairs = polygon_label(class_id, [corners]), np.reshape(corners, (-1, 2))
    if not ((pairs >= 0) & (pairs <= size)).all():
        label = replace(label, box=tuple(Box.around(decoded_mask([corners], size[::-1])).xywh))
    return replace(label, shape="oriented")


def turned_label(class_id: int, box: tuple[float, ...], degrees: float, size: Size) -> Label:
    """A box that is turned clockwise about its centre."""
    if not degrees % 180 or min(box[2:]) <= 0:
        return box_label(class_id, box)
    corners, angle = np.reshape(corners_of(box), (4, 2)), math.radians(degrees)
    centre, turn = corners.mean(axis=0), [[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]]
    return oriented_label(class_id, ((corners - centre) @ turn + centre).round(6).ravel().tolist(), size)


def decoded_mask(code: Any, size: tuple[int, ...]) -> Array:
    """From polygons, plain run lengths or compressed ones. `size` is height and width."""
    if isinstance(code, list):
        if not all(np.abs(np.array(ring, float)).max() <= _MOST_OVERHANG * max(size) for ring in code):
            raise ValueError("a polygon lies far outside the picture")
        code = coco_mask.merge(coco_mask.frPyObjects(code, *size))
    elif tuple(code["size"]) != size:
        raise ValueError(f"a mask is {code['size']} in a picture of {list(size)}")
    elif isinstance(code["counts"], list):
        code = coco_mask.frPyObjects(code, *size)
    by_columns, mask = coco_mask.decode(code).view(bool), np.zeros(size, bool)
    window = Box.around(by_columns).slices  # turning all of a large mask into rows is slow
    mask[window] = by_columns[window]
    return mask


def single_ring(label: Label, size: Size, overhang: float = math.inf) -> Array:
    """The label as one polygon, for formats that hold no more. It leaves the picture by at most that fraction."""
    if isinstance(label.outline, list) and len(label.outline) == 1:
        ring = np.reshape(label.outline[0], (-1, 2))
        if np.abs(ring / size - 0.5).max() <= 0.5 + overhang:
            return ring
    if label.outline is not None and (mask := decoded_mask(label.outline, size[::-1])).any():
        window = Box.around(mask)
        return outline(mask[window.slices]) + window[:2]
    return np.reshape(corners_of(label.box), (4, 2))


def four_corners(label: Label, size: Size, overhang: float) -> Array:
    """The label as an oriented box that leaves the picture by at most that fraction."""
    if isinstance(label.outline, list) and len(ring := single_ring(label, size, overhang)) == 4:
        return ring
    if label.outline is not None and (mask := decoded_mask(label.outline, size[::-1])).any():
        return oriented_box(mask)
    return np.reshape(corners_of(label.box), (4, 2))


def oriented_box(mask: Array) -> Array:
    """The corners of the smallest rectangle around the mask that stays within the picture, as Ultralytics demands."""
    rows = np.flatnonzero(mask.any(axis=1))
    ends = mask[rows].argmax(axis=1), mask.shape[1] - mask[rows, ::-1].argmax(axis=1)
    points = np.concatenate([np.column_stack([end, rows + step]) for end in ends for step in (0, 1)]).astype(float)
    hull = points[ConvexHull(points).vertices]
    along = np.concatenate([[[1, 0]], unit(hull - np.roll(hull, 1, axis=0))])
    axes = np.stack([along, along[:, ::-1] * (-1, 1)], axis=1)
    spans = axes @ hull.T
    low, sides = spans.min(axis=2), np.ptp(spans, axis=2)
    corners = (low[:, None] + sides[:, None] * [[0, 0], [1, 0], [1, 1], [0, 1]]) @ axes
    inside = ((corners > -1e-6) & (corners < np.add(mask.shape[::-1], 1e-6))).all(axis=(1, 2))
    return np.clip(corners[np.argmin(np.where(inside, sides.prod(axis=1).round(6), np.inf))], 0, mask.shape[::-1])


def outline(mask: Array) -> Array:
    """One polygon for a whole mask, where pixel (0, 0) spans 0 to 1.

    YOLO has one ring for each instance. So holes and separate pieces are joined to it by a line that is walked
    there and back, and encloses nothing.
    """
    tracer = contourpy.contour_generator(z=np.pad(mask, 1).astype(float), line_type="Separate")
    rings = sorted((_corners(np.asarray(line)[:-1] - 0.5) for line in tracer.lines(0.5)), key=len, reverse=True)
    main, tree, joints = rings[0], cKDTree(rings[0]), []
    for ring in rings[1:]:
        gaps, nearest = tree.query(ring)
        start = int(np.argmin(gaps))
        ring = np.roll(ring, -start, axis=0)
        joints.append((int(nearest[start]), np.concatenate([ring, ring[:1], main[nearest[start], None]])))
    pieces, done = [], 0
    for at, detour in sorted(joints, key=lambda joint: joint[0]):
        pieces += [main[done : at + 1], detour]
        done = at + 1
    return np.concatenate([*pieces, main[done:]])


def _corners(ring: Array) -> Array:
    before, after = ring - np.roll(ring, 1, axis=0), np.roll(ring, -1, axis=0) - ring
    return ring[before[:, 0] * after[:, 1] != before[:, 1] * after[:, 0]]
