"""A stored detector, run on a set of pictures."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from ...io.datasets.sets import ImageSet
from ...io.encoding import encode_rle
from ..metrics.predictions import Detections, Row
from ..training.model import CROP_WEIGHTS, Model
from .backbone import Backbone
from .box_head import box_head
from .crop_head import crop_head
from .crops import sampled
from .features import Features, Window
from .inference import IN_THE_MASK, Detector, Found, above


def load_detector(model: Model, backbone: Backbone) -> Detector:
    classes, folder = len(model.classes), model.folder
    second = crop_head(backbone, classes, folder) if (folder / CROP_WEIGHTS).is_file() else None
    return Detector(backbone, model.settings["longer_side"], box_head(backbone, classes, folder), second)


def detect(detector: Detector, images: ImageSet, class_ids: Sequence[int], kept: Path | None) -> Detections:
    rows, masks = list[Row](), list[object]()
    for picture, found in enumerate(found_in(detector, images, Features(detector.backbone, kept))):
        places, positions, scores = (column.tolist() for column in found.detections())
        for place, position, score in zip(places, positions, scores, strict=True):
            left, top, right, bottom = found.corners[place].tolist()
            rows.append((picture, class_ids[position], left, top, right - left, bottom - top, score))
        if found.masks is not None:
            codes = {place: run_lengths(found, place, images.samples[picture].size) for place in set(places)}
            masks += [codes[place] for place in places]
    return Detections.of(rows, masks)


def found_in(detector: Detector, images: ImageSet, features: Features) -> Iterator[Found]:
    """On the CPU, wherever it was worked out."""
    backbone, windows = detector.backbone, [Window.whole(sample, detector.cells) for sample in images.samples]
    for _, picture, grid in features.each(windows, "pictures"):
        found = detector(backbone.as_batch([picture]), torch.tensor(grid, device=backbone.device)[None])
        yield Found._make(one if one is None else one.cpu() for one in found)


def run_lengths(found: Found, place: int, size: tuple[int, int]) -> dict[str, object] | None:
    """An object's mask, in a picture of this size."""
    if found.masks is None or found.frames is None:
        return None
    frame, whole = found.frames[place], np.zeros(size[::-1], bool, order="F")
    left, top = np.floor((frame[:, 2] - frame[0, 0]).numpy()).clip(0, np.subtract(size, 1)).astype(int).tolist()
    right, bottom = np.ceil((frame[:, 2] + frame[0, 0]).numpy()).clip((left + 1, top + 1), size).astype(int).tolist()
    points = torch.stack(torch.meshgrid(torch.arange(left, right), torch.arange(top, bottom), indexing="xy"), dim=-1)
    whole[top:bottom, left:right] = above(
        sampled(found.masks[place, None], frame[None], points[None] + 0.5), IN_THE_MASK
    )[0]
    return encode_rle(whole)
