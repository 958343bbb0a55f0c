"""Parts dropped one after another, each onto the floor and the parts already at rest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.errors import PartSynthError
from ..core.geometry import pose, random_directions, random_rotation
from ..core.parts import Part, Placed
from .clusters import Cluster, arrange_clusters
from .context import Context, Layout

_TRIES = 40
_GROWTH_PER_TRY = 1.1  # later tries reach the open floor, where anything comes to rest


def drop_parts(context: Context) -> Layout:
    rng = context.stream("dropping")

    def place(part: Part, cluster: Cluster, resting: Sequence[Placed]) -> Placed:
        for attempt in range(_TRIES):
            radius = cluster.radius_m * _GROWTH_PER_TRY**attempt * np.sqrt(rng.random())
            position = cluster.centre_m + radius * random_directions(rng, (0, 0), 1)[0]
            if landed := context.drop(Placed(part, pose(random_rotation(rng), position)), resting, None):
                return landed
        raise PartSynthError(f"'{part.name}' did not come to rest in {_TRIES} drops. Use the floating procedures.")

    layout = arrange_clusters(context, lambda sizes: 0.52 * float(np.sqrt(np.sum(sizes**2))), place)
    return replace(layout, resting=True)
