"""The first stage: the boxes that the box head proposes in a picture, and in closer looks at it."""

from typing import NamedTuple

import torch
from torch import Tensor

from .backbone import Backbone
from .box_head import BoxHead, boxes_around, rows_at

CANDIDATES, LOWEST_OBJECTNESS, SAME_OBJECT_IOU = 1000, 0.08, 0.55
OUTLINE_WEIGHT, COARSE_CELLS, FINE_CELLS = 0.8, 2.5, 5
_ROUNDS = 6


class Proposals(NamedTuple):
    """`corners` are x1, y1, x2, y2 in pixels, and `classes` has a score for each class."""

    corners: Tensor
    classes: Tensor

    def only(self, chosen: Tensor) -> "Proposals":
        return Proposals(self.corners[chosen], self.classes[chosen])

    def without(self, unwanted: Tensor) -> "Proposals":
        """They keep their rows, with scores of 0."""
        return Proposals(self.corners, self.classes.masked_fill(unwanted[..., None], 0))

    @property
    def objectness(self) -> Tensor:
        """A part that could be of two classes has a lower score in each."""
        return 0.7 * self.classes.amax(dim=-1) + 0.3 * self.classes.sum(dim=-1).clamp(max=1)

    @property
    def sides(self) -> Tensor:
        """The longer ones."""
        return (self.corners[..., 2:] - self.corners[..., :2]).amax(dim=-1)

    @property
    def centres(self) -> Tensor:
        return (self.corners[..., 2:] + self.corners[..., :2]) / 2


def proposed(head: BoxHead, backbone: Backbone, grids: Tensor, windows: Tensor, outlines: bool = True) -> Proposals:
    """By grid and cell, for the best cells. `windows` has the corners of what each grid shows."""
    with backbone.autocast():
        cells = head(grids.to(backbone.dtype))
    best = cells.logits.amax(dim=2).argsort(dim=1, descending=True)[:, :CANDIDATES]
    boxes, logits = (rows_at(one, best) for one in (cells.boxes, cells.logits))
    if outlines:
        drawn = boxes_around(cells.outlines(best).sigmoid().unflatten(2, grids.shape[1:3]))
        # An outline of only a cell or two is too coarse, and gives too large a box.
        trust = ((drawn[..., 2:] - drawn[..., :2] - COARSE_CELLS) / (FINE_CELLS - COARSE_CELLS)).clamp(0, 1)
        boxes = boxes.lerp(drawn, OUTLINE_WEIGHT * trust.repeat(1, 1, 2))
    fractions = (boxes.unflatten(2, (2, 2)) / (cells.centres[-1] + 0.5)).clamp(0, 1)
    low, high = windows[:, None, None].chunk(2, dim=-1)
    corners = (low + fractions * (high - low)).flatten(2)
    return Proposals(corners, logits.sigmoid()).without((corners[..., 2:] <= corners[..., :2]).any(dim=-1))


def merged(*parts: Proposals) -> Proposals:
    """One for each object, best first, whose box is the mean of those that it suppresses. There is at least one."""
    every = Proposals(*(torch.cat([one.flatten(0, -2) for one in column]) for column in zip(*parts, strict=True)))
    best = every.only(every.objectness.argsort(descending=True)[:CANDIDATES])
    best = best.only(leading(best.objectness >= (LOWEST_OBJECTNESS * best.objectness[0]).clamp(min=1e-3)))
    same = box_iou(best.corners) >= SAME_OBJECT_IOU
    stands = standing(same, best.objectness)
    weights = (same | torch.eye(same.shape[0], device=same.device).bool()).float().triu() * (best.objectness**2 + 1e-9)
    return Proposals(weights @ best.corners / weights.sum(dim=1, keepdim=True), best.classes).only(leading(stands))


def standing(same: Tensor, scores: Tensor) -> Tensor:
    """Non-maximum suppression as rounds of matrix products, which a GPU and ONNX run without a loop over the boxes."""
    places = torch.arange(scores.shape[0], device=scores.device)
    is_better = (scores > scores[:, None]) | ((scores == scores[:, None]) & (places < places[:, None]))
    suppressed_by, stands = (same & is_better).float(), torch.ones_like(scores)
    for _ in range(_ROUNDS):
        stands = (suppressed_by @ stands == 0).float()
    return stands > 0


def leading(chosen: Tensor) -> Tensor:
    """The places of those that are true, and of the first in any case."""
    places = (chosen | (torch.arange(chosen.shape[0], device=chosen.device) == 0)).nonzero()[:, 0]
    torch._check(places.shape[0] >= 1)
    return places


def box_iou(corners: Tensor) -> Tensor:
    shared, areas = shared_areas(corners)
    return shared / (areas + areas[:, None] - shared + 1e-9)


def shared_areas(corners: Tensor) -> tuple[Tensor, Tensor]:
    """Of each pair of boxes, and of each box."""
    left, top, right, bottom = corners.unbind(dim=1)
    width, height = (b.minimum(b[:, None]) - a.maximum(a[:, None]) for a, b in ((left, right), (top, bottom)))
    return width.clamp(min=0) * height.clamp(min=0), (right - left) * (bottom - top)
