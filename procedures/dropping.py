"""Parts dropped one after another, each onto the floor and the parts already at rest, or else set down upright."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.errors import PartSynthError
from ..core.geometry import looking_along, pose, random_directions, random_heading, random_rotation
from ..core.parts import Part, Placed
from ..recipe.settings import AXES
from .clusters import Cluster, arrange_clusters
from .context import Context, Layout
from .floating import Space, on_floor

_TRIES, _TRIES_UPRIGHT = 40, 8
_GROWTH_PER_TRY = 1.1  # later tries reach the open floor, where anything comes to rest


def drop_parts(context: Context) -> Layout:
    rng, stands, settings = context.stream("dropping"), context.stream("standing"), context.recipe.parts
    up = np.vstack([np.eye(3), -np.eye(3)])[AXES.index(settings.up)]
    standing = looking_along(up).T

    def place(part: Part, cluster: Cluster, resting: Sequence[Placed]) -> Placed:
        upright = stands.random() < settings.upright
        for attempt in range(_TRIES):
            radius = cluster.radius_m * _GROWTH_PER_TRY**attempt * np.sqrt(rng.random())
            position = cluster.centre_m + radius * random_directions(rng, (0, 0), 1)[0]
            start = Placed(part, pose(random_rotation(rng), position))
            if upright and attempt < _TRIES_UPRIGHT:
                start = Placed(part, pose(random_heading(stands) @ standing, position))
                if not Space(resting).is_free(on_floor(start), above_floor=False):
                    continue  # it would topple off what lies there
            if landed := context.drop(start, resting, None):
                return landed
        raise PartSynthError(f"'{part.name}' did not come to rest in {_TRIES} drops. Use the floating procedures.")

    layout = arrange_clusters(context, lambda sizes: 0.52 * float(np.sqrt(np.sum(sizes**2))), place)
    return replace(layout, resting=True)
