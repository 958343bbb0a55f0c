"""Copies of a test set in which a fraction of every object is covered."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from ...core.frame import Box
from ...core.geometry.transforms import Array
from ...core.portable.names import FileNames
from ...core.seeds import Random, stream
from ...io.datasets.sets import ImageSet, Label, Sample
from ...io.encoding import encode_png, encode_rle
from ...io.files import write_bytes
from ...io.images import open_picture
from ...io.output_folders import new_folder
from .writing import mask_of, write_labels


def occlude(images: ImageSet, out: Path, percents: Sequence[int], seed: int, whole_boxes: bool) -> dict[int, Array]:
    """Writes out/covered_PERCENT. Returns the fraction of each object that was covered."""
    reached = {}
    with new_folder(out) as folder:
        for percent in percents:
            root, names, samples, fractions = folder / f"covered_{percent}", FileNames(), [], []
            for number, sample in enumerate(images.samples):
                pixels, labels, covered = _covered(sample, percent / 100, stream(seed, number, "cover"), whole_boxes)
                path = root / f"images/test/{names.stem_for(sample.path.stem)}.png"
                write_bytes(path, encode_png(pixels))
                samples.append(replace(sample, path=path, labels=labels))
                fractions += covered
            write_labels(root, {"test": images.holding(samples)})
            reached[percent] = np.array(fractions)
    return reached


def _covered(sample: Sample, fraction: float, rng: Random, whole: bool) -> tuple[Array, tuple[Label, ...], list[float]]:
    pixels = np.array(open_picture(sample.path, sample.size))
    shapes = {place: _shape(label, sample) for place, label in enumerate(sample.labels) if not label.ignored}
    shapes = {place: shape for place, shape in shapes.items() if shape[1].any()}
    cover, settled = np.zeros((2, *pixels.shape[:2]), bool)
    # Small objects go first, and later covers spare them, so that neighbours do not add to each other's fraction.
    for box, mask in sorted(shapes.values(), key=lambda shape: shape[1].sum()):
        slab = _slab(mask, cover[box.slices], settled[box.slices], fraction, int(rng.integers(4)))
        pixels[box.slices][slab] = _paint(box, rng)[slab]
        cover[box.slices] |= slab
        settled[box.slices] |= mask
    labels, fractions = list(sample.labels), []
    for place, (box, mask) in shapes.items():
        left = mask & ~cover[box.slices]
        fractions.append(1 - float(left.sum() / mask.sum()))
        labels[place] = _what_is_left(labels[place], box, left, 1 - fractions[-1], cover.shape, whole)
        points = tuple(
            (x, y, min(state, 1) if _hides(cover, x, y) else state) for x, y, state in labels[place].keypoints
        )
        labels[place] = replace(labels[place], keypoints=points, shape="boxes" if whole else labels[place].shape)
    return pixels, tuple(labels), fractions


def _hides(cover: Array, x: float, y: float) -> bool:
    return 0 <= x < cover.shape[1] and 0 <= y < cover.shape[0] and bool(cover[int(y), int(x)])


def _shape(label: Label, sample: Sample) -> tuple[Box, Array]:
    """The object's pixels within their box: its mask, or without one, all."""
    if (mask := mask_of(label, sample)) is not None and mask.any():
        return (box := Box.around(mask)), mask[box.slices].copy()
    corners = np.reshape(label.box, (2, 2)).cumsum(axis=0).round().clip(0, sample.size)
    box = Box(*corners.astype(int).ravel().tolist())
    return box, np.ones((box.height, box.width), bool)


def _slab(mask: Array, covered: Array, settled: Array, fraction: float, side: int) -> Array:
    """A straight edge moves in from one side. It covers the backdrop too, or the cover would have the part's shape."""
    if (missing := round(fraction * int(mask.sum())) - int((mask & covered).sum())) <= 0:
        return np.zeros_like(mask)
    turned = np.rot90(mask, side)
    order = np.rot90(np.arange(mask.size).reshape(turned.shape), -side) + mask.size * settled
    return (order <= np.sort(order[mask & ~covered])[missing - 1]) & ~covered & (mask | ~settled)


def _paint(box: Box, rng: Random) -> Array:
    """A dull colour with some shading and grain, like a hand, a rag or a sheet."""
    colour = rng.uniform(50, 200) + rng.uniform(-30, 30, 3)
    shading = Image.fromarray(rng.uniform(0.75, 1.25, (3, 3)).astype(np.float32)).resize((box.width, box.height))
    grain = rng.normal(0, 3, (box.height, box.width, 3))
    return (np.asarray(shading)[..., None] * colour + grain).clip(0, 255).astype(np.uint8)


def _what_is_left(label: Label, box: Box, left: Array, fraction: float, shape: tuple[int, ...], whole: bool) -> Label:
    """The area stays, so that an object counts towards the same size in every copy."""
    label = replace(label, visible=fraction * (1 if label.visible is None else label.visible), ignored=not left.any())
    if label.outline is not None:
        mask = np.zeros(shape, bool)
        mask[box.slices] = left
        label = replace(label, outline=encode_rle(mask))
    return label if whole or label.ignored else replace(label, box=tuple(Box.around(left, box.left, box.top).xywh))
