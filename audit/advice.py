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
        text for name, own in statistics.classes.items() for text in _about_class(recipe, name, own, statistics)
    ]
    more = [f"There are {len(by_class) - _MOST_OF_A_KIND} more such notes."] * (len(by_class) > _MOST_OF_A_KIND)
    return [*by_class[:_MOST_OF_A_KIND], *more, *_about_dataset(recipe, statistics)]


def _about_class(recipe: Recipe, name: str, own: ClassStatistics, statistics: Statistics) -> Iterator[str]:
    seen = own.instances + own.slivers
    if seen >= _ENOUGH_TO_JUDGE and (share := own.small / seen) > 0.25:
        camera = recipe.camera
        change = f"Raise camera.{'subject_px' if camera.subject_px else 'subject_size'}"
        change = (
            "Move camera.mount_m nearer"
            if camera.mount_m
            else "Lower camera.distance_m"
            if camera.distance_m
            else change
        )
        finding = f"{name} is under {SMALL_PX} px in {share:.0%} of its views."
        yield f"{finding} {change}, or raise camera.width and camera.height."
    if own.visibility.sum() >= _ENOUGH_TO_JUDGE and (share := own.visibility[:3].sum() / own.visibility.sum()) > 0.5:
        change = "occlusion.visible or parts.spread" if recipe.occlusion.enabled else "parts.spread"
        yield (
            f"{name} is less than 30% visible in {share:.0%} of its views. "
            f"Raise {change}, or lower parts.distractors or camera.subject_size."
        )
    if own.viewpoints.sum() >= 4 * own.viewpoints.size and (share := float(np.mean(own.viewpoints > 0))) < 0.7:
        yield f"{name} is seen from only {share:.0%} of all directions. Give hdri_float more weight in procedures."
    for split in statistics.splits:
        if own.instances and not own.by_split[split]:
            yield f"{name} is not in {split}. Raise images, or lower views_per_scene."


def _about_dataset(recipe: Recipe, statistics: Statistics) -> Iterator[str]:
    counts = {name: own.instances for name, own in statistics.classes.items()}
    rare, common = min(counts, key=counts.__getitem__), max(counts, key=counts.__getitem__)
    if counts[rare] < _ENOUGH_TO_TRAIN:
        yield f"{rare} has {counts[rare]} instances; a detector needs some hundreds of each class. Raise images."
    if counts[rare] >= _ENOUGH_TO_JUDGE and counts[common] > 3 * counts[rare]:
        change = (
            "Give assembly less weight in procedures"
            if "assembly" in (recipe.procedures or ())
            else "Raise parts.spread"
        )
        yield f"{common} has {counts[common] / counts[rare]:.0f} times the instances of {rare}. {change}."
    shares = statistics.brightness / max(statistics.brightness.sum(), 1)
    for word, share, change in (("dark", shares[:3].sum(), "Raise"), ("very bright", shares[-3:].sum(), "Lower")):
        if share > 0.1:
            yield f"{share:.0%} of the pictures are {word}. {change} sensor.exposure_ev."
    if not recipe.assets.hdris and any(name.startswith(("hdri", "assembly")) for name in recipe.procedures or ()):
        yield "The HDRIs are Blender's eight small ones. Fetch more with `partsynth assets`, and set assets.hdris."
    if recipe.render.quality == "draft":
        yield "These are draft pictures, for judging a recipe. Set render.quality to standard before training."
