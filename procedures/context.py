"""What a procedure is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.geometry import Array
from ..core.parts import Library, Placed
from ..core.plan import Assets
from ..core.seeds import Random, stream
from ..recipe.settings import Range, Recipe

# Lets a part fall from above its position onto the floor at z = 0 and the parts at rest; None if it finds no rest.
Drop = Callable[[Placed, Sequence[Placed]], Placed | None]


@dataclass(frozen=True, eq=False)
class Subject:
    """A target that a view may be framed on. If only some directions show it, `outlooks` lists them."""

    body: int
    outlooks: Array | None = None
    best_share: float = 1.0


@dataclass(frozen=True)
class Inputs:
    """All that the scenes of a dataset are made from. `exposed` are the assembly's targets that can be seen."""

    recipe: Recipe
    library: Library
    assets: Assets
    exposed: tuple[Subject, ...]
    own_procedures: tuple["Procedure", ...] = ()


@dataclass(frozen=True)
class Context:
    inputs: Inputs
    scene: int
    drop: Drop

    @property
    def recipe(self) -> Recipe:
        return self.inputs.recipe

    def stream(self, name: str, view: int = 0) -> Random:
        return stream(self.recipe.seed, self.scene, name, view)

    def class_order(self) -> list[int]:
        """The classes, turned from scene to scene so that each is as often at the front."""
        ids = list(self.inputs.library.class_names)
        epoch, turn = divmod(self.scene, len(ids))
        per_scene = self.recipe.parts.classes_per_scene
        shuffled = stream(self.recipe.seed, epoch, "class order").permutation(ids)
        return np.roll(shuffled, -turn * (per_scene if per_scene < len(ids) else 1)).tolist()


@dataclass(frozen=True)
class Zone:
    """Parts of about `part_size_m` lie within `reach_m` of the origin."""

    part_size_m: float
    reach_m: float


@dataclass(frozen=True)
class Layout:
    """Zones run from the smallest parts outwards."""

    bodies: tuple[Placed, ...]
    subjects: tuple[Subject, ...]
    zones: tuple[Zone, ...]

    @property
    def subjects_by_class(self) -> Mapping[int, list[Subject]]:
        by_class: dict[int, list[Subject]] = {}
        for subject in self.subjects:
            by_class.setdefault(self.bodies[subject.body].part.category_id, []).append(subject)
        return by_class


@dataclass(frozen=True)
class Procedure:
    """`fingerprint` tells one version of a user's procedure from another."""

    name: str
    arrange: Callable[[Context], Layout]
    in_room: bool
    elevation_deg: Range
    one_finish_per_part: bool = False
    fingerprint: str = ""
