"""Whether to train on a dataset, and what to change first. Each piece of advice names its setting."""

from collections.abc import Iterator
from enum import IntEnum
from math import ceil
from typing import NamedTuple

import numpy as np

from ..recipe.settings import Recipe
from .statistics import SMALL_PX, ClassStatistics, Statistics
from .verdict import Verdict

_ENOUGH_TO_JUDGE = 10
_FEWEST_TO_TRAIN, _ENOUGH_TO_TRAIN = 50, 200
_MOST_OF_A_KIND = 8


class Weight(IntEnum):
    NEEDED = 0
    USEFUL = 1
    OPTIONAL = 2


class Advice(NamedTuple):
    weight: Weight
    text: str


class Recommendation(NamedTuple):
    """`tone` is good, open or bad. `first` is the one thing to do next."""

    tone: str
    headline: str
    first: str
    further: list[str]


def recommendation(verdict: Verdict) -> Recommendation:
    recipe, statistics, faults = verdict.dataset.recipe, verdict.statistics, verdict.faults
    if not recipe and not any(counts.instances for counts in statistics.classes.values()):
        uses = "`predict --labels` writes labels to correct. `fit` and `train --photos` learn from them as they are."
        return Recommendation("open", "These pictures have no labels to train on.", uses, [])
    advice = advice_for(recipe, statistics)
    texts = [piece.text for piece in advice]
    if faults.counts:
        mending = _mending(verdict, faults.counts.most_common(1)[0][0])
        return Recommendation("bad", "Do not train on this: it has faults.", f"Change first: {mending}", texts)
    if not advice or advice[0].weight == Weight.OPTIONAL:
        following = "Nothing needs changing first. Train, and then test on photographs of your site."
        return Recommendation("good", "Train on this.", following, texts)
    if advice[0].weight == Weight.NEEDED:
        return Recommendation("open", "Do not train on this yet.", f"Change first: {texts[0]}", texts[1:])
    return Recommendation(
        "good", "You can train on this, but it could be better.", f"Change first: {texts[0]}", texts[1:]
    )


def advice_for(recipe: Recipe | None, statistics: Statistics) -> list[Advice]:
    """The weightiest first. A dataset from elsewhere has no recipe."""
    if not recipe:
        return list(_about_count(statistics, is_generated=False))
    by_class = [one for item in statistics.classes.items() for one in _about_class(recipe, *item, statistics)]
    by_class.sort(key=lambda one: one.weight)
    if (more := len(by_class) - _MOST_OF_A_KIND) > 0:
        by_class[_MOST_OF_A_KIND:] = [Advice(by_class[-1].weight, f"There are {more} more notes on single classes.")]
    advice = [*_about_count(statistics, is_generated=True), *by_class, *_about_dataset(recipe, statistics)]
    return sorted(advice, key=lambda one: one.weight)


def _mending(verdict: Verdict, kind: str) -> str:
    where, _, detail = next(fault for fault in verdict.faults.kept if fault[1] == kind)
    if not verdict.dataset.recipe:
        remedy = "Mend or remove what the list of faults names."
    elif kind in ("missing file", "unreadable file", "unfinished"):
        remedy = "Run the same generate command again, which makes what is missing or damaged."
    elif kind in ("class missing", "class starved"):
        remedy = "Raise images, or choose procedures that show the class."
    elif kind in ("black picture", "burnt-out picture"):
        remedy = f"{'Raise' if kind == 'black picture' else 'Lower'} sensor.exposure_ev, and name a new folder."
    elif kind == "stray image":
        remedy = "Move it out of the dataset."
    else:
        remedy = "Undo any edit of the dataset's files, or generate it into a new folder."
    return f"{kind} ({where}: {detail}). {remedy}"


