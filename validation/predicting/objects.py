"""A picture's detections as objects: a box that is listed under several classes is one, of its best class."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from pycocotools import mask as coco_mask

from ...core.geometry.transforms import Array
from ...io.datasets.sets import ImageSet
from ...io.overlays import Mark
from ..metrics.predictions import Detections

SAME_BOX_IOU = 0.9


@dataclass(frozen=True, eq=False)
class Objects:
    """Those of one picture that reach the threshold. `doubt` is about 1 for each that might be judged otherwise."""

    found: Detections
    doubt: float


def objects_in(images: ImageSet, found: Detections, threshold: float) -> list[Objects]:
    return [_objects(here, threshold) for here in found.by_picture(len(images.samples))]


def marks_of(found: Detections, classes: Mapping[int, str]) -> list[Mark]:
    outlines = [None] * len(found.scores) if found.masks is None else found.masks
    columns = zip(found.class_ids.tolist(), found.boxes.tolist(), found.scores, outlines, strict=True)
    return [
        Mark(number, classes[number], tuple(box), None, (), None, False, f"{score:.2f}", outline)
        for number, box, score, outline in columns
    ]


def _objects(found: Detections, threshold: float) -> Objects:
    if not (count := len(found.scores)):
        return Objects(found, 0)
    same = coco_mask.iou(found.boxes, found.boxes, [0] * count) >= SAME_BOX_IOU
    outscored = np.tril(same, -1).any(axis=1)
    counted = found.scores >= threshold
    nearness = _nearness(found.scores, threshold)[~outscored | counted]
    # The power keeps a crowd of hopeless boxes from adding up. In an empty picture, the best of them counts in full.
    doubt = np.sum(nearness**4) + (0 if counted.any() else nearness.max())
    return Objects(found[counted & ~outscored], float(doubt))


def _nearness(scores: Array, threshold: float) -> Array:
    """1 at the threshold, and 0 at the scores 0 and 1."""
    return np.interp(scores, [0, threshold, max(1, 2 * threshold - 1)], [0, 1, 0])
