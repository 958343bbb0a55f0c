"""A rendered frame's labels, in the record that the formats write."""

import numpy as np

from ...core.frame import Frame, Target
from ...core.geometry.transforms import UNIT_BOX_CORNERS, UNIT_BOX_EDGES
from ...recipe.settings import Recipe
from ..encoding import encode_rle
from .sets import ABSENT, Keypoint, Label, Skeleton

PIXEL_CENTRE = 0.5  # a render's keypoints have pixel centres at integers, as its camera does


def labels_of(frame: Frame) -> list[Label]:
    return [
        Label(
            target.part.category_id,
            tuple(target.visible_box.xywh),
            target.visible_px,
            target.ignored,
            target.visible_fraction,
            encode_rle(frame.labels.whole_picture(target, target.visible, order="F")),
            keypoints=_keypoints(frame, target),
        )
        for target in frame.labels.visible_targets
    ]


def _keypoints(frame: Frame, target: Target) -> tuple[Keypoint, ...]:
    rows = frame.keypoints[target.instance_id].tolist() if frame.keypoints else ()
    return tuple((x + PIXEL_CENTRE, y + PIXEL_CENTRE, int(state)) if state else ABSENT for x, y, state in rows)


def recipe_skeletons(recipe: Recipe) -> dict[int, Skeleton]:
    """By class id: the points that the recipe gives, or else the corners of the part's box."""
    if not recipe.keypoints.enabled:
        return {}
    corners = tuple(f"{x}x{y}y{z}z" for x, y, z in np.where(UNIT_BOX_CORNERS > 0, "+", "-"))
    box, given = Skeleton(corners, tuple(map(tuple, (UNIT_BOX_EDGES + 1).tolist()))), recipe.keypoints.points
    return {
        number: Skeleton.numbered(len(given[name])) if name in given else box
        for name, number in recipe.class_ids.items()
    }
