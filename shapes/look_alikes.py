"""Parts that are no copies of a target, but that no picture can tell from one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import PurePosixPath

import numpy as np

from ..core.classes import first_few
from ..core.errors import InputError
from ..core.geometry.mesh import area_vectors, join
from ..core.geometry.transforms import Array, inverse
from ..core.parts import Library, Part, Placed
from .alignment import alignments
from .surface import Surface

# Tolerances are fractions of the part's size. Leaving a passive part out costs little, so that one is wide.
_PASSIVE_TOLERANCE, _CLASS_TOLERANCE = (0.008, 0.02), (0.0003, 0.002)
_PROPORTIONS_AGREE = 0.03
_MOST_COMPARISONS = 3


@dataclass(frozen=True, eq=False)
class _Unit:
    """A part, or a passive sub-assembly as one, with the instances in the assembly that it stands for."""

    part: Part
    members: tuple[Placed, ...] = ()


def without_look_alikes(library: Library, largest_px: float, by_look: bool, known_distance: bool) -> Library:
    """Leaves out the passive ones, refuses two such classes, and notes what differs in scale alone.

    `largest_px` is the most that a part spans in a picture. With `by_look`, textures and materials tell parts apart.
    """
    wide, narrow = (float(np.clip(1 / largest_px, *limits)) for limits in (_PASSIVE_TOLERANCE, _CLASS_TOLERANCE))
    comparison, names = _Comparison(library.targets, wide, by_look), library.class_names
    scaled: dict[str, dict[str, None]] = defaultdict(dict)
    for position, part in enumerate(library.targets):
        name = names[part.category_id]
        if target := comparison.target_like(part, before=position):
            if comparison.same_size(part, target) and comparison.same_outside(part, target, narrow, scaled=False):
                raise InputError(
                    f"classes: '{names[target.category_id]}' and '{name}' look the same from outside ('{target.name}' "
                    f"and '{part.name}'), so no picture can tell them apart. Make them one class, or leave one out."
                )
            scaled[names[target.category_id]][f"'{name}'"] = None
    left_out: dict[Part, list[_Unit]] = defaultdict(list)
    for unit in (*map(_Unit, library.passive), *_sub_assemblies(library)):
        if target := comparison.target_like(unit.part):
            if comparison.same_size(unit.part, target):
                left_out[target].append(unit)
            else:
                scaled[names[target.category_id]][f"the passive part '{unit.part.name}'"] = None

    notes = [_left_out_note(names[target.category_id], target, units) for target, units in left_out.items()]
    notes += [
        f"'{name}' and {first_few(list(others))} differ only in scale, so only a known distance tells them apart."
        + ("" if known_distance else " Set camera.distance_m or camera.mount_m to your station's.")
        for name, others in scaled.items()
    ]
    gone = {item for units in left_out.values() for unit in units for item in (unit.part, *unit.members)}
    return replace(
        library,
        parts=tuple(part for part in library.parts if part not in gone),
        assembly=tuple(body for body in library.assembly if body not in gone and body.part not in gone),
        notes=(*library.notes, *notes),
    )


def _left_out_note(class_name: str, target: Part, units: Sequence[_Unit]) -> str:
    names = list(dict.fromkeys(unit.part.name for unit in units))
    return (
        f"No picture can tell {first_few([f"'{name}'" for name in names])} from '{class_name}', so it is left out "
        "of all scenes. To show and label it, add it to that class, as in "
        f"classes: {{{class_name}: {[target.name, *names[:3]]}}}"
    )


class _Comparison:
    """Convex hulls pick the few targets with which a part's outer surface is compared."""

    def __init__(self, targets: Sequence[Part], tolerance: float, by_look: bool) -> None:
        self._targets, self._tolerance, self._by_look = targets, tolerance, by_look
        self._proportions = np.array([_proportions(target) for target in targets])
        self._classes = np.array([target.category_id for target in targets])
        self._outside = cache(lambda part, scale_m: Surface(part.mesh, scale_m, part.hull[0][part.hull[1]]))

    def target_like(self, part: Part, before: int | None = None) -> Part | None:
        """One of another class that has this part's outside at any scale; one of the same size comes first."""
        gaps = np.abs(self._proportions - _proportions(part)).max(axis=1)[:before]
        near = np.flatnonzero((gaps < _PROPORTIONS_AGREE) & (self._classes[:before] != part.category_id))
        other_size = [abs(part.size_m / self._targets[at].size_m - 1) > 0.06 for at in near.tolist()]
        ranked = near[np.lexsort((gaps[near], other_size))].tolist()
        for target in (self._targets[at] for at in ranked[:_MOST_COMPARISONS]):
            if self._by_look and part.mesh.look != target.mesh.look:
                continue
            if self.same_outside(part, target, self._tolerance, scaled=True):
                return target
        return None

    def same_size(self, part: Part, target: Part) -> bool:
        return abs(part.diameter_m / target.diameter_m - 1) <= 2 * self._tolerance

    def same_outside(self, part: Part, target: Part, tolerance: float, scaled: bool) -> bool:
        original = self._outside(target, target.diameter_m)
        other = self._outside(part, (part if scaled else target).diameter_m)
        return next(alignments(original, other, tolerance, shift=True), None) is not None


def _proportions(part: Part) -> Array:
    """Measures of the hull that neither the part's frame nor its scale changes."""
    points, faces = part.hull
    corners = (points[faces] - points.mean(axis=0)) / part.size_m
    areas = area_vectors(corners)
    area, volume = np.linalg.norm(areas, axis=1).sum(), np.abs(np.sum(areas * corners[:, 0], axis=1)).sum() / 3
    return np.array([np.sqrt(area) / 2, 6 * volume / area])


def _sub_assemblies(library: Library) -> Iterator[_Unit]:
    """The passive ones that may be of a target's size. Their insides can differ from a target's without showing."""
    groups: dict[PurePosixPath, list[Placed]] = defaultdict(list)
    for body in library.assembly:
        for parent in PurePosixPath(body.path).parents[:-1]:
            groups[parent].append(body)
    sizes_m, alike = np.array([target.size_m for target in library.targets]), defaultdict(list)
    for path, members in groups.items():
        if len(members) < 2 or any(body.part.is_target for body in members):
            continue
        offsets_m = np.linalg.norm([body.centre_m - members[0].centre_m for body in members], axis=1)
        largest_m = max(body.part.size_m for body in members)
        if ((sizes_m > 0.9 * largest_m) & (sizes_m < 2.2 * (offsets_m.max() + largest_m))).any():
            alike[*(body.part for body in members), offsets_m.round(6).tobytes()].append((path, members))
    for (path, members), *others in alike.values():
        first_from_world = inverse(members[0].world_from_model)
        mesh = join([body.part.mesh.transformed(first_from_world @ body.world_from_model) for body in members])
        yield _Unit(Part.centred(path.name, mesh), (*members, *(body for _, more in others for body in more)))
