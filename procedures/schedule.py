"""Assign procedures and splits to scenes by running quotas, so the first scenes never depend on the total."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from ..core.task import SceneTask
from ..recipe.settings import Recipe

_ROUNDING = 1e-9


class _Quota:
    """Tijdeman's rule: of the names that are owed enough, take the one whose turn falls due first."""

    def __init__(self, weights: Mapping[str, float]) -> None:
        self.fractions = {name: weight / sum(weights.values()) for name, weight in weights.items()}
        self.counts: Counter[str] = Counter()

    def owed(self, name: str, turns: int) -> float:
        return self.fractions[name] * turns - self.counts[name]

    def most_urgent(self, turns: int) -> str:
        margin = 1 / (2 * len(self.fractions) - 2) if len(self.fractions) > 1 else 0
        ready = [name for name in self.fractions if self.owed(name, turns) >= margin - _ROUNDING]
        return min(ready, key=lambda name: (self.counts[name] + 1 - margin) / self.fractions[name])

    def allowed(self, turns: int) -> list[str]:
        """The names that can take this turn and leave all within one of their fraction."""
        overdue = [name for name in self.fractions if self.owed(name, turns) >= 1 - _ROUNDING]
        if overdue:
            return [max(overdue, key=lambda name: self.owed(name, turns))]
        return [name for name in self.fractions if self.owed(name, turns) > _ROUNDING]


def dataset_tasks(recipe: Recipe, short_scenes: Mapping[Any, int]) -> Iterator[SceneTask]:
    """Of a resolved recipe, and dataset.json's `short_scenes`."""
    short = {int(index): images for index, images in short_scenes.items()}
    return scene_tasks(recipe.mix, recipe.split, recipe.images, recipe.views_per_scene, short)


def scene_tasks(
    procedures: Mapping[str, float],
    split: Mapping[str, float],
    images: int,
    views_per_scene: int,
    short_scenes: Mapping[int, int] | None = None,
) -> Iterator[SceneTask]:
    """`short_scenes` gives the number of images of each scene that has fewer and is not the last."""
    by_procedure, by_split = _Quota(procedures), _Quota(split)
    within = {name: _Quota(split) for name in procedures}
    index = first = 0
    while first < images:
        procedure = by_procedure.most_urgent(index + 1)
        by_procedure.counts[procedure] += 1
        quota, turns = within[procedure], by_procedure.counts[procedure]
        # An empty split comes first, so that even a trial of two scenes can be validated on.
        priority = {name: (not by_split.counts[name], quota.owed(name, turns)) for name in by_split.allowed(index + 1)}
        chosen = max(priority, key=priority.__getitem__)
        quota.counts[chosen] += 1
        by_split.counts[chosen] += 1
        stop = min(first + (short_scenes or {}).get(index, views_per_scene), images)
        yield SceneTask(index, procedure, chosen, range(first, stop))
        index, first = index + 1, stop
