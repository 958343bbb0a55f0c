"""Labels through glass, in scenes of boxes that lie one behind the other."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from support import box_at

from partsynth.core.geometry.camera import Camera
from partsynth.core.parts import Stated
from partsynth.labels.bodies import Bodies
from partsynth.labels.probes import Probes
from partsynth.labels.sight import visible_fractions
from partsynth.labels.trace import trace
from partsynth.recipe.settings import IgnoreRegionSettings

CAMERA, GLASS = Camera(41, 41, 40, 40, 20, 20), Stated({"family": "glass"}, clear=True)


def plate(kind, depth, side=None):
    body = box_at((side or depth / 2, side or depth / 2, 0.1), (0, 0, depth + 0.05), int("target" in kind))
    return replace(body, part=replace(body.part, materials=(GLASS,))) if "clear" in kind else body


def labels_of(bodies):
    return trace(Bodies(bodies), CAMERA, np.eye(4), IgnoreRegionSettings())


@pytest.mark.parametrize(
    ("kinds", "owner", "seen"),
    [
        (["clear", "target"], 1, {1}),
        (["clear target", "clear", "target"], 2, {0, 2}),
        (["clear", "clear target", "clear target", "passive"], 1, {1, 2}),
        (["clear", "clear", "passive", "target"], 0, set()),
        (["target", "clear target"], 0, {0}),
        (["passive", "clear target"], 0, set()),
    ],
)
def test_what_is_clear_hides_nothing_and_a_pixel_has_its_owners_depth(kinds, owner, seen):
    for order in permutations(range(len(kinds))):
        labels = labels_of([plate(kinds[layer], 2 + layer) for layer in order])
        assert order[labels.instance_map[20, 20] - 1] == owner and labels.depth_m[20, 20] == pytest.approx(2 + owner)
        shown = {order[t.instance_id - 1] for t in labels.targets if labels.whole_picture(t, t.visible)[20, 20]}
        assert shown == seen


def test_a_part_behind_a_window_is_labelled_only_there():
    pane, frame = plate("passive", 2).part, Stated({})
    is_frame = np.ptp(pane.mesh.triangles_m[..., 2], axis=1) == 0
    is_frame &= pane.mesh.triangles_m[..., 0].sum(axis=1) > 0
    half = replace(pane, materials=(GLASS, frame), face_materials=is_frame.astype(int))
    bodies = [replace(plate("passive", 2), part=half), plate("target", 3, 1)]
    (target,) = labels_of(bodies).targets
    assert 0.1 < target.visible_fraction < 0.6
    assert Probes(Bodies(bodies), CAMERA, np.eye(4), 1, 9).fractions[0] == pytest.approx(target.visible_fraction)


def test_views_are_not_refused_for_glass_in_the_way():
    for kind, fraction in (("clear", 1), ("passive", 0)):
        bodies = Bodies([plate(kind, 2), plate("target", 3, 1)])
        assert visible_fractions(bodies, 1, np.zeros((1, 3)))[0] == fraction
