"""Labels drawn on a picture: for the sidebar's preview, for PNG files, and as the geometry that the report draws."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..core.frame import Frame
from ..core.geometry.transforms import UNIT_BOX_CORNERS, UNIT_BOX_EDGES, Array, apply
from .encoding import encode_png
from .files import write_bytes

COLOURS = [
    *((255, 214, 10), (0, 230, 255), (255, 80, 200), (110, 255, 90)),
    *((255, 130, 40), (170, 140, 255), (255, 90, 90), (235, 235, 235)),
]
AXIS_COLOURS = [(255, 40, 40), (40, 220, 40), (60, 110, 255)]
_NEAR_TO_FAR = np.array([(252, 235, 110), (245, 130, 60), (180, 50, 110), (70, 30, 130), (20, 20, 70)])
_DEPTH_PALETTE = np.stack([np.interp(np.linspace(0, 4, 255), range(5), channel) for channel in _NEAR_TO_FAR.T], axis=1)
_MASK_OPACITY = 0.12


@dataclass(frozen=True, eq=False)
class Mark:
    """`box` is x, y, width and height. `wire` is as `projected_wire` gives it."""

    category_id: int
    name: str
    box: tuple[float, ...]
    mask: Array | None
    wire: Sequence[Array]
    visible: float | None
    ignored: bool


def projected_wire(camera_matrix: Array | None, pose_m: Array | None, bounds_m: Array | None) -> list[Array]:
    """A pose's x, y and z axes and then its box's 12 edges, as pairs of points; pixel (0, 0) spans 0 to 1.

    Without a box there are only the axes, and nothing for a part whose centre is behind the camera.
    """
    if camera_matrix is None or pose_m is None or not np.isfinite(pose_m).all():
        return []
    centre = np.zeros(3) if bounds_m is None else bounds_m.mean(axis=0)
    if (depth := apply(pose_m, centre)[2]) <= 0:
        return []
    length = 0.05 * depth if bounds_m is None else 0.6 * np.ptp(bounds_m, axis=0).max()
    lines = np.stack([np.tile(centre, (3, 1)), centre + length * np.eye(3)], axis=1)
    if bounds_m is not None:
        lines = np.concatenate([lines, (centre + UNIT_BOX_CORNERS * np.ptp(bounds_m, axis=0) / 2)[UNIT_BOX_EDGES]])
    wire = []
    for ends in apply(pose_m, lines):
        far, near = ends[np.argsort(-ends[:, 2], kind="stable")]
        if far[2] > (limit := 0.02 * depth):  # a line that passes the camera is cut short
            near = near if near[2] > limit else far + (near - far) * (far[2] - limit) / (far[2] - near[2])
            pixels = np.stack([far, near]) @ camera_matrix.T
            wire.append(pixels[:, :2] / pixels[:, 2:] + 0.5)
    return wire


def depth_colours(depth_m: Array) -> Array:
    """Yellow is near, dark blue far, and black nothing."""
    known = np.isfinite(depth_m) & (depth_m > 0)
    steps = np.zeros(depth_m.shape, np.uint8)
    if known.any():
        nearness = 1 / depth_m[known]  # spends the colours on the parts, not on a far wall
        steps[known] = 255 - 254 * (nearness - nearness.min()) / max(np.ptp(nearness), 1e-9)
    return np.concatenate([np.zeros((1, 3)), _DEPTH_PALETTE]).astype(np.uint8)[steps]


def with_labels(colours: Array, marks: Sequence[Mark], layers: Collection[str], depth_m: Array | None = None) -> Array:
    """`layers` are any of boxes, masks, poses and depth. Ignore regions are not drawn."""
    from scipy.ndimage import binary_erosion

    pixels = depth_colours(depth_m) if "depth" in layers and depth_m is not None else colours.copy()
    shown = [(mark, COLOURS[(mark.category_id - 1) % len(COLOURS)]) for mark in marks if not mark.ignored]
    for mark, colour in shown if "masks" in layers else ():
        if mark.mask is not None and mark.mask.shape == pixels.shape[:2]:
            pixels[mark.mask] = (1 - _MASK_OPACITY) * pixels[mark.mask] + _MASK_OPACITY * np.array(colour)
            pixels[mark.mask & ~binary_erosion(mark.mask, border_value=1)] = colour
    picture = Image.fromarray(pixels)
    pen = ImageDraw.Draw(picture)
    for mark, colour in shown:
        for number, line in reversed(list(enumerate(mark.wire))) if "poses" in layers else ():
            pen.line((line - 0.5).ravel().tolist(), *((AXIS_COLOURS[number], 3) if number < 3 else (colour, 1)))
        if "boxes" in layers:
            x, y, width, height = mark.box
            pen.rectangle((x - 2, y - 2, x + max(width, 0) + 1, y + max(height, 0) + 1), outline=colour, width=2)
            _write(pen, (x + 3, y + 1), mark.name, colour, picture.width // 36, "la")
    return np.asarray(picture)


def captioned(picture: Image.Image, text: str) -> Image.Image:
    _write(ImageDraw.Draw(picture), (5, picture.height - 4), text, "white", picture.width // 28, "ld")
    return picture


def write_overlay(path: Path, frame: Frame, class_names: Mapping[int, str]) -> None:
    marks = []
    for target in frame.labels.visible_targets:
        number, box = target.part.category_id, tuple(target.visible_box.xywh)
        mask = frame.labels.whole_picture(target, target.visible) > 0
        marks.append(Mark(number, class_names[number], box, mask, (), target.visible_fraction, target.ignored))
    write_bytes(path, encode_png(with_labels(frame.colours, marks, ("boxes", "masks"))))


def _write(pen: Any, place: tuple[float, float], text: str, colour: Any, size: int, anchor: str) -> None:
    font = ImageFont.load_default(max(10, size))
    pen.text(place, " ".join(text.split()), colour, font, anchor, stroke_width=2, stroke_fill="black")
