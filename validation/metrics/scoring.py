"""Precision, recall and average precision, with intervals from resampling the test set's scenes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ...core.geometry.transforms import Array
from ...io.datasets.sets import ImageSet, numbered_scenes
from .diagnosis import best_threshold, calibration, confusions, weak_confusions
from .intervals import bootstrap_interval, fraction_interval, resampling_weights
from .matching import FALSE_ALARM, IGNORED, PARAMETERS, Matches

SIZES = ("small", "medium", "large")
VISIBILITY_BANDS = {"under 25%": 0.25, "25 to 50%": 0.5, "50 to 75%": 0.75, "75 to 90%": 0.9, "90% or more": np.inf}
MEASURES = ("map", "map50", "map75", "precision", "recall", "f1")
_IOU_75 = 5

Scores = dict[str, Any]


@dataclass(frozen=True, eq=False)
class _Tally:
    """Of one class or several. Each array has a value for each resample; `precisions` are mAP, mAP50 and mAP75."""

    objects: Array
    hits: Array
    false_alarms: Array
    precisions: Array
    scenes: frozenset[int]


def score(truth: ImageSet, matches: Sequence[Matches], threshold: float, intervals: bool = True) -> Scores:
    scenes = numbered_scenes(truth.samples)
    count = int(scenes.max()) + 1
    weights = resampling_weights(count) if intervals else np.ones((count, 1), np.float32)

    def tally(match: Matches, outcomes: Array, chosen: Array, portion: float = 1) -> _Tally:
        sure = int(np.count_nonzero(match.found.scores >= threshold))
        return _tally(outcomes, scenes[match.found.pictures], scenes[match.pictures[chosen]], sure, portion, weights)

    by_size = {
        size: [tally(match, match.outcomes[size], match.of_size(size)) for match in matches] for size in ("all", *SIZES)
    }
    whole = by_size.pop("all")
    by_visibility = {
        band: [tally(match, *_visibility_band(match, number)) for match in matches]
        for number, band in enumerate(VISIBILITY_BANDS)
        if any(label.visible is not None for match in matches for label in match.objects)
    }

    def summary(classes: slice) -> Scores:
        return {
            **_measures(whole[classes]),
            "by_size": {size: _measures(tallies[classes]) for size, tallies in by_size.items()},
            "by_visibility": {band: _measures(tallies[classes]) for band, tallies in by_visibility.items()},
        }

    return {
        **summary(slice(None)),
        "per_class": {match.name: summary(slice(number, number + 1)) for number, match in enumerate(matches)},
        "images": len(truth.samples),
        "scenes": count,
        "ignored_regions": sum(label.ignored for sample in truth.samples for label in sample.labels),
        "threshold": threshold,
        "best_threshold": best_threshold(matches),
        "confusions": confusions(matches, threshold),
        "weak_confusions": weak_confusions(matches, threshold),
        "highest_score": max(
            (float(match.found.scores[0]) for match in matches if len(match.found.scores)), default=None
        ),
        "calibration": calibration(matches),
    }


def _visibility_band(match: Matches, number: int) -> tuple[Array, Array, float]:
    """A false alarm has no visibility, so each band bears them in proportion to its objects."""
    visible = np.array([np.nan if label.visible is None else label.visible for label in match.objects])
    chosen = np.digitize(visible, list(VISIBILITY_BANDS.values())) == number
    outcomes = match.outcomes["all"].copy()
    outcomes[np.isin(outcomes, np.flatnonzero(~chosen))] = IGNORED
    return outcomes, chosen, float(chosen.mean()) if chosen.any() else 0


def _tally(outcomes: Array, scenes: Array, object_scenes: Array, sure: int, portion: float, weights: Array) -> _Tally:
    def total(of_scenes: Array) -> Array:
        return (np.bincount(of_scenes, minlength=len(weights)).astype(np.float32) @ weights).astype(float)

    objects, first = total(object_scenes), outcomes[0, :sure]
    precisions = np.full((len(outcomes), weights.shape[1]), np.nan)
    if len(object_scenes):
        precisions = np.array([_average_precision(row, scenes, objects, portion, weights) for row in outcomes])
    hits, alarms = scenes[:sure][first >= 0], scenes[:sure][first == FALSE_ALARM]
    kept = np.array([precisions.mean(axis=0), precisions[0], precisions[_IOU_75]])
    return _Tally(objects, total(hits), portion * total(alarms), kept, frozenset(object_scenes.tolist()))


def _average_precision(outcome: Array, scenes: Array, objects: Array, portion: float, weights: Array) -> Array:
    """COCO's 101-point AP for every resample at once. Only the curve's points at hits can count towards it."""
    is_hit = outcome >= 0
    if not (count := int(is_hit.sum())):
        return np.where(objects > 0, 0.0, np.nan)
    next_hit = np.cumsum(is_hit)
    alarm = (outcome == FALSE_ALARM) & (next_hit < count)
    between = sparse.csr_array(
        (np.ones(alarm.sum(), np.float32), (next_hit[alarm], scenes[alarm])), shape=(count, len(weights))
    )
    hits, alarms = (np.cumsum(steps.T, axis=1, dtype=float) for steps in (weights[scenes[is_hit]], between @ weights))
    precision = hits / np.maximum(hits + portion * alarms, 1e-9)
    envelope = np.zeros((len(hits), count + 1))
    envelope[:, :count] = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
    recall = hits / np.maximum(objects, 1)[:, None]
    places = np.array([row.searchsorted(PARAMETERS.recThrs) for row in recall])
    return np.where(objects > 0, np.take_along_axis(envelope, places, axis=1).mean(axis=1), np.nan)


def _measures(tallies: Sequence[_Tally]) -> Scores:
    """AP is the mean over the classes that have objects; precision and recall pool all objects."""
    objects, hits, alarms = np.sum([(tally.objects, tally.hits, tally.false_alarms) for tally in tallies], axis=0)
    precisions = np.array([tally.precisions for tally in tallies])
    with np.errstate(invalid="ignore"):
        means = np.nansum(precisions, axis=0) / np.isfinite(precisions).sum(axis=0)
        fractions = hits / (hits + alarms), hits / objects, 2 * hits / (objects + hits + alarms)
    values = {name: row for name, row in zip(MEASURES, (*means, *fractions), strict=True) if np.isfinite(row[0])}
    scenes = len(frozenset().union(*(tally.scenes for tally in tallies)))
    intervals = {name: bootstrap_interval(row, scenes) for name, row in values.items()}
    for name, total in (("precision", hits[0] + alarms[0]), ("recall", objects[0])):
        if name in values:
            intervals[name] = fraction_interval(hits[0], total, intervals[name])
    return {
        **{name: float(values[name][0]) if name in values else None for name in MEASURES},
        "objects": int(objects[0]),
        "found": int(hits[0]),
        "false_alarms": round(alarms[0]),
        "intervals": {name: intervals.get(name) for name in MEASURES},
    }
