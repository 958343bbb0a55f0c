"""From a picture to its parts: the first stage proposes boxes, and the second looks closely at each.

It is all tensors, without a branch on their values, so that `deploy` can write this very code as ONNX.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..defaults import THRESHOLD
from .backbone import Backbone
from .box_head import BoxHead
from .crop_head import CropHead
from .crops import Pyramid, ellipses_in, frames_around, long_axes, points_in, row_ends, sampled, size_of, upright_frames
from .proposals import Proposals, leading, merged, proposed, shared_areas, standing
from .zoom import MOST_TILING_ZOOM, TILED_FROM, ZOOMS, window_cells, with_small_parts, with_tiles

MOST_DETECTIONS, LOWEST_SCORE = 300, 0.02
STRONG, WEAK = 0.6, 0.2  # of the picture's best objectness. Among clutter, hundreds of boxes are weak
FEWEST_CROPS, WORTH_MORE_CROPS = 15, 0.12
SAME_PART_FRACTION, DUPLICATE_WEIGHT = 0.5, 0.2
BOX_HEAD_VOTE, BOX_HEAD_BOX_WEIGHT = 2 / 3, 0.6  # it sees the surroundings, and is the better judge of clutter
IN_THE_MASK, IN_THE_BOX = 0.5, 0.25  # a part's thin ends are faint in its mask
MASK_SIDE, MASK_MARGIN = 96, 1.2  # closer crops may find more of a part than the first one held


class Found(NamedTuple):
    """One picture's objects. `scores` has a column for each class. `masks` are probabilities, in upright `frames`."""

    corners: Tensor
    scores: Tensor
    masks: Tensor | None = None
    frames: Tensor | None = None

    def detections(self) -> tuple[Tensor, Tensor, Tensor]:
        """Each one's object, class and score, best first. An object that could be of two classes is listed twice."""
        scores = self.scores.flatten()
        best = scores.argsort(descending=True)
        best = best[
            (scores[best] >= LOWEST_SCORE) & (torch.arange(best.shape[0], device=best.device) < MOST_DETECTIONS)
        ]
        return best // self.scores.shape[1], best % self.scores.shape[1], scores[best]


