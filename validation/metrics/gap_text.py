"""The gap figures as rows of text, for the terminal and for pages."""

import json
from collections.abc import Mapping
from typing import Any

from ...pages.scores import columns
from .gap import VIEWS
from .mismatch import UNITS

LEGEND = "Distances are squared MMD, where 0 is equal. In brackets, a classifier's accuracy, where 50% is chance."


def ranking_rows(result: Mapping[str, Any]) -> list[list[str]]:
    def cell(view: Mapping[str, Any] | None) -> str:
        if view is None:
            return "-"
        accuracy = view["classifier_accuracy"]
        return f"{view['distance']:.3f}" + ("" if accuracy is None else f" ({accuracy:.0%})")

    rows = [["Dataset", "Distance", *map(str.capitalize, VIEWS)]]
    for name in result["ranking"]:
        own = result["datasets"][name]
        distance = f"{own['distance']:.3f} +/- {own['standard_error']:.3f}"
        rows.append([name, distance, *(cell(own["views"].get(view)) for view in VIEWS)])
    return rows


def mismatch_rows(own: Mapping[str, Any]) -> list[list[str]]:
    rows = [["Median (10% to 90%)", "Photographs", "Dataset", "Unit"]]
    for name, sides in own["mismatch"].items():
        spans = (f"{middle:.3g} ({low:.3g} to {high:.3g})" for low, middle, high in sides.values())
        rows.append([name, *spans, UNITS[name]])
    return rows


def advice(own: Mapping[str, Any]) -> str:
    options = (f"--set '{key}={json.dumps(value)}'" for key, value in (own["suggestions"] or {}).items())
    return f"To come nearer, try: {' '.join(options)}" if own["suggestions"] else ""


def gap_text(result: Mapping[str, Any]) -> str:
    lines = [columns(ranking_rows(result)), LEGEND]
    for name in result["ranking"]:
        own = result["datasets"][name]
        by_class = own["views"].get("objects", {}).get("by_class", {})
        furthest = ", ".join(f"{key} {by_class[key]:.3f}" for key in sorted(by_class, key=by_class.get)[::-1][:5])
        lines += [f"\n{name}", columns(mismatch_rows(own)), furthest and f"Furthest classes: {furthest}", advice(own)]
    return "\n".join([*filter(None, lines), f"\n{result['note']}"])
