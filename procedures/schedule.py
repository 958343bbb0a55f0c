"""Deal procedures and splits to scenes by running quotas, so the first scenes never depend on the total."""

from collections import Counter
from collections.abc import Iterator, Mapping

from ..core.task import SceneTask

_ROUNDING = 1e-9


class _Quota:
    """Tijdeman's rule: of the names that are owed enough, take the one whose turn falls due first."""

    def __init__(self, weights: Mapping[str, float]) -> None:
        self.shares = {name: weight / sum(weights.values()) for name, weight in weights.items()}
        self.dealt: Counter[str] = Counter()

    def owed(self, name: str, turns: int) -> float:
        return self.shares[name] * turns - self.dealt[name]

    def most_urgent(self, turns: int) -> str:
        margin = 1 / (2 * len(self.shares) - 2) if len(self.shares) > 1 else 0
        ready = [name for name in self.shares if self.owed(name, turns) >= margin - _ROUNDING]
        return min(ready, key=lambda name: (self.dealt[name] + 1 - margin) / self.shares[name])

    def allowed(self, turns: int) -> list[str]:
        """The names that can take this turn and leave all within one of their share."""
        overdue = [name for name in self.shares if self.owed(name, turns) >= 1 - _ROUNDING]
        if overdue:
            return [max(overdue, key=lambda name: self.owed(name, turns))]
        return [name for name in self.shares if self.owed(name, turns) > _ROUNDING]


def scene_tasks(
    procedures: Mapping[str, float], split: Mapping[str, float], images: int, views_per_scene: int
) -> Iterator[SceneTask]:
    by_procedure, by_split = _Quota(procedures), _Quota(split)
    within = {name: _Quota(split) for name in procedures}
    for index, first in enumerate(range(0, images, views_per_scene)):
        procedure = by_procedure.most_urgent(index + 1)
        by_procedure.dealt[procedure] += 1
        own, turns = within[procedure], by_procedure.dealt[procedure]
        # An empty split comes first, so that even a trial of two scenes can be validated on.
        priority = {name: (not by_split.dealt[name], own.owed(name, turns)) for name in by_split.allowed(index + 1)}
        chosen = max(priority, key=priority.__getitem__)
        own.dealt[chosen] += 1
        by_split.dealt[chosen] += 1
        yield SceneTask(index, procedure, chosen, range(first, min(first + views_per_scene, images)))
