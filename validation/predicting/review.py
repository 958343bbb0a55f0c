"""Predictions beside the pictures of an audited dataset, each judged against that picture's labels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...audit.dataset import Dataset
from ...audit.index import Index, Item
from ...core.errors import InputError
from ...io.datasets.formats import yolo
from ...io.datasets.label_files import entry_of, image_id, picture_size
from ...io.datasets.outlines import decoded_mask
from ...io.datasets.registry import format_of
from ...io.datasets.sets import UNSPLIT, ImageSet, Label, Sample, split_of
from ...io.encoding import encode_rle
from ...io.overlays import Mark
from ..metrics.matching import FALSE_ALARM, match
from ..metrics.predictions import Detections, predicted_classes, read_predictions
from .objects import marks_of

_SPLIT_ORDER = ("train", UNSPLIT, "val", "test")  # an id that several splits have goes to the last, as in `eval`


class PredictionFile(NamedTuple):
    """Detections count from the `threshold`, and those under `lowest` are left out."""

    path: Path
    names: Mapping[int, str] | None
    split: str | None
    threshold: float
    lowest: float


class Judged(NamedTuple):
    """One picture's detections, which of them are `wrong`, and the score that found each label, or else -1."""

    found: Detections
    wrong: list[bool]
    finding_scores: list[float]


@dataclass(frozen=True)
class Review:
    """`found` is by the index's keys. It lacks the splits that no prediction is for, which were surely not tried."""

    file: PredictionFile
    classes: Mapping[int, str]
    is_labelled: bool
    found: Mapping[int, Detections]

    def judged(self, key: int, labels: Sequence[Label]) -> Judged:
        found = self.found[key]
        wrong, finding = np.zeros(len(found.scores), bool), dict[int, float]()
        classes = {number: self.classes[number] for number in found.class_ids.tolist()} if self.is_labelled else {}
        truth = ImageSet(self.file.path, classes, [Sample(key, self.file.path, (1, 1), "", tuple(labels))])
        for number, matches in zip(classes, match(truth, replace(found, pictures=0 * found.pictures)), strict=True):
            outcomes = matches.outcomes["all"][0]
            wrong[np.flatnonzero(found.class_ids == number)[: len(outcomes)]] = outcomes == FALSE_ALARM
            hits = zip(outcomes.tolist(), matches.found.scores.tolist(), strict=True)
            finding |= {id(matches.objects[place]): score for place, score in hits if place >= 0}
        return Judged(found, wrong.tolist(), [finding.get(id(label), -1) for label in labels])

    def marks(self, key: int, labelled: Sequence[Mark]) -> list[Mark] | None:
        """The predictions, and the labels as dashed boxes. None for a picture that was not tried."""
        if key not in self.found:
            return None
        judged = self.judged(key, [Label(one.category_id, one.box, 1, one.ignored) for one in labelled])
        predicted = zip(marks_of(judged.found, self.classes), judged.wrong, strict=True)
        labels = zip(labelled, judged.finding_scores, strict=True)
        return [
            *(replace(mark, note=mark.note + " wrong" * wrong) for mark, wrong in predicted),
            *(replace(mark, mask=None, dashed=True, note="missed" * (score < 0)) for mark, score in labels),
        ]


def read_review(file: PredictionFile, dataset: Dataset, index: Index, classes: Mapping[int, str]) -> Review:
    if dataset.bop_scenes:
        raise InputError(f"{dataset.root} holds BOP scenes, whose image ids repeat. Give its labels as COCO instead.")
    items = [item for item in index.items(range(len(index))) if file.split in (None, item.split, split_of(item.split))]
    if not items:
        raise InputError(f"{dataset.root} has no picture" + f" in the split '{file.split}'" * bool(file.split) + ".")
    items.sort(key=lambda item: _SPLIT_ORDER.index(split_of(item.split)))
    listed = classes or predicted_classes(file.path, file.names)
    images = ImageSet(dataset.root, listed, [_sample(dataset, index, item) for item in items])
    if dataset.label_set:
        images = replace(images, known_by="order" if format_of(dataset.label_set) is yolo else "names")
    found = read_predictions(file.path, images, file.names, with_masks=True)
    tried = {items[place].split for place in np.unique(found.pictures)} or {item.split for item in items}
    found = found[found.scores >= file.lowest]
    if found.masks is not None:
        found = replace(found, masks=np.fromiter(_run_lengths(found, images, file.path), object))
    each = zip(items, found.by_picture(len(items)), strict=True)
    return Review(file, listed, bool(classes), {item.key: here for item, here in each if item.split in tried})


def _sample(dataset: Dataset, index: Index, item: Item) -> Sample:
    if dataset.recipe:
        size = dataset.recipe.camera.lens.width, dataset.recipe.camera.lens.height
        return Sample(item.image_id, Path(f"{item.image_id:06d}.jpg"), size, "")
    with entry_of(f"{dataset.root}: the image {item.image_id}"):
        entry = index.coco_entries("image", item)[0]
        path = dataset.root / entry["file_name"].replace("\\", "/")
        return Sample(image_id(item.image_id), path, picture_size(entry.get("width"), entry.get("height"), path), "")


def _run_lengths(found: Detections, images: ImageSet, origin: Path) -> Iterator[object]:
    """Whatever form the detector gave its masks."""
    for place, code in zip(found.pictures.tolist(), () if found.masks is None else found.masks, strict=True):
        sample = images.samples[place]
        with entry_of(f"{origin}: a segmentation for {sample.path.name}"):
            yield code and encode_rle(decoded_mask(code, sample.size[::-1]).view(np.uint8))
