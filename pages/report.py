"""The report: a page that works from the file system. Its scripts fill in the gallery and the plots."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from ..audit.advice import recommendation
from ..audit.statistics import SIZE_EDGES_PX
from ..audit.verdict import Verdict
from ..core.privacy import name_of
from ..io.captions import COVERABLE, MOST_SHORTENED, Legend
from ..io.datasets.class_names import same_names
from ..io.output_folders import new_folder
from ..io.overlays import AXIS_COLOURS
from ..recipe.schema import plain
from ..recipe.text import dump_yaml
from .builder import Content, bullets, headline, navigation, note, prose, section, table, tag, write_page
from .gallery import IMAGES_PER_SCRIPT, Gallery, write_script

Audit = tuple[Verdict, Gallery]
_FAULTS_SHOWN = 12
_SCRIPTS = ("elements", "overlays", "plots", "gallery", "viewer", "controls", "report", "data")
_LAYERS = {
    "boxes": "2D boxes",
    "masks": "Masks",
    "poses": "3D boxes and axes",
    "depth": "Depth",
    "predictions": "Predictions",
}


@contextmanager
def report_folder(folder: Path) -> Iterator[Path]:
    """A folder to fill, which then takes the place of an earlier report, and of nothing else."""
    with new_folder(folder, replaces="report") as new:
        shutil.copytree(Path(__file__).with_name("static"), new, copy_function=shutil.copyfile, dirs_exist_ok=True)
        new.chmod(0o755)
        yield new


def write_report(folder: Path, audits: Sequence[Audit]) -> None:
    names, legend = _titles([verdict.dataset.root for verdict, _ in audits]), Legend()
    datasets = [{"name": name, **_dataset_data(*audit, legend)} for name, audit in zip(names, audits, strict=True)]
    shared = {"perScript": IMAGES_PER_SCRIPT, "sizeEdges": SIZE_EDGES_PX, "axisColours": AXIS_COLOURS}
    shared |= {"legend": list(legend.items()), "coverable": COVERABLE, "mostShortened": MOST_SHORTENED}
    write_script(folder / "data.js", "showReport", {"datasets": datasets, **shared})

    def columns(contents: Sequence[Sequence[Content]]) -> Element:
        titles = [tag("h3", name, kind="name") if len(names) > 1 else None for name in names]
        return tag("div", *(tag("div", t, *parts) for t, parts in zip(titles, contents, strict=True)), kind="columns")

    write_page(
        folder / "index.html",
        f"{' and '.join(names)}: PartSynth report",
        tag(
            "section",
            columns([[*_verdict(verdict), *_findings(verdict, gallery)] for verdict, gallery in audits]),
            id="verdict",
        ),
        tag("noscript", "The gallery and the plots need JavaScript. They load nothing from the network."),
        section("Gallery", _controls(audits), columns([[] for _ in audits]), id="gallery"),
        section("Plots", tag("div", kind="plots"), id="plots"),
        section("Recipe and timings", columns([_recipe(verdict) for verdict, _ in audits]), id="recipe"),
        _viewer(),
        *(tag("script", src=f"{name}.js") for name in _SCRIPTS),
        menu=navigation({f"#{name}": name.title() for name in ("verdict", "gallery", "plots", "recipe")}),
        generator="partsynth report",  # so that a score page never takes its place
    )


def _titles(roots: Sequence[Path]) -> list[str]:
    names = Counter(root.name for root in roots)
    return [root.name + f" ({number})" * (names[root.name] > 1) for number, root in enumerate(roots, 1)]


def _dataset_data(verdict: Verdict, gallery: Gallery, legend: Legend) -> dict[str, Any]:
    """`spellings` give the `legend`'s name for each class, so that it is one class in all datasets."""
    statistics = verdict.statistics
    names = [*statistics.classes, *(gallery.review.classes.values() if gallery.review else ())]
    spellings = dict(zip(names, names, strict=True)) | same_names(names, legend)
    legend.add(spellings.values())
    return {
        "faults": verdict.as_data()["faults"],
        "spellings": list(spellings.items()),
        "classes": [{"name": spellings[name], **counts.as_data()} for name, counts in statistics.classes.items()],
        "brightness": statistics.brightness.tolist(),
        **gallery.as_data(),
    }


def _verdict(verdict: Verdict) -> list[Content]:
    advice, data, total = recommendation(verdict), verdict.as_data(), verdict.faults.counts.total()
    counts = f"{data['images']:,} images and {data['instances']:,} instances"
    kinds = ", ".join(f"{kind}: {count:,}" for kind, count in data["fault_counts"].items())
    faults = [tag("li", ": ".join(fault)) for fault in verdict.faults.kept[:_FAULTS_SHOWN]]
    return [
        headline(advice.headline, advice.tone),
        prose("p", advice.first, kind="first"),
        *((tag("h3", "Further advice"), bullets(advice.further)) if advice.further else ()),
        tag("h3", "Audit"),
        tag("p", f"{total:,} faults in {counts} ({kinds})." if total else f"No fault in {counts}.", kind="audit"),
        tag("ul", *faults, kind="bad") if faults else None,
        *map(note, verdict.unchecked),
    ]


