"""How a detector goes wrong: the classes that it confuses, and how far its scores can be believed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from ...core.geometry.transforms import Array
from .matching import IGNORED, LOWEST_IOU, Matches
from .predictions import Detections

SCORE_EDGES = np.arange(1, 11) / 10  # below 0.1 lie the many detections that nobody acts on


def confusions(matches: Sequence[Matches], threshold: float) -> list[dict[str, Any]]:
    """Missed objects on which a false alarm of another class lies, most frequent first."""
    missed, alarms = defaultdict(list), defaultdict(list)
    for match in matches:
        for place in match.missed(threshold):
            missed[match.pictures[place]].append((match.name, match.objects[place].box))
        for place in match.false_alarms(threshold):
            alarms[match.found.pictures[place]].append((match.name, match.found.boxes[place]))
    counts = Counter[tuple[str, str]]()
    for picture in sorted(missed.keys() & alarms.keys()):
        (names, boxes), (guesses, guessed) = zip(*missed[picture], strict=True), zip(*alarms[picture], strict=True)
        overlap = coco_mask.iou(np.array(boxes), np.array(guessed), [0] * len(guessed))
        for name, row in zip(names, overlap, strict=True):
            if row[best := row.argmax()] >= LOWEST_IOU and guesses[best] != name:
                counts[name, guesses[best]] += 1
                overlap[:, best] = 0
    return _most_frequent_first(counts)


def weak_confusions(matches: Sequence[Matches], threshold: float) -> list[dict[str, Any]]:
    """Missed objects whose best detection is of another class, but stays under the threshold."""
    missed = [(m.pictures[place], m.name, m.objects[place].box) for m in matches for place in m.missed(threshold)]
    if not missed:
        return []
    found = Detections.joined(
        [replace(m.found, class_ids=np.full(len(m.found.scores), n)) for n, m in enumerate(matches)]
    )
    each, counts = found.by_picture(max(picture for picture, _, _ in missed) + 2), Counter[tuple[str, str]]()
    for picture, name, box in missed:
        if len((here := each[picture]).scores):
            on_it = np.flatnonzero(coco_mask.iou(here.boxes, np.array([box], float), [0]) >= LOWEST_IOU)
            if (
                len(on_it)
                and here.scores[on_it[0]] < threshold
                and (guess := matches[here.class_ids[on_it[0]]].name) != name
            ):
                counts[name, guess] += 1
    return _most_frequent_first(counts)


def calibration(matches: Sequence[Matches]) -> dict[str, Any] | None:
    """The fraction of detections that are right, by score, and the mean gap between the two. None for other scales."""
    scores, right = _judged(matches)
    if not len(scores) or scores.min() < 0 or not SCORE_EDGES[0] <= scores.max() <= 1:
        return None
    numbers = np.digitize(scores, SCORE_EDGES[:-1]) - 1
    bins: list[dict[str, Any]] = [
        {
            "scores": SCORE_EDGES[number : number + 2].tolist(),
            "detections": int(inside.sum()),
            "mean_score": float(scores[inside].mean()),
            "precision": float(right[inside].mean()),
        }
        for number in range(len(SCORE_EDGES) - 1)
        if (inside := numbers == number).any()
    ]
    gaps = [abs(band["mean_score"] - band["precision"]) for band in bins]
    return {"error": float(np.average(gaps, weights=[band["detections"] for band in bins])), "bins": bins}


def best_threshold(matches: Sequence[Matches]) -> dict[str, float] | None:
    scores, right = _judged(matches)
    if not right.any():
        return None
    order = np.argsort(-scores)
    scores, right = scores[order], right[order]
    f1 = 2 * np.cumsum(right) / (sum(len(match.objects) for match in matches) + np.arange(1, len(scores) + 1))
    f1[:-1][scores[:-1] == scores[1:]] = 0  # no threshold parts equal scores
    return {"threshold": float(scores[f1.argmax()]), "f1": float(f1.max())}


def _most_frequent_first(counts: Counter[tuple[str, str]]) -> list[dict[str, Any]]:
    return [{"truth": name, "predicted": guess, "count": count} for (name, guess), count in counts.most_common()]


def _judged(matches: Sequence[Matches]) -> tuple[Array, Array]:
    outcomes = np.concatenate([match.outcomes["all"][0] for match in matches])
    scores = np.concatenate([match.found.scores for match in matches])
    return scores[outcomes != IGNORED], outcomes[outcomes != IGNORED] >= 0
