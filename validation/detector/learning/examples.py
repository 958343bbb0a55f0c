"""What the second stage learns from: crops of labelled parts, and of places without one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, chain, groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ....core.geometry.box import Box
from ....core.geometry.transforms import Array
from ....core.progress import ahead
from ....core.seeds import Random
from ....io.datasets.sets import ImageSet, Label, Sample
from ....io.images import open_picture
from ..backbone import CROPS_AT_ONCE, Backbone
from ..crops import Pyramid, ellipses_in, frames_around, long_axes, points_in, row_ends
from .augmentation import augmented
from .boxes import has_mask, label_corners, mask_of, overlaps

NO_PART = -1
NO_PART_FRACTION, NO_PART_IOU, FALSE_BOXES, RANDOM_BOXES = 0.2, 0.25, 4, 2
LEAST_VISIBLE, SMALLEST_FRACTION, RARELY = 0.2, 0.02, 0.05
BOX_ERROR, TURNED, ALIGNED = 0.06, 0.7, 0.35
_MASK_BORDER = 4


@dataclass(frozen=True, eq=False)
class Example:
    """`position` is the class's among the model's, or `NO_PART`. `weight` is within the class."""

    sample: Sample
    corners: Array
    position: int = NO_PART
    label: Label | None = None
    weight: float = 1

    @property
    def has_mask(self) -> bool:
        return bool(self.label and has_mask(self.label))


class Crops(NamedTuple):
    examples: Sequence[Example]
    tokens: Tensor
    masks: Tensor

    @property
    def positions(self) -> Tensor:
        return torch.tensor([one.position for one in self.examples], device=self.tokens.device)


def parts_in(images: ImageSet) -> Iterator[Example]:
    """A part that is tiny or mostly hidden shows too little of its shape to be drawn often."""
    positions = {class_id: position for position, class_id in enumerate(images.classes)}
    for sample in images.samples:
        for label, corners in zip(sample.labels, label_corners(sample), strict=True):
            if not label.ignored and (size := corners[2:] - corners[:2]).min() > 0:
                is_clear = size.max() >= SMALLEST_FRACTION * max(sample.size) and (label.visible or 1) >= LEAST_VISIBLE
                yield Example(sample, corners, positions[label.class_id], label, 1 if is_clear else RARELY)


def places_without_parts(sample: Sample, proposed: Array, rng: Random) -> Iterator[Example]:
    """The box head's worst mistakes, and a few boxes anywhere."""
    centres = rng.random((RANDOM_BOXES, 2)) * sample.size
    halves = max(sample.size) * np.exp(rng.uniform(-4, -1.7, (RANDOM_BOXES, 1)) + rng.normal(0, 0.25, centres.shape))
    anywhere = np.hstack([centres - halves, centres + halves]).clip(0, np.tile(sample.size, 2))
    for boxes in (proposed, anywhere):
        free = overlaps(boxes, label_corners(sample)).max(axis=1, initial=0) < NO_PART_IOU
        yield from (Example(sample, corners) for corners in boxes[free][:FALSE_BOXES])


def drawn(examples: Sequence[Example], count: int, rng: Random) -> list[Example]:
    """Equally many of each class, and each example as evenly as can be."""
    positions, weights = np.array([(one.position, one.weight) for one in examples]).T
    classes, members = np.unique(positions, return_inverse=True)
    fractions = np.where(classes == NO_PART, NO_PART_FRACTION, (1 - NO_PART_FRACTION) / max((classes >= 0).sum(), 1))
    order = rng.permutation(len(examples))
    ends = np.cumsum((weights * (fractions / np.bincount(members, weights))[members])[order])
    places = order[np.searchsorted(ends, (np.arange(count) + rng.random()) / count * ends[-1])]
    return [examples[place] for place in rng.permutation(places).tolist()]


def seen(examples: Sequence[Example], backbone: Backbone, side: int, rng: Random) -> Iterator[Crops]:
    """Each with a random turn and augmentation. They come picture by picture, so that each is decoded once."""
    ranks = {path: rank for rank, path in enumerate(dict.fromkeys(one.sample.path for one in examples))}
    by_picture = groupby(sorted(examples, key=lambda one: ranks[one.sample.path]), lambda one: one.sample.path)
    jobs = zip([list(group) for _, group in by_picture], rng.spawn(len(ranks)), strict=True)
    for batch in batched(chain.from_iterable(ahead(lambda job: _cut_out(*job, side), jobs)), CROPS_AT_ONCE):
        chosen, pictures, outlines = zip(*batch, strict=True)
        crops, masks = (torch.stack(column).to(backbone.device) for column in (pictures, outlines))
        empty = [place for place, one in enumerate(chosen) if one.position == NO_PART]
        backgrounds = crops[rng.choice(empty, len(crops))] if empty else crops
        exact = torch.tensor([one.has_mask for one in chosen], device=backbone.device)[:, None, None, None]
        crops, hidden = augmented(crops, masks * exact, backgrounds)
        yield Crops(chosen, backbone.crop_tokens(crops), masks * (1 - hidden))


def _cut_out(examples: Sequence[Example], rng: Random, side: int) -> list[tuple[Example, Tensor, Tensor]]:
    sample, results = examples[0].sample, []
    picture = Pyramid(torch.tensor(np.asarray(open_picture(sample.path, sample.size))).permute(2, 0, 1)[None] / 255)
    for example in examples:
        corners = torch.tensor(example.corners, dtype=torch.float32)
        points, outline, origin = ellipses_in(corners[None]), None, torch.zeros(2)
        if example.label and example.has_mask and (mask := mask_of(example.label, sample)).any():
            box = Box.around(mask)
            outline, origin = torch.tensor(np.pad(mask[box.slices], _MASK_BORDER)), torch.tensor(box[:2]) - _MASK_BORDER
            points = row_ends(outline[None]) + origin
        angle = rng.uniform(-np.pi, np.pi) if rng.random() < TURNED else rng.uniform(-0.25, 0.25)
        if rng.random() < ALIGNED:
            angle = float(long_axes(points)) + rng.normal(0, 0.1) + np.pi * rng.integers(2)
        errors = torch.tensor(rng.normal(0, BOX_ERROR, (1, 2, 2))).float()
        crop = picture.cut(frame := frames_around(points, torch.tensor([angle]).float(), errors), side)
        if outline is None:
            offsets = (points_in(frame, side) - corners.view(2, 2).mean(dim=0)) / (corners[2:] - corners[:2])
            shape = (offsets.norm(dim=-1) <= 0.5).float()
        else:
            frame[:, :, 2] -= origin
            shape = Pyramid(outline[None, None].float(), 0).cut(frame, side)[0]
        results.append((example, crop[0], shape))
    return results