def _findings(verdict: Verdict, gallery: Gallery) -> list[Content]:
    if not (review := gallery.review):
        return []
    keys = ("objects", "found", "missed", "false alarms") if review.is_labelled else ("detections",)
    tallies = [(name, gallery.tallies[name]) for name in dict.fromkeys(review.classes.values())]
    tallies.insert(0, ("All classes", sum((tally for _, tally in tallies), Counter[str]())))
    rows = ([name, *(f"{tally[key]:,}" for key in keys)] for name, tally in tallies)
    is_partial = len(gallery.splits_tried) < len(verdict.statistics.splits)
    splits = f" of {' and '.join(gallery.splits_tried)}" * is_partial
    return [
        tag("h3", "Predictions"),
        tag("p", f"From a score of {review.file.threshold:g}, on {gallery.splits_tried.total():,} images{splits}."),
        table(("", *map(str.capitalize, keys)), *rows),
    ]


def _recipe(verdict: Verdict) -> list[Content]:
    if not (recipe := verdict.dataset.recipe):
        return [note("Made elsewhere, so there is no recipe.")]
    description, images = verdict.dataset.description, max(verdict.statistics.images, 1)
    makers, texts = description.get("made_by") or [description.get("versions") or {}], []
    for maker in makers:
        ranges = ", ".join(f"{first} to {last}" for first, last in maker.get("images", ()))
        versions = f"PartSynth {maker.get('partsynth')}, Blender {maker.get('blender')}"
        texts.append(f"{versions}: images {ranges}." if len(makers) > 1 else f"{versions}.")
    timings = (
        (stage.removesuffix("_s").replace("_", "-"), f"{seconds:,.1f}", f"{seconds / images:.3f}")
        for stage, seconds in (description.get("timings") or {}).items()
    )
    return [
        tag("p", f"{description.get('device')}. {' '.join(texts)}"),
        table(("Stage", "Seconds", "For an image"), *timings),
        note("Labels and writing overlap with rendering, so the stages add up to more than the total."),
        tag("pre", dump_yaml(plain(recipe, name_of))),
    ]


def _why_absent(verdict: Verdict, name: str) -> str:
    """Why a dataset has nothing for a control."""
    recipe = verdict.dataset.recipe
    if name != "depth" and not any(one.instances + one.slivers for one in verdict.statistics.classes.values()):
        return "there are no labels"
    if not recipe:
        return "the dataset has none" if name == "depth" else "the labels have none"
    if name == "poses" and {"hdf5", "bop"} & {*recipe.outputs}:
        return "they are drawn only for a pinhole camera without distortion"
    return f"outputs has no {'hdf5 or bop' if name in ('poses', 'depth') else 'coco, hdf5 or bop'}"


def _controls(audits: Sequence[Audit]) -> Element:
    """Each has a name, under which the page's address keeps its value."""
    present, review = set[str]().union(*(gallery.present for _, gallery in audits)), audits[-1][1].review

    def state(name: str) -> dict[str, str]:
        return {} if name in present else {"disabled": "", "aria_describedby": f"why-{name}"}

    def reason(name: str) -> Content:
        reasons = dict.fromkeys(_why_absent(verdict, name) for verdict, _ in audits)
        return None if name in present else tag("small", f" ({'; '.join(reasons)})", id=f"why-{name}")

    def checkbox(name: str, title: str, why: Content = None, **more: str) -> Element:
        return tag("label", tag("input", type="checkbox", name=name, **more), f" {title}", why)

    def layer(name: str) -> Element:
        checked = {"checked": ""} if name in present and name in ("boxes", "predictions") else {}
        return checkbox(name, _LAYERS[name], reason(name), **checked, **state(name))

    def percent(name: str, value: int) -> Element:
        limits = {"min": "0", "max": "100", "step": "any", "value": str(value)}
        return tag("input", type="number", name=name, aria_label=f"Visible {name}, %", **limits, **state("visible"))

    filters = [
        tag("label", f"{title} ", tag("select", tag("option", "All", value=""), name=name))
        for title, name in (("Class", "className"), ("Procedure", "procedure"), ("Split", "split"))
    ]
    filters.append(tag("span", "Visible ", percent("from", 0), " to ", percent("to", 100), " %", reason("visible")))
    filters.append(checkbox("faulty", "Only with faults"))
    layers = [layer(name) for name in _LAYERS if review or name != "predictions"]
    if review:
        limits = {"min": f"{review.file.lowest:g}", "step": "0.05", "value": str(review.file.threshold)}
        layers.append(tag("label", "from a score of ", tag("input", type="number", name="score", **limits)))
        filters += [checkbox("errors", "Only with misses or false alarms")] * review.is_labelled
    fields = tag("fieldset", tag("legend", "Overlays"), *layers, id="layers")
    return tag("form", *filters, fields, id="controls", autocomplete="off", novalidate="")


def _viewer() -> Element:
    def button(text: str, name: str, key: str) -> Element:
        return tag("button", text, type="button", id=f"viewer-{name}", title=f"Key: {key}")

    steps = button("Previous", "previous", "left arrow"), button("Next", "next", "right arrow")
    sizes = button("Smaller", "smaller", "-"), button("Larger", "larger", "+")
    title = tag("h2", id="viewer-title", aria_live="polite")
    bar = tag("div", *steps, title, *sizes, button("Close", "close", "Escape"), kind="bar")
    stage = tag("div", kind="stage", tabindex="0", autofocus="", role="group", aria_label="The picture")
    return tag("dialog", bar, stage, tag("aside"), id="zoom", aria_labelledby="viewer-title")
