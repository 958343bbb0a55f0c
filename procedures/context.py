"""What a procedure is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ..core.geometry.transforms import Array
from ..core.parts import Library, Part, Placed
from ..core.plan import Assets, Environment, EnvironmentFile, Ground, Instance, Material
from ..core.seeds import Random, stream
from ..recipe.kinds import Counts, Range
from ..recipe.settings import IgnoreRegionSettings, Recipe
from ..recipe.structured import Band
from .station.setup import Station

_CLEAN_FRACTION = 0.6

# Lets a part fall from above its position onto the parts at rest, and a ground or else the floor at z = 0.
# None if it finds no rest.
Drop = Callable[[Placed, Sequence[Placed], Ground | None], Placed | None]
# Lets parts fall together onto those that lie there, the scenery, and a floor at that height.
# Gives where each ends, and whether it is still.
Settle = Callable[[Sequence[Placed], Sequence[Placed], Sequence[Placed], float], list[tuple[Placed, bool]]]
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
    station: Station | None = None


@dataclass(frozen=True)
class Context:
    inputs: Inputs
    scene: int
    procedure: "Procedure"
    drop: Drop
    load_environment: LoadEnvironment
    settle: Settle | None = None

    @property
    def environment(self) -> Environment:
        return self.load_environment(self.inputs.assets.environments[0])

    @cached_property
    def recipe(self) -> Recipe:
        return self.inputs.recipe.for_procedure(self.procedure.name)

    def from_site[Item](self, rng: Random, items: Sequence[Item]) -> Item | None:
        """One of a list of the `site` settings, or None if this one is to be random."""
        is_like_site = self.procedure.name == "site" and items and rng.random() < self.recipe.site.likeness
        return items[int(rng.integers(len(items)))] if is_like_site else None

    @property
    def slivers(self) -> IgnoreRegionSettings:
        return self.recipe.slivers_in(self.procedure.name)

    def stream(self, name: str, number: int = 0) -> Random:
        return stream(self.recipe.seed, self.scene, name, number)

    def steady_stream(self, name: str, number: int = 0) -> Random:
        """For what a station holds still: there it is the same in every scene. Elsewhere it is `stream`."""
        return stream(self.recipe.seed, 0 if self.station else self.scene, name, number)

    @property
    def station(self) -> Station | None:
        """None unless this scene is of a station."""
        return self.inputs.station if self.procedure.name == "station" else None

    @cached_property
    def _rank(self) -> float:
        """Among its procedure's scenes, from 0 for the sparsest to 1 for the most crowded."""
        return self.stream("crowding").random()

    def count(self, span: Counts, of_targets: bool = False) -> int:
        """A sparse scene takes the low end of every span, and a crowded one the high end."""
        (low, high), steps = span, self.procedure.fullness if of_targets else self.procedure.crowding
        return min(low + int((high - low + 1) * quantile(steps, self._rank)), high)

    @property
    def bands(self) -> Sequence[Band]:
        """On a bench the crowded scenes take the lowest bands, and leave the others clean. The weights hold overall."""
        bands = sorted(self.recipe.occlusion.visible, reverse=True)
        if not self.procedure.on_bench:
            return self.recipe.occlusion.visible
        edges = np.cumsum([0, *(weight for *_, weight in bands)])
        window = (0, _CLEAN_FRACTION) if self._rank < _CLEAN_FRACTION else (_CLEAN_FRACTION, 1)
        weights = np.diff(np.clip(edges / edges[-1], *window)).tolist()
        return [(low, high, weight) for (low, high, _), weight in zip(bands, weights, strict=True) if weight]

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
    """Extents run from the smallest parts outwards. Bodies neither `floating` nor `resting` are held in place.

    Those that are `laid` rest side by side, and none on another. A station says more of each body, in `instances`.
    """

    bodies: tuple[Placed, ...]
    subjects: tuple[Subject, ...]
    extents: tuple[ClusterExtent, ...]
    floating: bool = False
    resting: bool = False
    laid: bool = False
    ground: Ground | None = None
    fixed_materials: Mapping[int, Material] = field(default_factory=dict)
    instances: tuple[Instance, ...] = ()

    @classmethod
    def around(cls, bodies: Sequence[Placed]) -> "Layout":
        """One cluster, in which every target can be a subject."""
        subjects = tuple(Subject(index) for index, body in enumerate(bodies) if body.part.is_target)
        size_m = float(np.median([bodies[subject.body].part.size_m for subject in subjects]))
        return cls(tuple(bodies), subjects, (ClusterExtent(size_m, reach_of(bodies)),))

    def subjects_of(self, category_id: int) -> list[Subject]:
        return [subject for subject in self.subjects if self.bodies[subject.body].part.category_id == category_id]


def quantile(steps: Sequence[float], rank: Any) -> Any:
    """Of a distribution that is given by evenly spaced quantiles."""
    return np.interp(rank, np.linspace(0, 1, len(steps)), steps)


def reach_of(bodies: Sequence[Placed]) -> float:
    return max(float(np.linalg.norm(body.centre_m)) + body.part.size_m for body in bodies)


@dataclass(frozen=True)
class Procedure:
    """`fingerprint` tells one version of a user's procedure from another.

    The last three are quantiles of where, from 0 to 1, its scenes lie within the recipe's spans: `fullness` for the
    targets on a bench, `crowding` for distractors, and `closeness` for the subject's size, on a logarithmic scale.
    """

    name: str
    arrange: Callable[[Context], Layout]
    backdrop: Literal["textures", "hdris", "photos", "environments", "bench", "station"]
    elevation_deg: Range
    one_material_per_part: bool = False
    fingerprint: str = ""
    fullness: tuple[float, ...] = (0, 1)
    crowding: tuple[float, ...] = (0, 1)
    closeness: tuple[float, ...] = (0, 0.4, 0.5, 0.58, 0.66, 0.74, 1)

    @property
    def on_bench(self) -> bool:
        return self.backdrop == "bench"

    @property
    def has_floor(self) -> bool:
        return self.in_room or self.on_bench

    @property
    def asset_kinds(self) -> tuple[str, ...]:
        """Fields of Assets."""
        return ("textures", "hdris") if self.backdrop in ("bench", "station") else (self.backdrop,)

    @property
    def in_room(self) -> bool:
        return self.backdrop == "textures"