class Detector(nn.Module):
    """A model of version 0.1.0 has no second stage."""

    def __init__(self, backbone: Backbone, size: int, boxes: BoxHead, crops: CropHead | None) -> None:
        super().__init__()
        self.backbone, self.boxes, self.crops = backbone, boxes, crops
        self.cells = max(round(size / backbone.patch), 2)
        self.crop_side = backbone.patch * min(max(round(self.cells / 5.75), 3), 10)
        self.read_facts()

    def read_facts(self) -> None:
        """Those that decide which code runs. Training changes them."""
        self._zooms, self._has_masks = (bool(self.crops and self.crops.get_buffer(n)) for n in ("zooms", "has_masks"))

    @torch.no_grad()
    def forward(self, picture: Tensor, grid: Tensor) -> Found:
        """From a batch of one picture, and the features of the whole."""
        size = size_of(picture)
        whole = torch.cat([torch.zeros_like(size), size])[None]
        found = merged(proposed(self.boxes, self.backbone, grid, whole, outlines=bool(self.crops)))
        if not self.crops:
            shared, areas = shared_areas(found.corners)
            stands = standing(shared > SAME_PART_FRACTION * areas.minimum(areas[:, None]), found.objectness)
            return Found(found.corners, torch.where(stands, 1, 0.5)[:, None] * found.classes**2)
        pyramid = Pyramid(picture)
        found = self._with_closer_looks(found, pyramid, size.max() / self.crops.picture_side)
        strong = (found.objectness >= STRONG * found.objectness[0]).sum()
        is_early = torch.arange(found.corners.shape[0], device=size.device) < FEWEST_CROPS + 2 * strong
        likely = found.only(leading(is_early & (found.objectness >= WEAK * found.objectness[0])))
        return self._looked_at(self.crops, pyramid, likely)

    def _with_closer_looks(self, found: Proposals, pyramid: Pyramid, ratio: Tensor) -> Proposals:
        """`ratio` is how much larger the picture is than those of the training."""

        def look(frames: Tensor) -> Proposals:
            windows = torch.cat([frames[..., 2] + sign * frames[:, :1, 0] for sign in (-1, 1)], dim=1)
            views = pyramid.cut(frames, window_cells(self.cells) * self.backbone.patch)
            return proposed(self.boxes, self.backbone, self.backbone.feature_maps(views), windows)

        # A detector that zooms in on what it suspects needs only half the scale to suspect it.
        zoom = (ratio / 2).clamp(*ZOOMS) if self._zooms else ratio.clamp(max=MOST_TILING_ZOOM)
        found = with_tiles(found, look, pyramid.size, self.cells, zoom := zoom * (ratio >= TILED_FROM))
        return with_small_parts(found, look, pyramid.size, self.cells, zoom.clamp(min=1)) if self._zooms else found

    def _looked_at(self, head: CropHead, pyramid: Pyramid, proposals: Proposals) -> Found:
        """Each box is outlined. Those that stand are seen twice more, lying along their mask, one way and the other."""
        first = frames_around(ellipses_in(proposals.corners), torch.zeros_like(proposals.sides))
        outlines, logits = self._seen(head, pyramid, first)
        likelihood = proposals.objectness * (1 - logits.softmax(dim=1)[:, -1])
        stands = standing(_of_one_part(outlines, first), likelihood)
        frames = upright_frames(first[..., 2], MASK_MARGIN * first[:, 0, 0])
        points = points_in(frames, MASK_SIDE)
        masks, weights = sampled(outlines, first, points), torch.where(stands, 1, DUPLICATE_WEIGHT)

        chosen = leading(stands & (likelihood >= WORTH_MORE_CROPS))
        ends = _in_picture(row_ends(above(masks[chosen], IN_THE_MASK)), frames[chosen])
        along = torch.cat([frames_around(ends, long_axes(ends) + turn) for turn in (0, math.pi)])
        outlines, more_logits = self._seen(head, pyramid, along)
        more = sampled(outlines, along, torch.cat([points[chosen]] * 2)).unflatten(0, (2, chosen.shape[0])).mean(dim=0)
        more_logits = more_logits.unflatten(0, (2, chosen.shape[0])).mean(dim=0)
        masks = masks.index_put((chosen,), masks[chosen].lerp(more, 2 / 3))
        logits = logits.index_put((chosen,), logits[chosen].lerp(more_logits, 2 / 3))

        votes = (proposals.classes * logits[:, :-1].softmax(dim=1)).sqrt()
        classes = votes / (votes.sum(dim=1, keepdim=True) + 1e-9)
        is_part = 1 - logits.softmax(dim=1)[:, -1:]
        scores = (classes * (proposals.objectness * weights)[:, None]) ** BOX_HEAD_VOTE * is_part ** (1 - BOX_HEAD_VOTE)
        # The threshold goes to half of what a rendered part usually scores, and the order stays.
        scores = scores ** (math.log(THRESHOLD) / (head.usual_objectness**BOX_HEAD_VOTE / 2).log())
        if not self._has_masks:
            return Found(proposals.corners, scores)
        ends = row_ends(above(masks, IN_THE_BOX))
        corners = _in_picture(torch.stack([ends.amin(dim=1) - 0.5, ends.amax(dim=1) + 0.5], dim=1), frames)
        corners = corners.clamp(min=0).minimum(pyramid.size).flatten(1)
        # The grid is the better judge of where a large part ends, and the crop of a small one.
        spanned = proposals.sides[:, None] * self.cells / pyramid.size.max()
        weight = BOX_HEAD_BOX_WEIGHT * ((spanned - 1) / 4).clamp(0, 1)
        return Found(corners.lerp(proposals.corners, weight), scores, masks, frames)

    def _seen(self, head: CropHead, pyramid: Pyramid, frames: Tensor) -> tuple[Tensor, Tensor]:
        masks, inputs = head.describe(self.backbone.crop_tokens(pyramid.cut(frames, self.crop_side)))
        return masks, head.classes(inputs)


def above(masks: Tensor, level: float) -> Tensor:
    """Each has at least its likeliest pixel."""
    return masks >= (0.8 * masks.amax(dim=(1, 2), keepdim=True)).clamp(max=level)


def _in_picture(points: Tensor, frames: Tensor) -> Tensor:
    """From the pixels of masks."""
    return frames[:, None, :, 2] + (points * 2 / MASK_SIDE - 1) * frames[:, :1, :1]


def _of_one_part(masks: Tensor, frames: Tensor) -> Tensor:
    """Visible masks cannot overlap, so two that do are of one part. Boxes also overlap if one lies on another."""
    centres, halves, inside = frames[..., 2], frames[:, 0, 0], above(masks, IN_THE_MASK).float()
    one, other = ((centres - centres[:, None]).abs().amax(dim=2) < halves + halves[:, None]).nonzero().unbind(dim=1)
    shared = inside[one] * sampled(inside[other], frames[other], points_in(frames[one], masks.shape[-1]))
    fractions = torch.zeros_like(halves + halves[:, None])
    fractions = fractions.index_put((one, other), shared.sum(dim=(1, 2)) / inside[one].sum(dim=(1, 2)))
    return fractions.maximum(fractions.T) > SAME_PART_FRACTION
