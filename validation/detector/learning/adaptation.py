"""Self-training on unlabelled photographs of the site.

Nothing here can be checked against labels, so every step is cautious: only what the detector is sure of is taught,
rendered examples fill most of every batch, and the weights end halfway between the old and the new.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from ....core.errors import InputError
from ....io.datasets.outlines import box_label
from ....io.datasets.sets import ImageSet, Sample
from ..features import Window
from ..inference import Found
from ..predicting import found_in, run_lengths
from .boxes import fit_boxes
from .examples import Example, drawn, parts_in, places_without_parts, seen
from .optimising import Stage
from .training import BOX_RATE, CLASS_RATE, FINE_TUNING, Training, fit_classes

FEWEST_PARTS = 5
SURE_PART, MAYBE_PART, RIVAL_CLASS = 0.55, 0.3, 0.75
PHOTO_FRACTION, NEW_WEIGHT = 0.25, 0.5
CROPS_PER_STEP, MOST_CROPS_PER_PART = 2, 30


def adapt(training: Training, photos: ImageSet, steps: int, stage: Stage) -> None:
    """Changes the detector in place."""
    guessed, empty = _guessed(training, photos, stage.part("photographs", 0.45))
    if len(parts := list(parts_in(guessed))) < FEWEST_PARTS:
        raise InputError(
            f"The detector is sure of {len(parts)} part(s) in the photographs of {photos.origin}, and needs "
            f"{FEWEST_PARTS} to adapt. Give photographs that show the parts, or leave out --photos: "
            "the same command then ends without training again."
        )
    count = min(steps * CROPS_PER_STEP, len(parts) * MOST_CROPS_PER_PART)
    with _halfway(training.head.classes):
        _adapt_classes(training, [*parts, *empty], count, steps // 5 + 1, stage.part("site crops", 0.6))
    with _halfway(training.detector.boxes):
        _adapt_boxes(training, guessed, steps // 6 + 1, stage.part("site boxes", 1))


def _guessed(training: Training, photos: ImageSet, stage: Stage) -> tuple[ImageSet, list[Example]]:
    """The photographs with the detector's labels, and places in them that hold no part."""
    classes, rng, samples, empty = training.classes, stage.random(), [], list[Example]()
    looked_at = stage.clock.while_running(found_in(training.detector, photos, training.features), FEWEST_PARTS)
    for sample, found in zip(photos.samples, looked_at, strict=False):
        samples.append(labelled := _labelled(sample, found, list(classes)))
        empty += places_without_parts(labelled, found.corners.double().numpy(), rng)
    return replace(photos, classes=classes, samples=samples), empty


def _labelled(sample: Sample, found: Found, class_ids: Sequence[int]) -> Sample:
    """What may be a part, or is of a doubtful class, is an ignore region: it is never taught as background."""
    labels = []
    for place in np.flatnonzero(found.scores.amax(dim=1) >= MAYBE_PART).tolist():
        (left, top, right, bottom), scores = found.corners[place].tolist(), found.scores[place].numpy()
        label = box_label(class_ids[scores.argmax()], (left, top, right - left, bottom - top))
        is_sure = scores.max() >= SURE_PART and np.count_nonzero(scores > RIVAL_CLASS * scores.max()) == 1
        outline = run_lengths(found, place, sample.size) if is_sure else None
        labels.append(replace(label, ignored=not is_sure, outline=outline))
    return replace(sample, labels=tuple(labels))


def _adapt_classes(training: Training, examples: Sequence[Example], count: int, steps: int, stage: Stage) -> None:
    detector, rng = training.detector, stage.random()
    crops = seen(drawn(examples, count, rng), detector.backbone, detector.crop_side, rng)
    batches = [
        (training.head.describe(one.tokens)[1], one.positions) for one in stage.clock.part(0.8).while_running(crops)
    ]
    inputs, positions = map(torch.cat, zip(*batches, strict=True))
    again = torch.arange(round(len(training.inputs) * PHOTO_FRACTION / (1 - PHOTO_FRACTION))) % len(inputs)
    mixed = torch.cat([training.inputs, inputs[again].half()]), torch.cat([training.positions, positions[again]])
    fit_classes(training.head, *mixed, steps, CLASS_RATE * FINE_TUNING, stage.part("classes", 1))


def _adapt_boxes(training: Training, photos: ImageSet, steps: int, stage: Stage) -> None:
    detector, features, rendered = training.detector, training.features, training.windows
    windows = [Window.whole(sample, detector.cells) for sample in photos.samples]
    ready = [one for one, *_ in stage.clock.part(0.5).while_running(features.each(windows, "photographs"))]
    count = round(len(rendered) * PHOTO_FRACTION / (1 - PHOTO_FRACTION))
    mixed, rate = [*rendered, *(ready[place % len(ready)] for place in range(count))], BOX_RATE * FINE_TUNING
    zooms = bool(training.head.zooms)
    fit_boxes(detector.boxes, mixed, list(training.classes), features, steps, rate, stage.part("steps", 1), zooms)


@contextmanager
def _halfway(module: nn.Module) -> Iterator[None]:
    before = deepcopy(module.state_dict())
    yield
    for name, tensor in module.state_dict().items():
        if tensor.is_floating_point():
            tensor.lerp_(before[name], 1 - NEW_WEIGHT)
