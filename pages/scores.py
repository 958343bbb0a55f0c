"""The page of a detector's scores, with its worst misses and false alarms."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from PIL import Image, ImageDraw

from ..io.datasets.sets import ImageSet, Sample
from ..io.images import open_picture
from ..validation.metrics.matching import Matches
from ..validation.metrics.scoring import MEASURES, Scores
from ..validation.metrics.text import HEADINGS, none_counts, score_notes
from .builder import Content, figure, headline, note, picture_tile, section, table, tag, write_page

TILES, TILE_SIDE = 18, 256
_TRUTH, _DETECTED = (110, 255, 90), (255, 80, 200)


@dataclass(frozen=True)
class _Case:
    badness: float
    picture: int
    box: Sequence[float]
    caption: str


def write_score_page(
    path: Path, scores: Scores, truth: ImageSet, matches: Sequence[Matches], about: Content = None, menu: Content = None
) -> None:
    """`about` says which model this is."""
    threshold, bins = scores["threshold"], (scores["calibration"] or {}).get("bins", ())
    calibration = (
        ["{} to {}".format(*row["scores"]), str(row["detections"]), figure(row["mean_score"]), figure(row["precision"])]
        for row in bins
    )
    misses, alarms = (_gallery(cases(matches, threshold), truth, matches, threshold) for cases in (_misses, _alarms))
    missed = "The most visible and largest objects that were not found. Labels are green, detections pink."
    wrong = "The surest detections that are wrong. A right one here is a missing label."
    by_class = _score_table({"All classes": scores}, scores["per_class"])
    write_page(
        path,
        f"Scores on {truth.origin.name}",
        headline(
            f"It finds {scores['found']} of {scores['objects']} objects, with {scores['false_alarms']} false alarms.",
            "",
        ),
        tag("p", silent, kind="bad") if (silent := none_counts(scores)) else None,
        about,
        section("By class", by_class, *map(note, score_notes(scores))),
        section("By size", _score_table(scores["by_size"]), note("Small is under 32 x 32 pixels, large over 96 x 96.")),
        section("By visible fraction", _score_table(scores["by_visibility"])) if scores["by_visibility"] else None,
        section("Worst misses", note(missed), misses),
        section("Worst false alarms", note(wrong), alarms),
        section("Confusions", *_confusions(scores)),
        section("Calibration", table(("Score", "Detections", "Mean score", "Right"), *calibration)) if bins else None,
        menu=menu,
    )


def _confusions(scores: Scores) -> list[Element]:
    sure, weak = (
        {(p["truth"], p["predicted"]): p["count"] for p in scores[key]} for key in ("confusions", "weak_confusions")
    )
    pairs = sorted(sure | weak, key=lambda pair: -sure.get(pair, 0) - weak.get(pair, 0))
    if not pairs:
        return [note(f"{none_counts(scores)} No missed object is taken for another class, at any score.".strip())]
    headings = "Is", "Taken for", f"Times, from a score of {scores['threshold']:g}", "Times, at a lower score"
    rows = ([*pair, str(sure.get(pair, 0)), str(weak.get(pair, 0))] for pair in pairs)
    return [
        note(f"{none_counts(scores)} These objects were missed, and given another class.".strip()),
        table(headings, *rows),
    ]


def _score_table(*groups: Mapping[str, Scores]) -> Element:
    def row(name: str, scores: Scores) -> list[Content]:
        return [name, str(scores["objects"]), *(figure(scores[m], scores["intervals"][m]) for m in MEASURES)]

    return table(("", *HEADINGS), *(row(*item) for group in groups for item in group.items()))


def _misses(matches: Sequence[Matches], threshold: float) -> Iterator[_Case]:
    for match in matches:
        for place in match.missed(threshold):
            label = match.objects[place]
            seen = "" if label.visible is None else f", {label.visible:.0%} visible"
            badness = label.area * (1 if label.visible is None else label.visible) ** 4
            yield _Case(badness, match.pictures[place], label.box, f"{match.name}{seen}")


def _alarms(matches: Sequence[Matches], threshold: float) -> Iterator[_Case]:
    for match in matches:
        for place in match.false_alarms(threshold)[:TILES]:
            score = match.found.scores[place]
            yield _Case(score, match.found.pictures[place], match.found.boxes[place], f"{match.name} {score:.2f}")


def _gallery(cases: Iterator[_Case], truth: ImageSet, matches: Sequence[Matches], threshold: float) -> Element:
    tiles = []
    for case in sorted(cases, key=lambda case: -case.badness)[:TILES]:
        sample, detected = truth.samples[case.picture], []
        for match in matches:
            here = match.found.boxes[(match.found.pictures == case.picture) & (match.found.scores >= threshold)]
            detected += [(box, match.name, _DETECTED) for box in here]
        labelled = [(label.box, truth.classes[label.class_id], _TRUTH) for label in sample.objects]
        tiles.append(picture_tile(_close_up(sample, case, labelled + detected), f"{case.caption}; {sample.path.name}"))
    return tag("div", *tiles, kind="tiles") if tiles else note(f"None at a score of {threshold:g} or more.")


def _close_up(
    sample: Sample, case: _Case, marks: Sequence[tuple[Sequence[float], str, tuple[int, ...]]]
) -> Image.Image:
    picture = open_picture(sample.path, sample.size)
    side = min(max(1.8 * max(case.box[2:]), 48), max(sample.size))
    corner = np.add(case.box[:2], np.divide(case.box[2:], 2)) - side / 2
    corner = corner.clip(0, np.maximum(np.subtract(sample.size, side), 0)).round()
    tile = picture.crop((*corner, *corner + round(side))).resize((TILE_SIDE, TILE_SIDE))
    pen = ImageDraw.Draw(tile)
    for box, name, colour in marks:
        low, high = ((np.reshape(box, (2, 2)).cumsum(axis=0) - corner) * TILE_SIDE / side).clip(-9, TILE_SIDE + 9)
        pen.rectangle((*low, *high), outline=colour, width=3 if np.array_equal(box, case.box) else 1)
        x, y = (low[0] + 4, low[1] + 2) if colour == _TRUTH else (low[0] + 4, high[1] - 15)
        if min(high - low) > 20:
            pen.text((x, y), " ".join(name.split()), colour, font_size=12, stroke_width=2, stroke_fill="black")
    return tile
