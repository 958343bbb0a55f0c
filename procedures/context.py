"""What a procedure is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..core.geometry.transforms import Array
from ..core.parts import Library, Part, Placed
from ..core.plan import Assets, Environment, EnvironmentFile, Ground, Material
from ..core.seeds import Random, stream
from ..recipe.kinds import Range
from ..recipe.settings import IgnoreRegionSettings, Recipe

# Lets a part fall from above its position onto the parts at rest, and a ground or else the floor at z = 0.
# None if it finds no rest.
Drop = Callable[[Placed, Sequence[Placed], Ground | None], Placed | None]
LoadEnvironment = Callable[[EnvironmentFile], Environment]


@dataclass(frozen=True, eq=False)
class Subject:
    """A target that a view may be framed on. If only some directions show it, `directions` lists them."""

    body: int
    directions: Array | None = None
    best_fraction: float = 1.0


@dataclass(frozen=True)
class Inputs:
    """All that the scenes of a dataset are made from. `exposed` are the assembly's targets that can be seen."""

    recipe: Recipe
    library: Library
    assets: Assets
    exposed: tuple[Subject, ...]
    custom_procedures: tuple["Procedure", ...] = ()
    clutter_parts: tuple[Part, ...] = ()


@dataclass(frozen=True)
class Context:
    inputs: Inputs
    scene: int
    procedure: "Procedure"
    drop: Drop
    load_environment: LoadEnvironment

    @property
    def environment(self) -> Environment:
        return self.load_environment(self.inputs.assets.environments[0])

    @property
    def recipe(self) -> Recipe:
        return self.inputs.recipe

    @property
    def slivers(self) -> IgnoreRegionSettings:
        return self.recipe.slivers.for_procedure(self.procedure.name)

    def stream(self, name: str, number: int = 0) -> Random:
        return stream(self.recipe.seed, self.scene, name, number)

    def catches_shadows(self, layout: "Layout") -> bool:
        return self.recipe.light.catch_shadows and layout.resting and self.procedure.backdrop in ("hdris", "photos")

    def class_order(self) -> list[int]:
        """The classes, turned from scene to scene so that each is as often at the front."""
        ids = list(self.inputs.library.class_names)
        epoch, turn = divmod(self.scene, len(ids))
        per_scene = self.recipe.parts.classes_per_scene
        shuffled = stream(self.recipe.seed, epoch, "class order").permutation(ids)
        return np.roll(shuffled, -turn * (per_scene if per_scene < len(ids) else 1)).tolist()


@dataclass(frozen=True)
class ClusterExtent:
    """Parts of about `part_size_m` lie within `reach_m` of the origin."""

    part_size_m: float
    reach_m: float


@dataclass(frozen=True)
class Layout:
    """Extents run from the smallest parts outwards. Bodies neither `floating` nor `resting` are held in place."""

    bodies: tuple[Placed, ...]
    subjects: tuple[Subject, ...]
    extents: tuple[ClusterExtent, ...]
    floating: bool = False
    resting: bool = False
    ground: Ground | None = None
    fixed_materials: Mapping[int, Material] = field(default_factory=dict)

    @classmethod
    def around(cls, bodies: Sequence[Placed]) -> "Layout":
        """One cluster, in which every target can be a subject."""
        subjects = tuple(Subject(index) for index, body in enumerate(bodies) if body.part.is_target)
        size_m = float(np.median([bodies[subject.body].part.size_m for subject in subjects]))
        return cls(tuple(bodies), subjects, (ClusterExtent(size_m, reach_of(bodies)),))

    def subjects_of(self, category_id: int) -> list[Subject]:
        return [subject for subject in self.subjects if self.bodies[subject.body].part.category_id == category_id]


def reach_of(bodies: Sequence[Placed]) -> float:
    return max(float(np.linalg.norm(body.centre_m)) + body.part.size_m for body in bodies)


@dataclass(frozen=True)
class Procedure:
    """`backdrop` names a field of Assets. `fingerprint` tells one version of a user's procedure from another."""

    name: str
    arrange: Callable[[Context], Layout]
    backdrop: Literal["textures", "hdris", "photos", "environments"]
    elevation_deg: Range
    one_material_per_part: bool = False
    fingerprint: str = ""

    @property
    def in_room(self) -> bool:
        return self.backdrop == "textures"
