"""What the box head is taught. No shape here depends on a value, so a GPU does not have to stop for Python."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from ..box_head import Cells, rows_at

CENTRE_FRACTION, OUTLINED_CELLS = 0.3, 24
IGNORED, ABSENT = -1, -2  # in place of a class: a region to learn nothing from, and a row that only fills the table


def loss(cells: Cells, truth: Tensor, masks: Tensor) -> Tensor:
    """`truth` has a row for each picture and box: its corners, and its class index, IGNORED or ABSENT.

    `masks` has a row for each too, with the fraction of each cell that the part covers.
    """
    corners, classes = truth[..., :4], truth[:, None, :, 4]
    ignored = ((_offsets(cells.centres, corners, 0.5) <= 1) & (classes == IGNORED)).any(dim=2)
    offset, assigned = _offsets(cells.centres, corners, CENTRE_FRACTION).masked_fill(classes < 0, math.inf).min(dim=2)
    positive, target = offset <= 1, rows_at(truth, assigned)
    iou, enclosing_slack = _overlap(cells.boxes, target[..., :4])
    weight = _per_object(positive, assigned, truth)
    # On photographs, cells beside the centre fire too. Their boxes must be of the whole part, not of a piece.
    box_weight = weight + _per_object(offset <= 0.5 / CENTRE_FRACTION, assigned, truth)
    quality = positive * (1 + iou.detach()) / 2
    wanted = torch.zeros_like(cells.logits).scatter(2, target[..., 4:].long().clamp(min=0), quality[..., None])
    entropy = functional.binary_cross_entropy_with_logits(cells.logits, wanted, reduction="none")
    focal = (entropy * (cells.logits.sigmoid() - wanted).square()).sum(dim=2)
    class_loss = torch.where(positive, weight, ~ignored / 4) * focal
    found = (class_loss + box_weight * (1 - iou + enclosing_slack)).sum() / (classes >= 0).sum().clamp(min=1)
    return found + _outline_loss(cells, weight, assigned, masks)


def _outline_loss(cells: Cells, weight: Tensor, assigned: Tensor, masks: Tensor) -> Tensor:
    """Dice and cross-entropy, of the outlines that a few of the cells on parts draw."""
    chosen = torch.multinomial(weight**0.7 + 1e-9, min(OUTLINED_CELLS, weight.shape[1]))
    counts, covered = weight.gather(1, chosen) > 0, rows_at(masks, assigned.gather(1, chosen))
    wanted = (1.5 * covered / covered.amax(dim=2, keepdim=True).clamp(min=1e-3)).clamp(max=1)  # thin parts too
    drawn = (logits := cells.outlines(chosen)).sigmoid()
    dice = 1 - 2 * (drawn * wanted).sum(dim=2) / ((drawn.square() + wanted.square()).sum(dim=2) + 1e-3)
    entropy = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none").sum(dim=2)
    each = dice + (entropy / (wanted.sum(dim=2) + 4) / 5).clamp(max=1)
    return (each * counts).sum() / counts.sum().clamp(min=1)


def _per_object(chosen: Tensor, assigned: Tensor, truth: Tensor) -> Tensor:
    """Weights by which every object counts the same, however many of the chosen cells it has."""
    cells = torch.zeros_like(truth[..., 0]).scatter_add(1, assigned, chosen.float())
    return chosen / cells.gather(1, assigned).clamp(min=1)


def _offsets(centres: Tensor, corners: Tensor, fraction: float) -> Tensor:
    """How far each cell is from each box's centre. 1 is `fraction` of the box, but always takes in a cell."""
    low, high = corners[:, None].chunk(2, dim=-1)
    return ((centres[:, None] - (low + high) / 2).abs() / (fraction * (high - low)).clamp(min=0.6)).amax(dim=-1)


def _overlap(one: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
    """IoU, and the fraction of the box around both that neither fills: together the generalised IoU."""

    def area(low: Tensor, high: Tensor) -> Tensor:
        width, height = (high - low).clamp(min=0).unbind(dim=-1)
        return width * height

    (low, high), (other_low, other_high) = one.chunk(2, dim=-1), other.chunk(2, dim=-1)
    shared = area(low.maximum(other_low), high.minimum(other_high))
    union = area(low, high) + area(other_low, other_high) - shared
    return shared / union, 1 - union / area(low.minimum(other_low), high.maximum(other_high))
