"""Labels drawn on a picture: for the sidebar's preview, for PNG files, and as the geometry that the report draws."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..core.frame import Frame
from ..core.geometry.box import Box
from ..core.geometry.transforms import UNIT_BOX_CORNERS, UNIT_BOX_EDGES, Array, apply
from .captions import Caption, Legend, key_for, write_captions
from .datasets.outlines import decoded_mask
from .encoding import encode_png
from .files import write_bytes

AXIS_COLOURS = [(255, 40, 40), (40, 220, 40), (60, 110, 255)]
_NEAR_TO_FAR = np.array([(252, 235, 110), (245, 130, 60), (180, 50, 110), (70, 30, 130), (20, 20, 70)])
_DEPTH_PALETTE = np.stack([np.interp(np.linspace(0, 4, 255), range(5), channel) for channel in _NEAR_TO_FAR.T], axis=1)
_MASK_OPACITY = 0.12


@dataclass(frozen=True, eq=False)
class Mark:
    """`box` is x, y, width and height, and `wire` is as `projected_wire` gives it. The `note` follows the name.

    A prediction has COCO's `outline` in place of a mask, and a label among predictions is `dashed`.
    """

    category_id: int
    name: str
    box: tuple[float, ...]
    mask: Array | None
    wire: Sequence[Array]
    visible: float | None
    ignored: bool
    note: str = ""
    outline: Any = None
    dashed: bool = False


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


def with_labels(
    colours: Array, marks: Sequence[Mark], legend: Legend, layers: Collection[str], depth_m: Array | None = None
) -> tuple[Image.Image, Image.Image | None]:
    """The picture, and a key if some name found no room in it.

    `layers` are any of boxes, masks, poses and depth. Ignore regions are not drawn.
    """
    pixels = depth_colours(depth_m) if "depth" in layers and depth_m is not None else colours.copy()
    marks = [mark for mark in marks if not mark.ignored]
    for mark in marks if "masks" in layers else ():
        mask = mark.mask if mark.outline is None else decoded_mask(mark.outline, pixels.shape[:2])
        if mask is not None and mask.shape == pixels.shape[:2]:
            _tint(pixels, mask, legend[mark.name].colour)
    pen = ImageDraw.Draw(picture := Image.fromarray(pixels))
    for mark in marks if "poses" in layers else ():
        for number, line in reversed(list(enumerate(mark.wire))):
            style = (AXIS_COLOURS[number], 3) if number < 3 else (legend[mark.name].colour, 1)
            pen.line((line - 0.5).ravel().tolist(), *style)
    if "boxes" not in layers or not marks:
        return picture, None
    boxes = np.array([_draw_box(pen, mark, legend[mark.name].colour, picture.size) for mark in marks])
    captions = [Caption(n, mark.name, mark.note) for n, mark in enumerate(marks) if mark.note or not mark.dashed]
    named = write_captions(picture, boxes, captions, legend)
    return picture, None if named else key_for(picture, (mark.name for mark in marks), legend)


def above(picture: Image.Image, key: Image.Image | None) -> Image.Image:
    """The key goes below, so the picture's pixels keep their coordinates."""
    if key is None:
        return picture
    both = picture.crop((0, 0, picture.width, picture.height + key.height))
    both.paste(key, (0, picture.height))
    return both


def captioned(picture: Image.Image, text: str) -> Image.Image:
    font, place = ImageFont.load_default(max(10, picture.width // 28)), (5, picture.height - 4)
    pen = ImageDraw.Draw(picture)
    pen.text(place, " ".join(text.split()), "white", font, "ld", stroke_width=2, stroke_fill="black")
    return picture


def write_overlay(path: Path, frame: Frame, class_names: Mapping[int, str]) -> None:
    """Without a key, since the sidebar shows it at the camera's size, and lists the classes."""
    marks = []
    for target in frame.labels.visible_targets:
        number, box = target.part.category_id, tuple(target.visible_box.xywh)
        mask = frame.labels.whole_picture(target, target.visible) > 0
        marks.append(Mark(number, class_names[number], box, mask, (), target.visible_fraction, target.ignored))
    picture, _ = with_labels(frame.colours, marks, Legend(class_names.values()), ("boxes", "masks"))
    write_bytes(path, encode_png(np.asarray(picture)))


def _tint(pixels: Array, mask: Array, colour: tuple[int, ...]) -> None:
    from scipy.ndimage import binary_erosion

    window = Box.around(mask).grown(1).within(Box(0, 0, *mask.shape[::-1])).slices
    pixels, mask = pixels[window], mask[window]
    pixels[mask] = (1 - _MASK_OPACITY) * pixels[mask] + _MASK_OPACITY * np.array(colour)
    pixels[mask & ~binary_erosion(mask, border_value=1)] = colour


def _draw_box(pen: Any, mark: Mark, colour: tuple[int, ...], size: tuple[int, int]) -> Array:
    """The line lies outside the box, and is thin around a small part. Returns its outer corners."""
    x, y, width, height = np.nan_to_num(mark.box)
    line = max(max(size) // 1000, 1) * (1 if mark.dashed or max(width, height) < max(size) / 20 else 2)
    corners = np.array([x - line, y - line, x + max(width, 0) + line, y + max(height, 0) + line])
    left, top, right, bottom = corners = corners.round().clip(-line, np.tile(size, 2) + line).astype(int)
    if not mark.dashed:
        pen.rectangle((left, top, max(right - 1, left), max(bottom - 1, top)), outline=colour, width=line)
        return corners
    for x, y in product(range(left, right, 7 * line), (top, bottom - line)):
        pen.rectangle((x, y, min(x + 4 * line, right) - 1, y + line - 1), colour)
    for x, y in product((left, right - line), range(top, bottom, 7 * line)):
        pen.rectangle((x, y, x + line - 1, min(y + 4 * line, bottom) - 1), colour)
    return corners
