"""A study's results as text, for the terminal and for pages."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from ..metrics.text import columns
from .sign_off import FAIL, PASS, TOO_FEW

Results = Mapping[str, Any]


def study_text(results: Results) -> str:
    lines = [columns(variant_rows(results))]
    for series, curve in results["curves"].items():
        lines.append(f"Images for mAP50 {results['goal']:g}, {series}: {images_needed(curve['overall'])}")
    if results["gap"] and results["gap"]["rank_correlation"] is not None:
        lines.append(correlation(results["gap"]))
    return "\n".join([*lines, *left_out(results), headline_of(results["sign_off"])[1]])


def headline_of(sign_off: Results) -> tuple[str, str]:
    counts = Counter(entry["verdict"] for entry in sign_off["classes"].values())
    fails_overall, scores = sign_off["overall"]["verdict"] == FAIL, sign_off["scores"]
    verdict = FAIL if fails_overall else next(name for name in (FAIL, TOO_FEW, PASS) if counts[name])
    words = {PASS: "Passed", FAIL: "Failed", TOO_FEW: "Not decided"}[verdict]
    if fails_overall:
        words += (
            f": it finds {scores['found']} of {scores['objects']} objects, with {scores['false_alarms']} false alarms"
        )
    return verdict, f"{words}. Classes: {counts[PASS]} pass, {counts[FAIL]} fail, {counts[TOO_FEW]} with {TOO_FEW}."


def left_out(results: Results) -> Iterator[str]:
    for name, count in results["copies_left_out"].items():
        yield f"{count} copies of test pictures were left out of '{name}'."


def mean_text(score: Results) -> str:
    deviation = "" if score["deviation"] is None else f" +/- {score['deviation']:.3f}"
    return "-" if score["mean"] is None else f"{score['mean']:.3f}{deviation}"


def variant_rows(results: Results) -> list[list[str]]:
    rows = [["Group", "Variant", "Synthetic", "Real", "mAP", "mAP50", "mAP50 over the baseline"]]
    for number, (name, variant) in enumerate(results["arms"].items()):
        ends = variant["over_baseline_interval"]
        change = f"{variant['over_baseline']:+.3f}" + (f" ({ends[0]:+.3f} to {ends[1]:+.3f})" if ends else "")
        counts = str(variant["synthetic_images"]), str(variant["real_images"])
        rows.append(
            [
                variant["group"],
                name,
                *counts,
                mean_text(variant["map"]),
                mean_text(variant["map50"]),
                change * bool(number),
            ]
        )
    return rows


def images_needed(fit: Results) -> str:
    if fit["needed"] is None:
        return f"the data cannot tell; {fit['reason']}"
    low, high = fit["needed_interval"]
    return f"about {fit['needed']:,} ({low:,} to {high:,})" if low else f"{high:,} or fewer"


def correlation(gap: Results) -> str:
    return (
        f"Rank correlation of nearness with mAP50, over {len(gap['ranking'])} datasets: {gap['rank_correlation']:.2f}"
    )
