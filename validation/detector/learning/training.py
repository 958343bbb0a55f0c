"""Training the reference detector: small heads learn on the features of a frozen backbone.

The backbone costs far more than the heads. Frozen, it sees each picture and crop once, however many steps follow, and
it cannot unlearn what real photographs look like.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ....core.geometry.transforms import Array
from ....core.progress import counted
from ....io.datasets.sets import ImageSet
from ...training.model import BOX_WEIGHTS, CROP_WEIGHTS
from ..backbone import Backbone
from ..box_head import box_head
from ..crop_head import PIXELS_PER_TOKEN, CropHead, crop_head
from ..features import Features, Window
from ..inference import Detector
from ..proposals import merged, proposed
from ..weights import write_weights
from ..zoom import window_cells
from .boxes import BATCH, fit_boxes, label_corners, overlaps, window_on_parts
from .examples import NO_PART, Crops, Example, drawn, parts_in, places_without_parts, seen
from .optimising import Stage, optimise

BOX_RATE, MASK_RATE, CLASS_RATE, FINE_TUNING = 4e-3, 4e-3, 2e-3, 0.25
MANY_SIZES, BOX_STEPS = 2.5, 2
CROPS_PER_STEP, CROPS_PER_ROUND, FEWEST_PICTURES = 12, 2500, 8
MASK_BATCH, CLASS_BATCH, LABEL_SMOOTHING = 48, 256, 0.1


@dataclass(frozen=True, eq=False)
class Training:
    """A detector, and what it learnt from: `windows` whose `features` are kept, and the class head's examples."""

    detector: Detector
    head: CropHead
    features: Features
    classes: Mapping[int, str]
    windows: Sequence[Window]
    inputs: Tensor
    positions: Tensor


