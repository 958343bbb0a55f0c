"""A study's pages: the comparison, the sign-off, and the errors of the model that it judges."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element

from ..validation.metrics.text import LEGEND, advice, mismatch_rows, ranking_rows
from ..validation.study.runner import Outcome
from ..validation.study.sign_off import FAIL, PASS, TOO_FEW
from ..validation.study.text import Results, correlation, headline_of, images_needed, left_out, mean_text, variant_rows
from .builder import figure, link, note, section, table, tag, write_page
from .scores import write_score_page

_COLOURS = {PASS: "good", FAIL: "bad", TOO_FEW: "open"}


def write_study_pages(out: Path, outcome: Outcome) -> None:
    write_score_page(out / "errors.html", outcome.results["sign_off"]["scores"], outcome.test, outcome.matches)
    _write_comparison(out / "index.html", outcome.results)
    _write_sign_off(out / "sign_off.html", outcome.results)


def _write_comparison(path: Path, results: Results) -> None:
    variants, matrix, gap = results["arms"], results["matrix"], results["gap"]
    write_page(
        path,
        "Study",
        tag("p", link("Sign-off", "sign_off.html"), " | ", link("Misses and false alarms", "errors.html")),
        section(
            "Variants",
            table(*variant_rows(results)),
            note(
                f"Mean and standard deviation over {results['seeds']} seed(s), and a 95% interval for the difference. "
                "Seeds vary the training and the drawn subsets, but neither the rendered datasets nor the test set."
            ),
            *map(note, left_out(results)),
        ),
        *(
            section(f"mAP50 by {title}", _table_of_means({name: variant[key] for name, variant in variants.items()}))
            for key, title in (("per_class", "class"), ("by_size", "size"), ("by_visibility", "visible fraction"))
            if all(variant[key] for variant in variants.values())
        ),
        *(_curve_section(series, curve, results["goal"]) for series, curve in results["curves"].items()),
        section("mAP50 of each training set on each test set", _table_of_means(matrix)) if matrix else None,
        _gap_section(gap, gap["ranking"][0]) if gap else None,
    )


def _write_sign_off(path: Path, results: Results) -> None:
    sign_off, gap = results["sign_off"], results["gap"]
    bars, scores, reference = sign_off["bars"], sign_off["scores"], sign_off["reference"]
    verdict, headline = headline_of(sign_off)
    against = "of what a model trained on real pictures alone reaches"
    against = against if reference else "outright: there is no real-only reference"
    stated = f"The bars are {bars['precision']:.0%} in precision and {bars['recall']:.0%} in recall, {against}."
    of_reference = ["Reference precision", "Reference recall"] * bool(reference)
    rows = (
        [
            name,
            tag("div", tag("b", entry["verdict"], kind=_COLOURS[entry["verdict"]]), note(entry["reason"])),
            str(scores["per_class"][name]["objects"]),
            *(
                figure(side["per_class"][name][measure], side["per_class"][name]["intervals"][measure], ".2f")
                for side in filter(None, (scores, reference))
                for measure in ("precision", "recall")
            ),
            *(figure(entry[key], form=".1%") for key in ("miss_rate", "miss_rate_at_most")),
        ]
        for name, entry in sign_off["classes"].items()
    )
    write_page(
        path,
        f"Sign-off: {bars['arm']}",
        tag("p", headline, kind=f"verdict {_COLOURS[verdict]}"),
        section(
            "By class",
            tag("p", stated),
            table(["Class", "Verdict", "Objects", "Precision", "Recall", *of_reference, "Missed", "At most"], *rows),
            note(
                f"A detection counts from a score of {scores['threshold']:g}, at IoU 0.5. Intervals are 95%, so the "
                "upper bound on misses holds with 97.5% confidence, for each class by itself. A class passes or "
                "fails only if its intervals say so. All of this holds for pictures like the test set's, and only if "
                "nothing was tuned on it."
            ),
            tag("p", link("The worst misses and false alarms", "errors.html")),
        ),
        section("Not covered", tag("ul", *(tag("li", text) for text in sign_off["not_covered"]))),
        _gap_section(gap, sign_off["source"]),
        section(
            "What was tested",
            table(("", "SHA-256"), *([name, tag("code", value)] for name, value in sign_off["hashes"].items())),
            *map(note, (*left_out(results), f"PartSynth {results['version']}")),
        ),
    )


def _table_of_means(rows: Mapping[str, Results]) -> Element:
    cells = ([name, *(tag("span", mean_text(score)) for score in row.values())] for name, row in rows.items())
    return table(["", *next(iter(rows.values()))], *cells)


def _curve_section(series: str, curve: Results, goal: float) -> Element:
    rows = (
        [name, *(figure(fit[key], fit[f"{key}_interval"], ".2f") for key in "bg"), images_needed(fit)]
        for name, fit in (("All classes", curve["overall"]), *curve["per_class"].items())
    )
    return section(
        f"How many images: {series}",
        table(("", "b", "g", f"Images for mAP50 {goal:g}"), *rows),
        note("Fitted as 1 - mAP50 = 10^b * N^g, with 95% intervals. Real curves flatten, so far estimates run low."),
    )


def _gap_section(gap: Results | None, detailed: str | None) -> Element:
    parts = [table(*ranking_rows(gap)), note(f"{LEGEND} {gap['note']}")] if gap else [note("Not measured.")]
    if gap and gap["rank_correlation"] is not None:
        parts.append(tag("p", correlation(gap)))
    if gap and detailed:
        dataset = gap["datasets"][detailed]
        parts += [tag("h3", detailed), table(*mismatch_rows(dataset)), tag("p", tag("code", advice(dataset)))]
    return section("Gap to the test photographs", *parts)
