"""A study's results for people: the comparison, and the sign-off."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from ..validation.metrics.gap_text import LEGEND, advice, mismatch_rows, ranking_rows
from ..validation.study.sign_off import FAIL, PASS, TOO_FEW
from .builder import Content, figure, note, section, table, tag, write_page
from .scores import columns

Results = Mapping[str, Any]
_COLOURS = {PASS: "good", FAIL: "bad", TOO_FEW: "open"}


def study_text(results: Results) -> str:
    lines = [columns(_arm_rows(results))]
    for series, curve in results["curves"].items():
        lines.append(f"Images for mAP50 {results['goal']:g}, {series}: {_needed(curve['overall'])}")
    if results["gap"] and results["gap"]["rank_correlation"] is not None:
        lines.append(_correlation(results["gap"]))
    return "\n".join([*lines, *_left_out(results), _headline(results["sign_off"])[1]])


def write_comparison_page(path: Path, results: Results) -> None:
    headings, *rows = _arm_rows(results)
    arms, matrix, gap = results["arms"], results["matrix"], results["gap"]
    write_page(
        path,
        "Study",
        tag(
            "p",
            tag("a", "Sign-off", href="sign_off.html"),
            " | ",
            tag("a", "Misses and false alarms", href="errors.html"),
        ),
        section(
            "Arms",
            table(headings, rows),
            note(
                f"Mean and standard deviation over {results['seeds']} seed(s), and a 95% interval for the difference. "
                "Seeds vary the training and the drawn subsets, but neither the rendered datasets nor the test set."
            ),
            *map(note, _left_out(results)),
        ),
        *(
            section(f"mAP50 by {title}", _spread_table({name: arm[key] for name, arm in arms.items()}))
            for key, title in (("per_class", "class"), ("by_size", "size"), ("by_visibility", "visible fraction"))
            if all(arm[key] for arm in arms.values())
        ),
        *(_curve_section(series, curve, results["goal"]) for series, curve in results["curves"].items()),
        section("mAP50 of each training set on each test set", _spread_table(matrix)) if matrix else None,
        section("Gap to the test photographs", *_gap_parts(gap, gap["ranking"][0])) if gap else None,
    )


def write_sign_off_page(path: Path, results: Results) -> None:
    own, gap = results["sign_off"], results["gap"]
    bars, scores, reference = own["bars"], own["scores"], own["reference"]
    verdict, headline = _headline(own)
    against = (
        "of what a model trained on real pictures alone reaches"
        if reference
        else "outright: there is no real-only reference"
    )
    headings = [
        "Class",
        "Verdict",
        "Objects",
        "Precision",
        "Recall",
        *["Reference precision", "Reference recall"] * bool(reference),
    ]
    rows = (
        [
            name,
            tag(
                "div",
                tag("b", entry["verdict"], kind=_COLOURS[entry["verdict"]]),
                tag("br"),
                tag("small", entry["reason"]),
            ),
            str(scores["per_class"][name]["objects"]),
            *(
                figure(side["per_class"][name][measure], side["per_class"][name]["intervals"][measure], ".2f")
                for side in filter(None, (scores, reference))
                for measure in ("precision", "recall")
            ),
            *(figure(entry[key], form=".1%") for key in ("miss_rate", "miss_rate_at_most")),
        ]
        for name, entry in own["classes"].items()
    )
    write_page(
        path,
        f"Sign-off: {bars['arm']}",
        tag("p", headline, kind=f"verdict {_COLOURS[verdict]}"),
        section(
            "By class",
            tag(
                "p", f"The bars are {bars['precision']:.0%} in precision and {bars['recall']:.0%} in recall, {against}."
            ),
            table([*headings, "Missed", "At most"], rows),
            note(
                f"A detection counts from a score of {scores['threshold']:g}, at IoU 0.5. Intervals are 95%, so the "
                "upper bound on misses holds with 97.5% confidence, for each class by itself. A class passes or "
                "fails only if its intervals say so. All of this holds for pictures like the test set's, and only if "
                "nothing was tuned on it."
            ),
            tag("p", tag("a", "The worst misses and false alarms", href="errors.html")),
        ),
        section("Not covered", tag("ul", *(tag("li", text) for text in own["not_covered"]))),
        section("Gap to the test photographs", *(_gap_parts(gap, own["source"]) if gap else [note("Not measured.")])),
        section(
            "What was tested",
            table(("", "SHA-256"), ([name, tag("code", value)] for name, value in own["hashes"].items())),
            *map(note, (*_left_out(results), f"PartSynth {results['version']}")),
        ),
    )


def _headline(sign_off: Results) -> tuple[str, str]:
    counts = Counter(entry["verdict"] for entry in sign_off["classes"].values())
    verdict = next(name for name in (FAIL, TOO_FEW, PASS) if counts[name])
    words = {PASS: "Passed", FAIL: "Failed", TOO_FEW: "Not decided"}[verdict]
    return verdict, f"{words}. Classes: {counts[PASS]} pass, {counts[FAIL]} fail, {counts[TOO_FEW]} with {TOO_FEW}."


def _left_out(results: Results) -> Iterator[str]:
    for name, count in results["copies_left_out"].items():
        yield f"{count} copies of test pictures were left out of '{name}'."


def _spread(own: Results) -> str:
    deviation = "" if own["deviation"] is None else f" +/- {own['deviation']:.3f}"
    return "-" if own["mean"] is None else f"{own['mean']:.3f}{deviation}"


def _arm_rows(results: Results) -> list[list[str]]:
    rows = [["Group", "Arm", "Synthetic", "Real", "mAP", "mAP50", "mAP50 over the baseline"]]
    for number, (name, arm) in enumerate(results["arms"].items()):
        ends = arm["over_baseline_interval"]
        change = f"{arm['over_baseline']:+.3f}" + (f" ({ends[0]:+.3f} to {ends[1]:+.3f})" if ends else "")
        counts = str(arm["synthetic_images"]), str(arm["real_images"])
        rows.append([arm["group"], name, *counts, _spread(arm["map"]), _spread(arm["map50"]), change * bool(number)])
    return rows


def _spread_table(rows: Mapping[str, Results]) -> Element:
    cells = ([name, *(tag("span", _spread(own)) for own in row.values())] for name, row in rows.items())
    return table(["", *next(iter(rows.values()))], cells)


def _needed(fit: Results) -> str:
    if fit["needed"] is None:
        return f"the data cannot tell; {fit['reason']}"
    low, high = fit["needed_interval"]
    return f"about {fit['needed']:,} ({low:,} to {high:,})" if low else f"{high:,} or fewer"


def _curve_section(series: str, curve: Results, goal: float) -> Element:
    rows = (
        [name, *(figure(fit[key], fit[f"{key}_interval"], ".2f") for key in "bg"), _needed(fit)]
        for name, fit in (("All classes", curve["overall"]), *curve["per_class"].items())
    )
    return section(
        f"How many images: {series}",
        table(("", "b", "g", f"Images for mAP50 {goal:g}"), rows),
        note("Fitted as 1 - mAP50 = 10^b * N^g, with 95% intervals. Real curves flatten, so far estimates run low."),
    )


def _correlation(gap: Results) -> str:
    return (
        f"Rank correlation of nearness with mAP50, over {len(gap['ranking'])} datasets: {gap['rank_correlation']:.2f}"
    )


def _gap_parts(gap: Results, detailed: str | None) -> Iterator[Content]:
    headings, *rows = ranking_rows(gap)
    yield table(headings, rows)
    yield note(f"{LEGEND} {gap['note']}")
    if gap["rank_correlation"] is not None:
        yield tag("p", _correlation(gap))
    if detailed:
        headings, *rows = mismatch_rows(gap["datasets"][detailed])
        yield from (
            tag("h3", detailed),
            table(headings, rows),
            tag("p", tag("code", advice(gap["datasets"][detailed]))),
        )
