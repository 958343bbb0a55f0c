"""Which parts a station's region holds, and the room that they need."""

from collections.abc import Sequence

import numpy as np

from ...core.parts import Library, Part
from ...recipe.kinds import Counts
from ...recipe.settings import PartSettings, Recipe

_LOOSENESS = 1.7  # the room that parts take in a pile, over that of their hulls' boxes


def pile_count(recipe: Recipe) -> Counts | None:
    """Of all classes together, or None where the parts are counted by class."""
    is_by_class = recipe.parts.instances_per_class != PartSettings().instances_per_class
    return recipe.parts.in_bin if recipe.station.feed == "pile" and not is_by_class else None


def typical_contents(recipe: Recipe, library: Library, end: int) -> list[tuple[Part, float]]:
    """Each class's largest shape, with its mean number in the emptiest (`end` 0) or the fullest (1) scenes."""
    classes = len(library.class_names)
    total = pile_count(recipe)
    each = total[end] if total else recipe.parts.instances_per_class[end] * min(recipe.parts.classes_per_scene, classes)
    largest = (max(library.shapes_of(number), key=lambda part: part.size_m) for number in library.class_names)
    return [(part, each / classes) for part in largest]


def footprint_m2(contents: Sequence[tuple[Part, float]]) -> float:
    """Of their boxes, lying flat."""
    return float(sum(count * 4 * np.prod(np.sort(part.tight_box[1])[1:]) for part, count in contents))


def piled_m3(contents: Sequence[tuple[Part, float]]) -> float:
    return _LOOSENESS * float(sum(count * np.prod(2 * p.tight_box[1] + 0.05 * p.size_m) for p, count in contents))
