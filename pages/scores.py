"""Scores for people: as a table in the terminal, and as a page with the worst misses and false alarms."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from PIL import Image, ImageDraw

from ..io.datasets.sets import ImageSet, Sample
from ..io.images import open_picture
from ..io.overlays import COLOURS
from ..validation.metrics.matching import Matches
from ..validation.metrics.scoring import MEASURES, Scores
from .builder import figure, note, picture_tile, section, table, tag, write_page

HEADINGS = ("Objects", "mAP", "mAP50", "mAP75", "Precision", "Recall", "F1")
TILES, TILE_SIDE = 18, 256
_TRUTH, _DETECTED = COLOURS[3], COLOURS[2]


@dataclass(frozen=True)
class _Case:
    badness: float
    picture: int
    box: Sequence[float]
    caption: str


def columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def scores_text(scores: Scores) -> str:
    def cell(own: Scores, name: str) -> str:
        interval = own["intervals"][name] if name in ("map50", "recall") else None
        ends = f" ({interval[0]:.2f}-{interval[1]:.2f})" if interval else ""
        return "-" if own[name] is None else f"{own[name]:.3f}{ends}"

    groups = [("all", scores), *scores["per_class"].items()]
    groups += [(f"size {name}", own) for name, own in scores["by_size"].items() if own["objects"]]
    groups += [(f"visible {name}", own) for name, own in scores["by_visibility"].items() if own["objects"]]
    rows = [[name, str(own["objects"]), *(cell(own, measure) for measure in MEASURES)] for name, own in groups]
    confused = [f"{own['truth']} as {own['predicted']} ({own['count']})" for own in scores["confusions"][:5]]
    lines = [columns([["", *HEADINGS], *rows]), *_remarks(scores)]
    return "\n".join(lines + [f"Confused: {', '.join(confused)}"] * bool(confused))


def write_score_page(path: Path, scores: Scores, truth: ImageSet, matches: Sequence[Matches]) -> None:
    threshold, bins = scores["threshold"], (scores["calibration"] or {}).get("bins", ())
    confused = ([own["truth"], own["predicted"], str(own["count"])] for own in scores["confusions"])
    calibration = (
        [
            f"{own['scores'][0]} to {own['scores'][1]}",
            str(own["detections"]),
            *map(figure, (own["mean_score"], own["precision"])),
        ]
        for own in bins
    )
    write_page(
        path,
        f"Scores on {truth.origin.name}",
        section("By class", _score_table({"All classes": scores}, scores["per_class"]), *map(note, _remarks(scores))),
        section("By size", _score_table(scores["by_size"]), note("Small is under 32 x 32 pixels, large over 96 x 96.")),
        section("By visible fraction", _score_table(scores["by_visibility"])) if scores["by_visibility"] else None,
        section(
            "Worst misses",
            note("The most visible and largest objects that were not found. Labels are green, detections pink."),
            _gallery(list(_misses(matches, threshold)), truth, matches, threshold),
        ),
        section(
            "Worst false alarms",
            note("The surest detections that are wrong. A right one here is a missing label."),
            _gallery(list(_false_alarms(matches, threshold)), truth, matches, threshold),
        ),
        section("Confusions", table(("Is", "Taken for", "Times"), confused) if scores["confusions"] else note("None.")),
        section("Calibration", table(("Score", "Detections", "Mean score", "Right"), calibration)) if bins else None,
    )


def _remarks(scores: Scores) -> Iterator[str]:
    units = "images" if scores["scenes"] == scores["images"] else f"images in {scores['scenes']} scenes"
    yield (
        f"{scores['images']} {units}, resampled for 95% intervals. Precision, recall and F1 count detections that "
        f"score {scores['threshold']:g} or more, at IoU 0.5."
    )
    if scores["ignored_regions"]:
        yield f"{scores['ignored_regions']} labels are marked iscrowd, and count neither way."
    if best := scores["best_threshold"]:
        yield f"F1 peaks at {best['f1']:.3f} at a score of {best['threshold']:.3g}; choose thresholds on other photos."
    if calibration := scores["calibration"]:
        yield f"Scores differ from the share that is right by {calibration['error']:.3f} on average."


def _score_table(*groups: Mapping[str, Scores]) -> Element:
    rows = (
        [name, str(own["objects"]), *(figure(own[measure], own["intervals"][measure], ".2f") for measure in MEASURES)]
        for group in groups
        for name, own in group.items()
    )
    return table(("", *HEADINGS), rows)


def _misses(matches: Sequence[Matches], threshold: float) -> Iterator[_Case]:
    for own in matches:
        for place in own.missed(threshold):
            label = own.objects[place]
            seen = "" if label.visible is None else f", {label.visible:.0%} visible"
            badness = label.area * (1 if label.visible is None else label.visible) ** 4
            yield _Case(badness, own.pictures[place], label.box, f"{own.name}{seen}")


def _false_alarms(matches: Sequence[Matches], threshold: float) -> Iterator[_Case]:
    for own in matches:
        for place in own.false_alarms(threshold)[:TILES]:
            sureness = own.found.scores[place]
            yield _Case(sureness, own.found.pictures[place], own.found.boxes[place], f"{own.name} {sureness:.2f}")


def _gallery(cases: list[_Case], truth: ImageSet, matches: Sequence[Matches], threshold: float) -> Element:
    tiles = []
    for case in sorted(cases, key=lambda case: -case.badness)[:TILES]:
        sample, detected = truth.samples[case.picture], []
        for own in matches:
            here = own.found.boxes[(own.found.pictures == case.picture) & (own.found.scores >= threshold)]
            detected += [(box, own.name, _DETECTED) for box in here]
        labelled = [(label.box, truth.classes[label.class_id], _TRUTH) for label in sample.objects]
        tiles.append(picture_tile(_close_up(sample, case, labelled + detected), f"{case.caption}; {sample.path.name}"))
    return tag("div", *tiles, kind="tiles") if tiles else note("None.")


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
