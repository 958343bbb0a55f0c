"""Unlabelled things among the parts: hard negatives, look-alikes, the user's own meshes and flying shapes."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...core.geometry.transforms import pose, random_directions, random_heading, random_rotation
from ...core.parts import Part, Placed
from ...core.plan import Material
from ...core.seeds import Random, count_between, log_uniform
from ...shapes.similarity import is_shaped_like_a_target, shape_likeness, size_likeness, sorted_extents_m
from ..appearance.materials import material_for
from ..context import Context, Layout
from ..placement.floating import Space, on_floor
from .materials import dressed, material_like, target_looks, trimmed
from .shapes import random_shape

CLEARLY_ANOTHER_SHAPE = 0.6
_LEAST_SIZE_LIKENESS = 0.05
_CANDIDATE_NEGATIVES = 12
_TRIES = 6


def add_clutter(
    context: Context, layout: Layout, materials: Sequence[Material], has_floor: bool
) -> list[tuple[Placed, Material]]:
    """Each thing lies or floats near a target. One that finds no room is left out."""
    if not context.recipe.clutter.enabled:
        return []
    rng, space = context.stream("clutter"), Space(layout.bodies)
    resting = list(layout.bodies)
    added = []

    def keep(body: Placed, material: Material) -> None:
        space.add(body)
        added.append((body, material))

    for anchor, part, material in _things(context, rng, layout, materials):
        for _ in range(_TRIES):
            body: Placed | None
            if layout.resting:
                body = context.drop(_near(rng, anchor, part, level=True), resting, layout.ground)
                resting += [body] if body else []
            elif not space.is_free(body := _near(rng, anchor, part, level=False), has_floor):
                continue
            if body:
                keep(body, material)
                break
    looks = target_looks(layout.bodies, materials)
    for _ in range(count_between(rng, context.recipe.clutter.shapes)):
        anchor = layout.bodies[_any_target(rng, layout)]
        half_m = anchor.part.size_m * log_uniform(rng, 0.25, 0.8)
        distractor = random_shape(rng).scaled(half_m * np.array([1, *rng.uniform(0.45, 1, 2)]))
        part, material = dressed(rng, distractor, looks)
        if is_shaped_like_a_target(part, context.inputs.library.targets):
            continue
        lies = layout.resting and not layout.ground and rng.random() < 0.7
        for _ in range(_TRIES):
            body = _near(rng, anchor, part, level=lies, reach=3.5)
            if space.is_free(body := _laid_down(rng, body) if lies else body, has_floor and not lies):
                keep(body, material)
                break
    return added


def _any_target(rng: Random, layout: Layout) -> int:
    return layout.subjects[rng.integers(len(layout.subjects))].body


def _things(
    context: Context, rng: Random, layout: Layout, materials: Sequence[Material]
) -> Iterator[tuple[Placed, Part, Material]]:
    """Each with the target that it is to be near."""
    settings, material_settings = context.recipe.clutter, context.recipe.materials
    looks = context.stream("clutter finishes")  # apart, so that the materials' settings move nothing
    trims = context.stream("clutter trims")
    for _ in range(count_between(rng, settings.hard_negatives)):
        anchor = layout.bodies[_any_target(rng, layout)]
        if part := _hard_negative(rng, anchor.part, context.inputs.library.passive):
            yield anchor, part, material_for(looks, material_settings, part)
    for _ in range(count_between(rng, settings.look_alikes)):
        anchor = layout.bodies[index := _any_target(rng, layout)]
        if part := _look_alike(rng, anchor.part, context.inputs.library.targets):
            yield anchor, *trimmed(trims, part, material_like(materials[index], anchor.part))
    for _ in range(count_between(rng, settings.from_folder) if (own := context.inputs.clutter_parts) else 0):
        anchor, part = layout.bodies[_any_target(rng, layout)], own[rng.integers(len(own))]
        ratio = part.size_m / anchor.part.size_m
        if not 0.2 < ratio < 3 and not is_shaped_like_a_target(part, context.inputs.library.targets):
            part = part.scaled(log_uniform(rng, 0.5, 2) / ratio)
        yield anchor, part, material_for(looks, material_settings, part)


def _hard_negative(rng: Random, target: Part, passive: Sequence[Part]) -> Part | None:
    by_size = sorted(passive, key=lambda part: abs(np.log(part.size_m / target.size_m)))[:_CANDIDATE_NEGATIVES]
    near = [part for part in by_size if size_likeness(part, target) > _LEAST_SIZE_LIKENESS]
    weights = np.array([size_likeness(part, target) * shape_likeness(part, target) ** 4 + 1e-9 for part in near])
    return near[rng.choice(len(near), p=weights / weights.sum())] if near else None


def _look_alike(rng: Random, target: Part, targets: Sequence[Part]) -> Part | None:
    extents = np.maximum(sorted_extents_m(target), 0.12 * target.size_m)  # a flat one would be a plate like any other
    for _ in range(_TRIES):
        part = random_shape(rng).scaled(extents / 2 * rng.uniform(0.85, 1.15, 3))
        alike = (other for other in targets if size_likeness(part, other) > _LEAST_SIZE_LIKENESS)
        if all(shape_likeness(part, other) < CLEARLY_ANOTHER_SHAPE for other in (target, *alike)):
            return part
    return None


def _near(rng: Random, anchor: Placed, part: Part, level: bool, reach: float = 1.8) -> Placed:
    distance = (anchor.part.size_m + part.size_m) / 2 * rng.uniform(0.7, reach)
    offset = distance * random_directions(rng, (0, 0) if level else (-90, 90), 1)[0]
    return Placed(part, pose(random_rotation(rng), anchor.centre_m + offset))


def _laid_down(rng: Random, body: Placed) -> Placed:
    return on_floor(Placed(body.part, pose(random_heading(rng), body.centre_m)))
