"""The head that finds parts: small and anchor-free, after FCOS and its quality focal loss.

Each cell also outlines its part, as the cells whose embeddings are like its own. On photographs a regressed box shrinks
to a piece of a large part, while the outline still covers it.

Boxes here are x1, y1, x2, y2, in cells of the feature grid.
"""

import math
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..training.model import BOX_WEIGHTS
from .backbone import Backbone
from .weights import read_weights

WIDTH, EMBEDDING = 128, 24
DILATIONS = (1, 2, 4)
DROPOUT = 0.5


def block(inputs: int, kernel: int, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, WIDTH, kernel, padding=dilation * (kernel // 2), dilation=dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(WIDTH), nn.ReLU())


def _separable_block(dilation: int) -> nn.Module:
    spatial = nn.Conv2d(WIDTH, WIDTH, 3, padding=dilation, dilation=dilation, groups=WIDTH, bias=False)
    return nn.Sequential(spatial, block(WIDTH, 1))


class Cells(NamedTuple):
    """By picture and cell. The last of the `embeddings` says how much the cell is on any part."""

    logits: Tensor
    boxes: Tensor
    embeddings: Tensor
    centres: Tensor

    def outlines(self, chosen: Tensor) -> Tensor:
        """Logits by picture, chosen cell and cell. The distance keeps equal parts apart."""
        own, box = (rows_at(one, chosen) for one in (self.embeddings, self.boxes.detach()))
        low, high = box.chunk(2, dim=-1)
        unlike = _squared_distances(own[..., :-1], self.embeddings[..., :-1])
        far = _squared_distances((low + high) / 2, self.centres[None]) / (high - low).amax(dim=-1, keepdim=True) ** 2
        return 3 + 3 * self.embeddings[:, None, :, -1] - unlike - 2.8 * far


class BoxHead(nn.Module):
    """Version 0.1.0 stored `dense` convolutions, which cost three times as much, and no embeddings."""

    def __init__(self, channels: int, classes: int, dense: bool = False) -> None:
        super().__init__()
        self.narrow = nn.Sequential(nn.Dropout2d(DROPOUT), block(channels, 1))
        self.context = nn.ModuleList(block(WIDTH, 3, step) if dense else _separable_block(step) for step in DILATIONS)
        self.classes, self.boxes = nn.Conv2d(WIDTH, classes, 1), nn.Conv2d(WIDTH, 4, 1)
        self.embeddings = nn.Conv2d(2 * WIDTH, EMBEDDING + 1, 1)
        # Nearly every cell is background.
        for layer, bias in ((self.classes, -math.log(99)), (self.boxes, 0), (self.embeddings, 0)):
            assert layer.bias is not None
            nn.init.normal_(layer.weight, std=0.01)
            nn.init.constant_(layer.bias, bias)

    def forward(self, features: Tensor) -> Cells:
        """From features of the shape pictures, rows, columns, channels."""
        hidden = own = self.narrow(features.permute(0, 3, 1, 2))
        for layer in self.context:
            hidden = hidden + layer(hidden)
        maps = self.classes(hidden), self.boxes(hidden), self.embeddings(torch.cat([own, hidden], dim=1))
        logits, shape, embeddings = (one.float().flatten(2).transpose(1, 2) for one in maps)
        half, centres = 2 * shape[..., 2:].clamp(max=5).exp(), cell_centres(features)
        centre = centres + half * shape[..., :2]
        return Cells(logits, torch.cat([centre - half, centre + half], dim=-1), embeddings, centres)


def box_head(backbone: Backbone, classes: int, start: Path | None) -> BoxHead:
    """`start` is a model's folder."""
    weights = read_weights(start / BOX_WEIGHTS) if start else {}
    head = BoxHead(2 * backbone.width, classes, dense="context.0.1.running_mean" in weights)
    head.load_state_dict(head.state_dict() | weights)
    return head.to(backbone.device, memory_format=torch.channels_last).eval()


def rows_at(tables: Tensor, places: Tensor) -> Tensor:
    """Each picture's table at its own places."""
    return tables.gather(1, places[..., None].expand(-1, -1, tables.shape[2]))


def cell_centres(features: Tensor) -> Tensor:
    rows, columns = (torch.arange(count, device=features.device) + 0.5 for count in features.shape[1:3])
    return torch.stack(torch.meshgrid(rows, columns, indexing="ij")[::-1], dim=-1).flatten(0, 1)


def boxes_around(outlines: Tensor) -> Tensor:
    """From probabilities by row and column. A cell that is partly covered counts in part."""
    centres, halves = [], []
    for profile in (outlines.amax(dim=-2), outlines.amax(dim=-1)):
        covered = (2 * profile / profile.amax(dim=-1, keepdim=True).clamp(min=1e-6) - 0.5).clamp(1e-6, 1.0)
        places = torch.arange(profile.shape[-1], device=profile.device) + 0.5
        centres.append((covered * places).sum(dim=-1) / covered.sum(dim=-1))
        halves.append(covered.sum(dim=-1) / 2)
    centre, half = torch.stack(centres, dim=-1), torch.stack(halves, dim=-1)
    return torch.cat([centre - half, centre + half], dim=-1)


def _squared_distances(one: Tensor, other: Tensor) -> Tensor:
    return one.square().sum(dim=-1)[..., None] + other.square().sum(dim=-1)[:, None] - 2 * one @ other.transpose(1, 2)
