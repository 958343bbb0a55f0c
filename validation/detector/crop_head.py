"""The second stage's networks: one outlines the part in a crop, and one names it."""

import math
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..training.model import CROP_WEIGHTS
from .backbone import STEPS_PER_UNIT, Backbone
from .box_head import WIDTH, block
from .weights import read_weights

PIXELS_PER_TOKEN = 4  # of a mask, each way
_HIDDEN = 512
# Places in CROP_LAYERS. Early layers know where an edge lies within a token, and late ones what a thing is.
_MASK_LAYERS, _CLASS_LAYERS = [0, 1, 3], [2, 3]


class MaskHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.narrow = nn.Sequential(nn.Dropout2d(0.2), block(len(_MASK_LAYERS) * width, 1))
        self.context, self.pixels = block(WIDTH, 3), nn.Conv2d(WIDTH, PIXELS_PER_TOKEN**2, 3, padding=1)

    def forward(self, tokens: Tensor) -> Tensor:
        grid = tokens[:, 1:, _MASK_LAYERS].flatten(2).unflatten(1, (math.isqrt(tokens.shape[1]), -1))
        hidden = self.narrow(grid.permute(0, 3, 1, 2).float())
        return functional.pixel_shuffle(self.pixels(hidden + self.context(hidden)), PIXELS_PER_TOKEN)


class ClassHead(nn.Sequential):
    """The last class is `no part`."""

    def __init__(self, width: int, classes: int) -> None:
        inputs = 2 * len(_CLASS_LAYERS) * width
        standardise, hidden = nn.BatchNorm1d(inputs, affine=False), nn.Linear(inputs, _HIDDEN)
        super().__init__(
            standardise, nn.Dropout(0.3), hidden, nn.GELU(), nn.Dropout(0.2), nn.Linear(_HIDDEN, classes + 1)
        )


class CropHead(nn.Module):
    """Without masks to learn from, it outlines the ellipse in each box, which still tells it where to look.

    A detector `zooms` in on small parts only if it has learnt parts of many sizes. `usual_objectness` is what its
    box head gives the parts that it has learnt from, which is less after a short training. `picture_side` is the
    usual longer side of their pictures.
    """

    has_masks: Tensor
    zooms: Tensor
    usual_objectness: Tensor
    picture_side: Tensor

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.masks, self.classes = MaskHead(width), ClassHead(width, classes)
        self.register_buffer("has_masks", torch.tensor(False))
        self.register_buffer("zooms", torch.tensor(False))
        self.register_buffer("usual_objectness", torch.tensor(0.5))
        self.register_buffer("picture_side", torch.tensor(0.0))

    @torch.no_grad()
    def describe(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Each crop's mask, and the input of `classes`: the first token, and the mean of those on the mask."""
        masks, late = self.masks(tokens).sigmoid(), tokens[:, :, _CLASS_LAYERS].flatten(2) / STEPS_PER_UNIT
        weights = functional.normalize(functional.avg_pool2d(masks, PIXELS_PER_TOKEN).flatten(2) + 1e-3, p=1, dim=2)
        return masks[:, 0], torch.cat([late[:, 0], (weights @ late[:, 1:])[:, 0]], dim=1)


def crop_head(backbone: Backbone, classes: int, start: Path | None) -> CropHead:
    head = CropHead(backbone.width, classes)
    if start:
        head.load_state_dict(read_weights(start / CROP_WEIGHTS))
    return head.to(backbone.device).eval()
