"""Training the box head, on one window of each picture."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from pycocotools import mask as coco_mask

from ....core.geometry.transforms import Array
from ....core.seeds import Random, stream
from ....io.datasets.label_files import entry_of
from ....io.datasets.outlines import decoded_mask
from ....io.datasets.sets import Label, Sample
from ..box_head import BoxHead
from ..features import Features, Window
from .box_loss import ABSENT, IGNORED, loss
from .optimising import Stage, optimise

BATCH = 4
SMALL_CELLS, WANTED_CELLS, ZOOMS = 3.8, 5.5, (1.4, 2.2)
LEAST_INSIDE, ENLARGED_FRACTION, ENLARGING = 0.6, 0.3, (1.2, 1.5)


def window_on_parts(sample: Sample, cells: int, rng: Random) -> Window:
    """The whole picture, unless its parts would be too small for the grid: then as many as fit a closer look."""
    corners = label_corners(sample)[[not (label.ignored or label.is_empty) for label in sample.labels]]
    sides = (corners[:, 2:] - corners[:, :2]).max(axis=1) * cells / max(sample.size)
    if not len(sides) or not 0 < (usual := np.median(sides)) < SMALL_CELLS:
        return Window.whole(sample, cells)
    extent = np.ceil(np.divide(sample.size, np.clip(WANTED_CELLS / usual * rng.uniform(0.8, 1.2), *ZOOMS)))
    centres = (corners[:, :2] + corners[:, 2:]) / 2
    lows = np.floor(rng.choice(centres, 6) - extent * rng.uniform(0.2, 0.8, (6, 2))).clip(0, sample.size - extent)
    low = max(lows, key=lambda low: ((centres > low) & (centres < low + extent)).all(axis=1).sum())
    return Window(sample, tuple(np.append(low, low + extent).astype(int).tolist()), cells)


def fit_boxes(
    head: BoxHead, windows: Sequence[Window], class_ids: Sequence[int], features: Features, steps: int, rate: float,
    stage: Stage, enlarges: bool,
) -> None:  # fmt: skip
    """The windows' features must be kept."""
    backbone, truths = features.backbone, dict[Window, tuple[Array, Array]]()
    rounds = range(-(-steps * BATCH // len(windows)))
    order = np.concatenate([stream(stage.seed, number, "order").permutation(len(windows)) for number in rounds])

    def example(window: Window, rng: Random) -> tuple[Array, Array, Array]:
        grid = features.kept(window)
        if window not in truths:
            truths[window] = truth_in(window, grid.shape[:2], class_ids)
        factor = rng.uniform(*ENLARGING) if enlarges and rng.random() < ENLARGED_FRACTION else 1
        return enlarged(grid, *truths[window], factor, rng) if factor > 1 else (grid, *truths[window])

    def loss_at(step: int) -> torch.Tensor:
        rng = stream(stage.seed, step, "enlarging")
        grids, rows, masks = zip(
            *(example(windows[n], rng) for n in order[step * BATCH :][:BATCH].tolist()), strict=True
        )
        tables = _stacked(grids, 0), _stacked(rows, ABSENT), _stacked(masks, 0)
        inputs, truth, covered = (torch.from_numpy(table).to(backbone.device) for table in tables)
        with backbone.autocast():
            cells = head(inputs.to(backbone.dtype))
        return loss(cells, truth, covered.flatten(2) / 255)

    optimise(head, loss_at, steps, rate, stage)


def truth_in(window: Window, shape: tuple[int, ...], class_ids: Sequence[int]) -> tuple[Array, Array]:
    """For `loss`: rows of corners and class, and masks as bytes. A box stands in for a mask that is not known."""
    sample, box, size = window.sample, np.array(window.box), np.array(shape[::-1])
    corners = (label_corners(sample) - np.tile(box[:2], 2)) / np.tile((box[2:] - box[:2]) / size, 2)
    classes = [IGNORED if label.ignored else class_ids.index(label.class_id) for label in sample.labels]
    rows = _cut_to(size, corners, np.array(classes))
    masks = np.zeros((len(rows), *shape), np.uint8)
    for place in np.flatnonzero(rows[:, 4] >= 0).tolist():
        if has_mask(label := sample.labels[place]):
            picture = Image.fromarray(mask_of(label, sample).view(np.uint8) * 255)
            masks[place] = np.asarray(picture.resize(size.tolist(), Image.Resampling.BOX, window.box))
        else:
            ends = (np.diff(np.arange(n + 1).clip(*corners[place, axis::2])) for axis, n in enumerate(size))
            masks[place] = 255 * np.outer(*ends).T
    return rows, masks


def enlarged(grid: Array, truth: Array, masks: Array, factor: float, rng: Random) -> tuple[Array, Array, Array]:
    """A random part of the feature map, on the same grid."""
    size = np.array(grid.shape[1::-1])
    corner = rng.random(2) * size * (1 - 1 / factor)
    columns, rows = ((low + (np.arange(n) + 0.5) / factor).astype(int) for low, n in zip(corner, size, strict=True))
    truth = _cut_to(size, (truth[:, :4] - np.tile(corner, 2)) * factor, truth[:, 4])
    return grid[rows[:, None], columns], truth, masks[:, rows[:, None], columns]


def overlaps(corners: Array, others: Array) -> Array:
    """The IoU of each pair."""
    if not len(corners) or not len(others):
        return np.zeros((len(corners), len(others)))
    one, other = (np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]) for boxes in (corners, others))
    return coco_mask.iou(one, other, [False] * len(other))


def label_corners(sample: Sample) -> Array:
    corners = np.array([label.box for label in sample.labels], float).reshape(-1, 2, 2).cumsum(axis=1)
    return corners.reshape(-1, 4).clip(0, np.tile(sample.size, 2))


def has_mask(label: Label) -> bool:
    """An oriented box has corners for an outline, unless it was worked out from a mask."""
    return bool(label.outline and (label.shape != "oriented" or isinstance(label.outline, dict)))


def mask_of(label: Label, sample: Sample) -> Array:
    with entry_of(f"A label of {sample.path}"):
        return decoded_mask(label.outline, sample.size[::-1])


def _cut_to(size: Array, corners: Array, classes: Array) -> Array:
    """A part that the grid's edge cuts much is an ignore region."""
    shown = corners.clip(0, np.tile(size, 2))
    inside, whole = ((one[:, 2:] - one[:, :2]).prod(axis=1) for one in (shown, corners))
    classes = np.select([inside == 0, inside < LEAST_INSIDE * whole], [ABSENT, classes.clip(max=IGNORED)], classes)
    return np.column_stack([shown, classes]).astype(np.float32)


def _stacked(arrays: Sequence[Array], filling: int) -> Array:
    shape = np.max([one.shape for one in arrays], axis=0).clip(min=1)
    table = np.full((len(arrays), *shape), filling, arrays[0].dtype)
    for padded, one in zip(table, arrays, strict=True):
        padded[tuple(map(slice, one.shape))] = one
    return table
