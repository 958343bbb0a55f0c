"""Scores and gap figures as tables of text, for the terminal and for pages."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .gap import VIEWS
from .mismatch import UNITS
from .scoring import MEASURES, Scores

HEADINGS = ("Objects", "mAP", "mAP50", "mAP75", "Precision", "Recall", "F1")
LEGEND = "Distances are squared MMD, where 0 is equal. In brackets, a classifier's accuracy, where 50% is chance."


def columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def scores_text(scores: Scores) -> str:
    def cell(group: Scores, name: str) -> str:
        interval = group["intervals"][name] if name in ("map50", "recall") else None
        ends = f" ({interval[0]:.2f}-{interval[1]:.2f})" if interval else ""
        return "-" if group[name] is None else f"{group[name]:.3f}{ends}"

    groups = [("all", scores), *scores["per_class"].items()]
    groups += [(f"size {name}", group) for name, group in scores["by_size"].items() if group["objects"]]
    groups += [(f"visible {name}", group) for name, group in scores["by_visibility"].items() if group["objects"]]
    rows = [[name, str(group["objects"]), *(cell(group, measure) for measure in MEASURES)] for name, group in groups]
    confused = [f"{pair['truth']} as {pair['predicted']} ({pair['count']})" for pair in scores["confusions"][:5]]
    lines = [columns([["", *HEADINGS], *rows]), *filter(None, [none_counts(scores)]), *score_notes(scores)]
    return "\n".join(lines + [f"Confused: {', '.join(confused)}"] * bool(confused))


def none_counts(scores: Scores) -> str:
    """Says so if no detection reaches the threshold, since much then looks harmless."""
    if (highest := scores["highest_score"]) is None:
        return "The detector reports nothing at all."
    text = f"No detection reaches the threshold of {scores['threshold']:g}: the highest score is {highest:.3g}."
    return text * (highest < scores["threshold"])


def score_notes(scores: Scores) -> Iterator[str]:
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
        yield f"Scores differ from the fraction that is right by {calibration['error']:.3f} on average."


def ranking_rows(result: Mapping[str, Any]) -> list[list[str]]:
    def cell(view: Mapping[str, Any] | None) -> str:
        if view is None:
            return "-"
        accuracy = view["classifier_accuracy"]
        return f"{view['distance']:.3f}" + ("" if accuracy is None else f" ({accuracy:.0%})")

    tried = any("trial_map50" in dataset for dataset in result["datasets"].values())
    rows = [["Dataset", *["Trial mAP50"] * tried, "Distance", *map(str.capitalize, VIEWS)]]
    for name in result["ranking"]:
        dataset = result["datasets"][name]
        distance = f"{dataset['distance']:.3f} +/- {dataset['standard_error']:.3f}"
        trial = f"{dataset['trial_map50']:.3f}" if "trial_map50" in dataset else "-"
        rows.append([name, *[trial] * tried, distance, *(cell(dataset["views"].get(view)) for view in VIEWS)])
    return rows


def mismatch_rows(dataset: Mapping[str, Any]) -> list[list[str]]:
    rows = [["Median (10% to 90%)", "Photographs", "Dataset", "Unit"]]
    for name, sides in dataset["mismatch"].items():
        spans = (f"{middle:.3g} ({low:.3g} to {high:.3g})" for low, middle, high in sides.values())
        rows.append([name, *spans, UNITS[name]])
    return rows


def advice(dataset: Mapping[str, Any]) -> str:
    options = (f"--set '{key}={json.dumps(value)}'" for key, value in (dataset["suggestions"] or {}).items())
    return f"To come nearer, try: {' '.join(options)}" if dataset["suggestions"] else ""


def gap_text(result: Mapping[str, Any]) -> str:
    lines = [columns(ranking_rows(result)), LEGEND]
    for name in result["ranking"]:
        dataset = result["datasets"][name]
        by_class = dataset["views"].get("objects", {}).get("by_class", {})
        furthest = ", ".join(f"{key} {by_class[key]:.3f}" for key in sorted(by_class, key=by_class.get)[::-1][:5])
        lines += [
            f"\n{name}",
            columns(mismatch_rows(dataset)),
            furthest and f"Furthest classes: {furthest}",
            advice(dataset),
        ]
    return "\n".join([*filter(None, lines), f"\n{result['note']}"])
