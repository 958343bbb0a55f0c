"""Which detection found which object: pycocotools' verdicts, as arrays."""

import io
from collections import defaultdict
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval, Params

from ...core.geometry.transforms import Array
from ...io.datasets.sets import ImageSet, Label
from .predictions import Detections

PARAMETERS = Params("bbox")
LOWEST_IOU = float(PARAMETERS.iouThrs[0])
FALSE_ALARM, IGNORED = -1, -2


@dataclass(frozen=True, eq=False)
class Matches:
    """One class. `found` is best first; `objects` are those to be found, and `pictures` where they are.

    `outcomes[size][threshold, detection]` is the position of the object found, `FALSE_ALARM` or `IGNORED`.
    """

    name: str
    objects: list[Label]
    pictures: Array
    found: Detections
    outcomes: dict[str, Array]

    def of_size(self, size: str) -> Array:
        return _within(np.array([label.area for label in self.objects]), size)

    def missed(self, threshold: float) -> Array:
        outcome = self.outcomes["all"][0, self.found.scores >= threshold]
        return np.setdiff1d(np.arange(len(self.objects)), outcome)

    def false_alarms(self, threshold: float) -> Array:
        return np.flatnonzero((self.outcomes["all"][0] == FALSE_ALARM) & (self.found.scores >= threshold))


def match(truth: ImageSet, found: Detections) -> list[Matches]:
    labels: dict[int, list[tuple[int, Label]]] = defaultdict(list)
    for picture, sample in enumerate(truth.samples):
        for label in sample.labels:
            labels[label.class_id].append((picture, label))
    return [
        _match_class(name, labels[class_id], _best_first(found[found.class_ids == class_id]))
        for class_id, name in truth.classes.items()
    ]


def _within(areas: Array, size: str) -> Array:
    low, high = PARAMETERS.areaRng[PARAMETERS.areaRngLbl.index(size)]
    return (low <= areas) & (areas <= high)


def _best_first(found: Detections) -> Detections:
    """With COCO's limit for each picture, and its order among equal scores."""
    found = found[np.lexsort((-found.scores, found.pictures))]
    rank = np.arange(len(found.scores)) - np.searchsorted(found.pictures, found.pictures)
    found = found[rank < PARAMETERS.maxDets[-1]]
    return found[np.argsort(-found.scores, kind="stable")]


def _match_class(name: str, labels: list[tuple[int, Label]], found: Detections) -> Matches:
    labels = sorted(labels, key=lambda pair: pair[1].ignored)
    objects = [(picture, label) for picture, label in labels if not label.ignored]
    areas, thresholds = found.boxes[:, 2:].prod(axis=1), len(PARAMETERS.iouThrs)
    outcomes = {
        size: np.tile(np.where(_within(areas, size), FALSE_ALARM, IGNORED).astype(np.int32), (thresholds, 1))
        for size in PARAMETERS.areaRngLbl
    }
    for verdict in _verdicts(labels, found, areas):
        size = PARAMETERS.areaRngLbl[PARAMETERS.areaRng.index(verdict["aRng"])]
        columns = np.array(verdict["dtIds"], int) - 1
        outcomes[size][:, columns] = np.where(verdict["dtIgnore"], IGNORED, verdict["dtMatches"] - 1)
    return Matches(name, [label for _, label in objects], np.array([p for p, _ in objects], int), found, outcomes)


def _verdicts(labels: list[tuple[int, Label]], found: Detections, areas: Array) -> list[Any]:
    """Most detections are near no object. They cannot match, so pycocotools' slow loop is spared them."""
    truth, near = [], []
    boxes, crowds, places = defaultdict(list), defaultdict(list), defaultdict(list)
    for number, (picture, label) in enumerate(labels):
        truth.append(_entry(number, picture, list(label.box), label.area, iscrowd=int(label.ignored)))
        boxes[picture].append(label.box)
        crowds[picture].append(int(label.ignored))
    for place, picture in enumerate(found.pictures.tolist()):
        places[picture].append(place)
    for picture in boxes.keys() & places.keys():
        here = np.array(places[picture])
        overlap = coco_mask.iou(found.boxes[here], np.array(boxes[picture]), crowds[picture]).max(axis=1)
        for place in here[overlap >= LOWEST_IOU].tolist():
            near.append(_entry(place, picture, found.boxes[place].tolist(), areas[place], score=found.scores[place]))
    if not near:
        return []
    images = [{"id": picture} for picture in {entry["image_id"] for entry in near}]
    with redirect_stdout(io.StringIO()):
        sides = COCO(), COCO()
        for side, annotations in zip(sides, (truth, near), strict=True):
            side.dataset = {"images": images, "categories": [{"id": 1}], "annotations": annotations}
            side.createIndex()
        evaluation = COCOeval(*sides, "bbox")
        evaluation.evaluate()
    return list(evaluation.evalImgs)


def _entry(position: int, picture: int, box: list[float], area: float, **more: Any) -> dict[str, Any]:
    # Ids count from 1, since pycocotools reads 0 as "no match".
    return {"id": position + 1, "image_id": picture, "category_id": 1, "bbox": box, "area": area, **more}
