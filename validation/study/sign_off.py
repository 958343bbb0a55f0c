"""The verdict on one model, class by class, and what the test set leaves open."""

from collections.abc import Iterator, Mapping
from math import hypot
from typing import Any

import numpy as np

from ...io.datasets.sets import ImageSet
from ...io.images import open_picture
from ..metrics.scoring import Scores
from .settings import SignOffSettings

PASS, FAIL, TOO_FEW = "pass", "fail", "too few examples"
FEWEST_REFERENCE_HITS = 10
# However poor the reference, a model fails if it surely finds less than this, or finds nothing and surely not half.
LOWEST_RECALL, LOWEST_IF_NONE_FOUND = 0.1, 0.5


def verdicts(scores: Scores, reference: Scores | None, bars: SignOffSettings) -> dict[str, dict[str, Any]]:
    return {
        name: class_verdict(entry, reference and reference["per_class"][name], bars)
        for name, entry in scores["per_class"].items()
    }


def class_verdict(scores: Scores, reference: Scores | None, bars: SignOffSettings) -> dict[str, Any]:
    """A class passes or fails only if the intervals say so. Without a reference, the bars are fractions of 1.

    So few examples can fail a class, but not pass it. All classes together are judged in the same way.
    """
    recall = scores["intervals"]["recall"]
    result = {"miss_rate": recall and 1 - scores["recall"], "miss_rate_at_most": recall and 1 - recall[0]}
    lowest = min(LOWEST_RECALL if scores["found"] else LOWEST_IF_NONE_FOUND, bars.recall)
    if recall and recall[1] < lowest:
        return result | {"verdict": FAIL, "reason": f"finds {scores['found']} of {scores['objects']} objects"}
    sets_bar = not reference or reference["found"] >= FEWEST_REFERENCE_HITS
    measures = ("precision", "recall") if sets_bar and scores["objects"] else ()
    margins = {name: _margin(scores, reference, name, getattr(bars, name)) for name in measures}
    if below := [name for name, (_, high) in margins.items() if high < 0]:
        return result | {"verdict": FAIL, "reason": f"below the bar on {' and '.join(below)}"}
    if scores["objects"] < bars.examples:
        return result | {
            "verdict": TOO_FEW,
            "reason": f"{scores['objects']} in the test set, of {bars.examples} required",
        }
    if reference and not sets_bar:
        return result | {
            "verdict": TOO_FEW,
            "reason": f"the reference finds only {reference['found']}, and sets no bar",
        }
    if unsure := [name for name, (low, _) in margins.items() if low < 0]:
        return result | {"verdict": TOO_FEW, "reason": f"too near the bar on {' and '.join(unsure)} to tell"}
    return result | {"verdict": PASS, "reason": "above both bars"}


def _margin(scores: Scores, reference: Scores | None, name: str, bar: float) -> tuple[float, float]:
    """The interval of `scores - bar * reference`, from those of the two (Newcombe's method)."""
    if scores[name] is None:
        return -1, 1
    value, (low, high) = scores[name], scores["intervals"][name]
    other, (other_low, other_high) = (reference[name], reference["intervals"][name]) if reference else (1, (1, 1))
    margin = value - bar * other
    below, above = hypot(value - low, bar * (other_high - other)), hypot(high - value, bar * (other - other_low))
    return margin - below, margin + above


def not_covered(test: ImageSet, scores: Scores, classes: Mapping[int, str], bars: SignOffSettings) -> Iterator[str]:
    """`classes` are the model's."""
    for group, words in (("by_size", "Objects that are {}"), ("by_visibility", "Objects that are {} visible")):
        for band in scores[group]:
            few = [name for name, entry in scores["per_class"].items() if entry[group][band]["objects"] < bars.examples]
            if few:
                which = "each class" if len(few) == len(scores["per_class"]) else ", ".join(few)
                yield f"{words.format(band)}: fewer than {bars.examples} of {which}."
    if not scores["by_visibility"]:
        yield "Occlusion: the labels have no visible fractions. The command occlude makes test sets with them."
    if untested := [name for name in classes.values() if name not in scores["per_class"]]:
        yield f"Classes that the test set does not list: {', '.join(untested)}."
    if (empty := sum(not sample.labels for sample in test.samples)) < bars.examples:
        yield f"False alarms where there is no part at all: the test set has {empty} such pictures."
    greys = [np.asarray(open_picture(one.path, one.size, (32, 32)).convert("L")).mean() for one in test.samples]
    yield f"Light that makes a picture darker than {min(greys):.0f} or brighter than {max(greys):.0f}, of 255."
    sizes = sorted({sample.size for sample in test.samples})
    listed = ", ".join(f"{width} x {height}" for width, height in sizes[:5]) + ", ..." * (len(sizes) > 5)
    yield f"Cameras and places other than those of the {len(test.samples)} test pictures ({listed})."
    yield from bars.not_covered