def _about_count(statistics: Statistics, is_generated: bool) -> Iterator[Advice]:
    """A label set from elsewhere may list classes that it is not about."""
    counts = {name: one.instances for name, one in statistics.classes.items() if one.instances or is_generated}
    if not counts or (fewest := min(counts.values())) >= _ENOUGH_TO_TRAIN:
        return
    finding = f"{min(counts, key=counts.__getitem__)} has {fewest} instances, and a detector wants {_ENOUGH_TO_TRAIN}."
    remedy = "Label more, or add renders with `mix`. As a test set, or to fine-tune, these may do."
    if is_generated:
        target = f" to about {ceil(statistics.images * _ENOUGH_TO_TRAIN / fewest / 50) * 50}" if fewest else ""
        remedy = f"Raise images{target}; the same generate command then extends this dataset."
    yield Advice(Weight.NEEDED if fewest < _FEWEST_TO_TRAIN else Weight.USEFUL, f"{finding} {remedy}")


def _about_class(recipe: Recipe, name: str, counts: ClassStatistics, statistics: Statistics) -> Iterator[Advice]:
    seen, camera = counts.instances + counts.slivers, recipe.camera
    visibility, viewpoints = counts.visibility, counts.viewpoints
    if seen >= _ENOUGH_TO_JUDGE and (fraction := counts.small / seen) > 0.25:
        change = f"Raise camera.{'subject_px' if camera.subject_px else 'subject_size'}"
        if camera.mount_m or camera.distance_m:
            change = "Move camera.mount_m nearer" if camera.mount_m else "Lower camera.distance_m"
        finding = f"{name} is under {SMALL_PX} px in {fraction:.0%} of its views."
        weight = Weight.NEEDED if fraction > 0.75 else Weight.USEFUL
        yield Advice(weight, f"{finding} {change}, or raise camera.width and camera.height.")
    if visibility.sum() >= _ENOUGH_TO_JUDGE and (fraction := visibility[:3].sum() / visibility.sum()) > 0.5:
        change = "occlusion.visible or parts.spread" if recipe.occlusion.enabled else "parts.spread"
        finding = f"{name} is less than 30% visible in {fraction:.0%} of its views."
        yield Advice(Weight.USEFUL, f"{finding} Raise {change}, or lower parts.distractors or camera.subject_size.")
    is_covered = viewpoints.sum() < 4 * viewpoints.size or (fraction := float(np.mean(viewpoints > 0))) >= 0.7
    if not (is_covered or _is_station(recipe)):
        finding = f"{name} is seen from only {fraction:.0%} of all directions."
        yield Advice(Weight.OPTIONAL, f"{finding} If it can lie any way, give hdri_float more weight in procedures.")
    for split in statistics.splits:
        if counts.instances and not counts.by_split[split]:
            yield Advice(Weight.USEFUL, f"{name} is not in {split}. Raise images, or lower views_per_scene.")


def _about_dataset(recipe: Recipe, statistics: Statistics) -> Iterator[Advice]:
    counts = {name: of_class.instances for name, of_class in statistics.classes.items()}
    rare, common = min(counts, key=counts.__getitem__), max(counts, key=counts.__getitem__)
    if counts[rare] >= _ENOUGH_TO_JUDGE and counts[common] > 3 * counts[rare] and not _is_station(recipe):
        is_assembled = "assembly" in (recipe.procedures or ())
        change = "Give assembly less weight in procedures" if is_assembled else "Raise parts.spread"
        finding = f"{common} has {counts[common] / counts[rare]:.0f} times the instances of {rare}."
        yield Advice(Weight.OPTIONAL, f"{finding} {change}.")
    bins = statistics.brightness / max(statistics.brightness.sum(), 1)
    for word, fraction, change in (("dark", bins[:3].sum(), "Raise"), ("very bright", bins[-3:].sum(), "Lower")):
        if fraction > 0.25:  # black benches and white ones are part of the usual variety
            finding = f"{fraction:.0%} of the pictures are {word}."
            weight = Weight.OPTIONAL if _is_station(recipe) else Weight.USEFUL
            yield Advice(weight, f"{finding} {change} sensor.exposure_ev, unless your camera's are so too.")
    if not recipe.assets.hdris and any(name.startswith(("hdri", "assembly")) for name in recipe.procedures or ()):
        finding = "The HDRIs are Blender's eight small ones."
        yield Advice(Weight.OPTIONAL, f"{finding} For more variety, run `partsynth assets` and set assets.hdris.")


def _is_station(recipe: Recipe) -> bool:
    """There the views, the counts and the light are meant to be narrow."""
    return "station" in (recipe.procedures or ())
