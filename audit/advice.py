"""What to change for a better dataset. Each piece names its setting."""

from collections.abc import Iterator

import numpy as np

from ..recipe.settings import Recipe
from .statistics import SMALL_PX, ClassStatistics, Statistics

_ENOUGH_TO_JUDGE = 10
_ENOUGH_TO_TRAIN = 200
_MOST_OF_A_KIND = 8


def advice_for(recipe: Recipe, statistics: Statistics) -> list[str]:
    by_class = [
        text for name, counts in statistics.classes.items() for text in _about_class(recipe, name, counts, statistics)
    ]
    more = [f"There are {len(by_class) - _MOST_OF_A_KIND} more such notes."] * (len(by_class) > _MOST_OF_A_KIND)
    return [*by_class[:_MOST_OF_A_KIND], *more, *_about_dataset(recipe, statistics)]


def _about_class(recipe: Recipe, name: str, counts: ClassStatistics, statistics: Statistics) -> Iterator[str]:
    seen, camera = counts.instances + counts.slivers, recipe.camera
    visibility, viewpoints = counts.visibility, counts.viewpoints
    if seen >= _ENOUGH_TO_JUDGE and (fraction := counts.small / seen) > 0.25:
        change = f"Raise camera.{'subject_px' if camera.subject_px else 'subject_size'}"
        if camera.mount_m or camera.distance_m:
            change = "Move camera.mount_m nearer" if camera.mount_m else "Lower camera.distance_m"
        finding = f"{name} is under {SMALL_PX} px in {fraction:.0%} of its views."
        yield f"{finding} {change}, or raise camera.width and camera.height."
    if visibility.sum() >= _ENOUGH_TO_JUDGE and (fraction := visibility[:3].sum() / visibility.sum()) > 0.5:
        change = "occlusion.visible or parts.spread" if recipe.occlusion.enabled else "parts.spread"
        finding = f"{name} is less than 30% visible in {fraction:.0%} of its views."
        yield f"{finding} Raise {change}, or lower parts.distractors or camera.subject_size."
    if viewpoints.sum() >= 4 * viewpoints.size and (fraction := float(np.mean(viewpoints > 0))) < 0.7:
        yield f"{name} is seen from only {fraction:.0%} of all directions. Give hdri_float more weight in procedures."
    for split in statistics.splits:
        if counts.instances and not counts.by_split[split]:
            yield f"{name} is not in {split}. Raise images, or lower views_per_scene."


def _about_dataset(recipe: Recipe, statistics: Statistics) -> Iterator[str]:
    counts = {name: of_class.instances for name, of_class in statistics.classes.items()}
    rare, common = min(counts, key=counts.__getitem__), max(counts, key=counts.__getitem__)
    if counts[rare] < _ENOUGH_TO_TRAIN:
        yield f"{rare} has {counts[rare]} instances; a detector needs some hundreds of each class. Raise images."
    if counts[rare] >= _ENOUGH_TO_JUDGE and counts[common] > 3 * counts[rare]:
        is_assembled = "assembly" in (recipe.procedures or ())
        change = "Give assembly less weight in procedures" if is_assembled else "Raise parts.spread"
        yield f"{common} has {counts[common] / counts[rare]:.0f} times the instances of {rare}. {change}."
    bins = statistics.brightness / max(statistics.brightness.sum(), 1)
    for word, fraction, change in (("dark", bins[:3].sum(), "Raise"), ("very bright", bins[-3:].sum(), "Lower")):
        if fraction > 0.1:
            yield f"{fraction:.0%} of the pictures are {word}. {change} sensor.exposure_ev."
    if not recipe.assets.hdris and any(name.startswith(("hdri", "assembly")) for name in recipe.procedures or ()):
        yield "The HDRIs are Blender's eight small ones. Fetch more with `partsynth assets`, and set assets.hdris."
    if recipe.render.quality == "draft":
        yield "These are draft pictures, for judging a recipe. Set render.quality to standard before training."
