"""A study's pages: the comparison, the sign-off, and the errors of the model that it judges."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element

from ..validation.metrics.text import LEGEND, advice, mismatch_rows, none_counts, ranking_rows
from ..validation.study.runner import Outcome
from ..validation.study.settings import BASELINE
from ..validation.study.sign_off import FAIL, PASS, TOO_FEW
from ..validation.study.text import Results, correlation, headline_of, images_needed, left_out, mean_text, variant_rows
from .builder import figure, headline, link, navigation, note, prose, section, table, tag, write_page
from .curves import learning_curve
from .scores import write_score_page

_TONES = {PASS: "good", FAIL: "bad", TOO_FEW: "open"}
_MOST_COLUMNS = 6
_PAGES = {"index.html": "Comparison", "sign_off.html": "Sign-off", "errors.html": "Misses and false alarms"}


def write_study_pages(out: Path, outcome: Outcome) -> None:
    results, menu = outcome.results, navigation(_PAGES, "errors.html")
    scores = results["sign_off"]["scores"]
    write_score_page(out / "errors.html", scores, outcome.test, outcome.matches, _which_model(results), menu)
    _write_comparison(out / "index.html", results)
    _write_sign_off(out / "sign_off.html", results)


def _which_model(results: Results) -> Element:
    """The same words on all three pages, which tie the one model's figures to the comparison's means."""
    name, seeds = results["sign_off"]["bars"]["arm"], results["seeds"]
    map50 = results["arms"][name]["map50"]
    text = f"The sign-off and its errors are of one model: {name}, seed 0, with mAP50 {map50['seeds'][0]:.3f}."
    if seeds > 1:
        text += (
            f" The comparison has the mean of {seeds} seeds, {mean_text(map50)}. The first seed is judged, since "
            "choosing the best would be tuning on the test set."
        )
    return tag("p", text, id="model")


def _write_comparison(path: Path, results: Results) -> None:
    variants, matrix, gap = results["arms"], results["matrix"], results["gap"]
    (headings, *rows), verdict = variant_rows(results), headline_of(results["sign_off"])
    over_seeds = f", mean of {results['seeds']} seeds" * (results["seeds"] > 1)
    write_page(
        path,
        "Study",
        headline(_best_variant(results), ""),
        tag("p", link("Sign-off", "sign_off.html"), ": ", tag("b", verdict[1], kind=_TONES[verdict[0]])),
        _which_model(results),
        section(
            f"Variants{over_seeds}",
            table(headings, *rows),
            note(
                "After each mean is the standard deviation over the seeds, and after the difference its 95% interval. "
                "Seeds vary the training and the drawn subsets, but neither the rendered datasets nor the test set."
            ),
            *map(note, left_out(results)),
        ),
        _curve_section(results),
        *(
            section(
                f"mAP50 by {title}{over_seeds}",
                _table_of_means({name: variant[key] for name, variant in variants.items()}),
            )
            for key, title in (("per_class", "class"), ("by_size", "size"), ("by_visibility", "visible fraction"))
            if all(variant[key] for variant in variants.values())
        ),
        section(f"mAP50 on each test set{over_seeds}", _table_of_means(matrix)) if matrix else None,
        _gap_section(gap, gap["ranking"][0]) if gap else None,
        menu=navigation(_PAGES, path.name),
    )


def _best_variant(results: Results) -> str:
    name, best = max(results["arms"].items(), key=lambda item: item[1]["map50"]["mean"])
    if name == BASELINE:
        return f"No variant scores above the baseline's mAP50 of {best['map50']['mean']:.3f}."
    ends = best["over_baseline_interval"]
    sureness = (
        "That is more than the seeds vary." if ends and ends[0] > 0 else "More seeds must tell whether that is chance."
    )
    lead = f"{best['over_baseline']:.3f} over the baseline"
    return f"Best is {name}, with mAP50 {best['map50']['mean']:.3f}, {lead}. {sureness}"


def _write_sign_off(path: Path, results: Results) -> None:
    sign_off, gap = results["sign_off"], results["gap"]
    bars, scores, reference = sign_off["bars"], sign_off["scores"], sign_off["reference"]
    verdict, answer = headline_of(sign_off)
    against = "of what a model trained on real pictures alone reaches"
    against = against if reference else "outright: there is no real-only reference"
    stated = f"The bars are {bars['precision']:.0%} in precision and {bars['recall']:.0%} in recall, {against}."
    of_reference = ["Reference precision", "Reference recall"] * bool(reference)
    judged = [
        (name, entry, scores["per_class"][name], reference and reference["per_class"][name])
        for name, entry in sign_off["classes"].items()
    ]
    judged += [("All together", sign_off["overall"], scores, reference)] * (len(judged) > 1)
    rows = (
        [
            name,
            tag("div", tag("b", entry["verdict"], kind=_TONES[entry["verdict"]]), note(entry["reason"])),
            str(sides[0]["objects"]),
            *(figure(side[key], side["intervals"][key]) for side in sides if side for key in ("precision", "recall")),
            *(figure(entry[key], form=".1%") for key in ("miss_rate", "miss_rate_at_most")),
        ]
        for name, entry, *sides in judged
    )
    write_page(
        path,
        f"Sign-off: {bars['arm']}",
        headline(answer, _TONES[verdict]),
        tag("p", silent, kind="bad") if (silent := none_counts(scores)) else None,
        _which_model(results),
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
        menu=navigation(_PAGES, path.name),
    )


def _table_of_means(rows: Mapping[str, Results]) -> Element:
    """The longer list goes down the page, and the other is cut into tables that fit on paper."""
    cells = [["", *next(iter(rows.values()))]]
    cells += [[name, *(mean_text(score) for score in row.values())] for name, row in rows.items()]
    headings, *lines = cells if len(cells) >= len(cells[0]) else zip(*cells, strict=True)
    pieces = (slice(first, first + _MOST_COLUMNS) for first in range(1, len(headings), _MOST_COLUMNS))
    tables = (
        table(["", *headings[piece]], *([line[0], *(tag("span", mean) for mean in line[piece])] for line in lines))
        for piece in pieces
    )
    return tag("div", *tables)


def _curve_section(results: Results) -> Element:
    curves, goal = results["curves"], results["goal"]
    if not curves:
        advice = "This study has one size. List several in `compare.sizes` or `compare.real_images` to see the curve."
        return section("Learning curve", prose("p", advice, kind="note"), id="curve")
    charts, tables = [], []
    for kind in ("synthetic", "real"):
        if overall := {name: curve["overall"] for name, curve in curves.items() if name.startswith(kind)}:
            charts.append(learning_curve(overall, goal, f"{kind.capitalize()} training images"))
    for series, curve in curves.items():
        by_class = curve["per_class"] if curve["overall"]["g"] is not None else {}
        rows = (
            [name, *(figure(fit[key], fit[f"{key}_interval"], ".2f") for key in "bg"), images_needed(fit)]
            for name, fit in (("All classes", curve["overall"]), *by_class.items())
        )
        tables += [tag("h3", f"How many images: {series}"), table(("", "b", "g", f"Images for mAP50 {goal:g}"), *rows)]
    fitted = "Fitted as 1 - mAP50 = 10^b * N^g, with 95% intervals. Real curves flatten, so far estimates run low."
    return section("Learning curve", tag("div", *charts, kind="charts"), *tables, note(fitted), id="curve")


def _gap_section(gap: Results | None, detailed: str | None) -> Element:
    parts = [table(*ranking_rows(gap)), note(f"{LEGEND} {gap['note']}")] if gap else [note("Not measured.")]
    if gap and gap["rank_correlation"] is not None:
        parts.append(tag("p", correlation(gap)))
    if gap and detailed:
        dataset = gap["datasets"][detailed]
        parts += [tag("h3", detailed), table(*mismatch_rows(dataset)), tag("p", tag("code", advice(dataset)))]
    return section("Gap to the test photographs", *parts)
