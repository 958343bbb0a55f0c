"""The CAD assembly as it was designed, turned at random, and the directions from which its targets show."""

from collections import Counter

import numpy as np

from ...core.geometry.transforms import even_directions, pose, random_rotation
from ...core.parts import Library
from ...labels.bodies import Bodies
from ...labels.sight import visible_fractions
from ..context import ClusterExtent, Context, Layout, Subject

SUBJECTS_PER_CLASS = 24
LEAST_FRACTION = 0.12
_TRIES_PER_CLASS = 200
_DIRECTIONS = even_directions(96)


def exposed_targets(library: Library) -> tuple[Subject, ...]:
    """Targets that show from outside the assembly. A cavity that no real camera could enter does not count."""
    if not library.assembly:
        return ()
    bodies = Bodies(library.assembly)
    far_m = 2 * np.linalg.norm(np.ptp(bodies.corners_m.reshape(-1, 3), axis=0))
    found: dict[int, list[Subject]] = {category_id: [] for category_id in library.class_names}
    tries: Counter[int] = Counter()
    # In turn one at random and the outermost, so that a few that show are found among thousands that do not.
    outermost = np.argsort(-np.linalg.norm(bodies.centres_m - bodies.centres_m.mean(axis=0), axis=1), kind="stable")
    order = np.column_stack([np.random.default_rng(0).permutation(len(outermost)), outermost]).ravel()
    for index in dict.fromkeys(order.tolist()):
        body = library.assembly[index]
        category_id = body.part.category_id
        tries[category_id] += 1
        if category_id and len(found[category_id]) < SUBJECTS_PER_CLASS and tries[category_id] <= _TRIES_PER_CLASS:
            fractions = visible_fractions(bodies, index, body.centre_m + far_m * _DIRECTIONS)
            if (best := float(fractions.max())) >= LEAST_FRACTION:
                directions = _DIRECTIONS[fractions >= max(LEAST_FRACTION, 0.3 * best)]
                found[category_id].append(Subject(index, directions, best))
    return tuple(subject for subjects in found.values() for subject in subjects)


def rebuild_assembly(context: Context) -> Layout:
    assembly = context.inputs.library.assembly
    corners = Bodies(assembly).corners_m.reshape(-1, 3)
    low, high = corners.min(axis=0), corners.max(axis=0)
    rotation = random_rotation(context.stream("assembly"))
    # Centred, because Cycles' 32-bit positions are coarse far from the origin.
    world_from_assembly = pose(rotation) @ pose(translation=-(low + high) / 2)
    kept = _kept(context)
    numbers = {index: number for number, index in enumerate(kept)}
    subjects = tuple(
        Subject(numbers[subject.body], np.asarray(subject.directions) @ rotation.T, subject.best_fraction)
        for subject in context.inputs.exposed
        if subject.body in numbers
    )
    size_m = float(np.linalg.norm(high - low))
    bodies = tuple(assembly[index].moved(world_from_assembly) for index in kept)
    return Layout(bodies, subjects, (ClusterExtent(size_m, size_m / 2),))


def _kept(context: Context) -> list[int]:
    """As in a half-built product. One target that shows always stays."""
    rng, settings, inputs = context.stream("left out"), context.recipe.parts, context.inputs
    passive_fraction, target_fraction = rng.uniform(*settings.passive_left_out), rng.uniform(*settings.targets_left_out)
    fractions = [target_fraction if body.part.is_target else passive_fraction for body in inputs.library.assembly]
    stays = rng.random(len(fractions)) >= fractions
    stays[inputs.exposed[rng.integers(len(inputs.exposed))].body] = True
    return np.flatnonzero(stays).tolist()