def train_detector(
    images: ImageSet, backbone: Backbone, size: int, steps: int, start: Path | None, kept: Path, stage: Stage
) -> Training:
    """`start` is a model's folder, and `kept` one for the features of whole pictures."""
    stage.random()
    has_second = bool(start and (start / CROP_WEIGHTS).is_file())
    head = crop_head(backbone, len(images.classes), start if has_second else None)
    detector = Detector(backbone, size, box_head(backbone, len(images.classes), start), head)
    examples = list(parts_in(images))
    sides = [(one.corners[2:] - one.corners[:2]).max() / max(one.sample.size) for one in examples]
    has_many_sizes = bool(sides and np.quantile(sides, 0.9) >= MANY_SIZES * np.quantile(sides, 0.1))
    head.zooms |= has_many_sizes
    head.picture_side.clamp_(min=float(np.median([max(sample.size) for sample in images.samples])))
    features, rng = Features(backbone, kept), stage.part("windows", 1).random()
    samples = [images.samples[place] for place in rng.permutation(len(images.samples))[: steps * BATCH].tolist()]
    # Where parts come in many sizes, a smaller grid shows them as well, at a third of the cost.
    windows: Sequence[Window] = [
        window_on_parts(sample, window_cells(detector.cells), rng)
        if has_many_sizes
        else Window.whole(sample, detector.cells)
        for sample in samples
    ]
    windows = _with_features(windows, features, stage.part("pictures", 0.22))
    rate, part = BOX_RATE * (FINE_TUNING if start else 1), stage.part("boxes", 0.2)
    fit_boxes(detector.boxes, windows, list(images.classes), features, BOX_STEPS * steps, rate, part, has_many_sizes)
    rng = stage.part("examples", 1).random()
    objectness = list[float]()
    for window in windows:
        corners, scores = _proposed_in(window, detector, features)
        examples += places_without_parts(window.sample, corners, rng)
        on_parts = overlaps(label_corners(window.sample), corners) >= 0.5
        objectness += (on_parts * scores)[on_parts.any(axis=1)].max(axis=1, initial=0).tolist()
    rounds = list(batched(drawn(examples, steps * CROPS_PER_STEP, rng), CROPS_PER_ROUND))
    inputs, positions = _described(detector, head, rounds, has_second, stage.part("crops", 0.95))
    rate = CLASS_RATE * (FINE_TUNING if has_second else 1)
    fit_classes(head, inputs, positions, 3 * steps // 4 + 1, rate, stage.part("classes", 1))
    head.usual_objectness.fill_(float(np.clip(np.median(objectness or [0]), 0.1, 0.95)))
    detector.read_facts()
    return Training(detector, head, features, images.classes, windows, inputs, positions)


def write_detector(detector: Detector, folder: Path) -> None:
    assert detector.crops
    write_weights(folder / BOX_WEIGHTS, detector.boxes)
    write_weights(folder / CROP_WEIGHTS, detector.crops)


def fit_classes(head: CropHead, inputs: Tensor, positions: Tensor, steps: int, rate: float, stage: Stage) -> None:
    def loss_at(_: int) -> Tensor:
        chosen = torch.randint(len(inputs), [CLASS_BATCH], device=inputs.device)
        logits = head.classes(inputs[chosen].float())
        return functional.cross_entropy(logits, positions[chosen] % logits.shape[1], label_smoothing=LABEL_SMOOTHING)

    optimise(head.classes, loss_at, steps, rate, stage)


def _with_features(windows: Sequence[Window], features: Features, stage: Stage) -> Sequence[Window]:
    """As many as there is time for."""
    count = stage.saved()
    looked_at = features.each(windows[:count], "pictures")
    stage.save(count := sum(1 for _ in stage.clock.while_running(looked_at, count or FEWEST_PICTURES)))
    return windows[:count]


@torch.no_grad()
def _proposed_in(window: Window, detector: Detector, features: Features) -> tuple[Array, Array]:
    """The boxes' corners and objectness."""
    grid, box = (
        torch.tensor(one, device=detector.backbone.device)[None] for one in (features.kept(window), window.box)
    )
    found = merged(proposed(detector.boxes, detector.backbone, grid, box))
    return found.corners.cpu().double().numpy(), found.objectness.cpu().numpy()


def _described(
    detector: Detector, head: CropHead, rounds: Sequence[Sequence[Example]], fine_tuning: bool, stage: Stage
) -> tuple[Tensor, Tensor]:
    """The class head's inputs and answers. The first round also trains the mask head, on which those depend."""
    backbone, side, results = detector.backbone, detector.crop_side, []
    for number in stage.clock.while_running(counted(range(len(rounds)), "rounds of crops")):
        part = stage.part(str(number), 1 if number else 0.5)
        if not (saved := part.saved()):
            batches: Iterable[Crops] = part.clock.while_running(seen(rounds[number], backbone, side, part.random()))
            if not number:
                _fit_masks(head, batches := list(batches), fine_tuning, stage.part("masks", 0.2))
            pairs = [(head.describe(one.tokens)[1].half(), one.positions) for one in batches]
            part.save(saved := (head.state_dict() if not number else {}, *map(torch.cat, zip(*pairs, strict=True))))
        head.load_state_dict(saved[0], strict=False)
        results.append(saved[1:])
    inputs, positions = (
        torch.cat([one.to(backbone.device) for one in column]) for column in zip(*results, strict=True)
    )
    return inputs, positions


def _fit_masks(head: CropHead, batches: Sequence[Crops], fine_tuning: bool, stage: Stage) -> None:
    """From the parts that have masks. Boxes alone must not spoil masks that were learnt before."""
    examples = [one for batch in batches for one in batch.examples]
    exact = np.flatnonzero([one.has_mask for one in examples])
    places = exact if len(exact) or head.has_masks else np.flatnonzero([one.position != NO_PART for one in examples])
    if not len(places):
        return
    head.has_masks |= bool(len(exact))
    tokens = torch.cat([batch.tokens for batch in batches])[places]
    side = PIXELS_PER_TOKEN * round((tokens.shape[1] - 1) ** 0.5)
    masks = torch.cat([functional.adaptive_avg_pool2d(batch.masks.cpu(), side) for batch in batches])[places]
    masks = masks.to(tokens.device)  # Apple's GPUs pool only by whole factors

    def loss_at(_: int) -> Tensor:
        chosen = torch.randint(len(tokens), [MASK_BATCH], device=tokens.device)
        return functional.binary_cross_entropy_with_logits(head.masks(tokens[chosen]), masks[chosen])

    optimise(head.masks, loss_at, len(places) // 3 + 1, MASK_RATE * (FINE_TUNING if fine_tuning else 1), stage)
