"""Labels drawn on a picture."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import binary_erosion

from ..core.frame import Box, Frame
from ..core.geometry import Array
from .files import write_bytes
from .pictures import encode_png

COLOURS = [(255, 214, 10), (0, 230, 255), (255, 80, 200), (110, 255, 90), (255, 130, 40), (170, 140, 255)]


def with_labels(colours: Array, masks: Iterable[tuple[int, Array]], class_names: Mapping[int, str]) -> Array:
    """Each mask's outline, box and class name. `masks` pairs a class id with a mask of the picture's size."""
    pixels, boxes = colours.copy(), []
    for category_id, mask in masks:
        colour = COLOURS[(category_id - 1) % len(COLOURS)]
        pixels[(mask > 0) & ~binary_erosion(mask, border_value=1)] = colour
        boxes.append((Box.around(mask), colour, class_names[category_id]))
    picture = Image.fromarray(pixels)
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(max(10, picture.width // 36))
    for box, colour, name in boxes:
        pen.rectangle((box.left - 2, box.top - 2, box.right + 1, box.bottom + 1), outline=colour, width=2)
        pen.text((box.left + 3, box.top + 1), name, colour, font, stroke_width=2, stroke_fill="black")
    return np.asarray(picture)


def write_overlay(path: Path, frame: Frame, class_names: Mapping[int, str]) -> None:
    labels = frame.labels
    masks = ((t.part.category_id, labels.whole_picture(t, t.visible)) for t in labels.visible_targets if not t.sliver)
    write_bytes(path, encode_png(with_labels(frame.colours, masks, class_names)))
