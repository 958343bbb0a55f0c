"""Threads cut into plain cylinders, measured with rays."""

import numpy as np
import pytest
import trimesh
from support import job_for, part_from, world_points

from partsynth.core.errors import InputError
from partsynth.core.geometry.rays import distances
from partsynth.core.geometry.transforms import apply, inverse, pose, random_rotation
from partsynth.core.parts import Library
from partsynth.shapes.threads import with_threads

SCREW = [(0, -20), (2.4, -20), (3, -19.4), (3, 0), (5, 0), (5, 6), (0, 6)]
NUT = [(2.5, 0), (6, 0), (6, 6), (2.5, 6), (2.5, 0)]
HEIGHTS = np.arange(0, 400) / 100


def threaded(outline, sections, turn=None, **stated):
    shape = trimesh.creation.revolve(np.divide(outline, 1000), sections=sections)
    part = part_from(shape.apply_transform(pose(turn)))
    made = with_threads(Library({1: "part"}, (part,), ()), {"part": stated}).parts[0]
    return made.mesh.transformed(inverse(pose(turn)) @ made.as_drawn.world_from_model)


def radii_mm(mesh, heights_mm, angle=0.0, inside=False):
    outwards, start = np.array([np.cos(angle), np.sin(angle), 0]), 0 if inside else 0.02
    origins = np.outer(heights_mm / 1000, [0, 0, 1]) + start * outwards
    return 1000 * np.abs(start - distances(mesh, origins, np.tile(outwards * (1 if inside else -1), (len(origins), 1))))


def assert_closed(mesh):
    solid = trimesh.Trimesh(mesh.vertices_m * 1000, mesh.faces)
    assert solid.is_watertight and solid.is_winding_consistent and solid.volume > 0


@pytest.mark.parametrize("seed", range(4))
def test_a_screw_gets_the_standard_thread_whichever_way_it_was_drawn(seed):
    rng, left_hand = np.random.default_rng(seed), bool(seed % 2)
    mesh = threaded(SCREW, int(rng.integers(14, 70)), random_rotation(rng), left_hand=left_hand)
    assert_closed(mesh)
    radii = radii_mm(mesh, HEIGHTS - 12)
    assert (radii.max(), radii.min()) == pytest.approx((3, 4.917 / 2), abs=0.02)
    assert radii[100:] == pytest.approx(radii[:-100], abs=0.002)
    rise_mm = -0.25 if left_hand else 0.25
    assert radii_mm(mesh, HEIGHTS - 12 + rise_mm, np.pi / 2) == pytest.approx(radii, abs=0.002)
    assert np.ptp(radii_mm(mesh, HEIGHTS + 1)) < 1e-3  # the head stays plain


@pytest.mark.parametrize(("stated", "major", "minor"), [({"diameter_mm": 6}, 6, 4.917), ({}, 5, 4.134)])
def test_a_hole_is_threaded_from_its_drill_size_or_its_nominal_size(stated, major, minor):
    mesh = threaded(NUT, 32, **stated | {"length_mm": 100})
    radii = radii_mm(mesh, HEIGHTS + 1, inside=True)
    assert_closed(mesh)
    assert (2 * radii.max(), 2 * radii.min()) == pytest.approx((major, minor), abs=0.04)


def test_a_length_counts_from_the_tip():
    mesh = threaded(SCREW, 32, diameter_mm=6, pitch_mm=0.5, length_mm=8)
    near_tip = radii_mm(mesh, HEIGHTS - 18)
    assert np.ptp(near_tip) == pytest.approx(0.27, abs=0.01) and near_tip[50:] == pytest.approx(
        near_tip[:-50], abs=2e-3
    )
    assert np.ptp(radii_mm(mesh, HEIGHTS - 10)) < 1e-3


@pytest.mark.parametrize(
    ("sections", "stated", "message"),
    [(6, {}, "no plain round"), (32, {"diameter_mm": 8}, "only of 6, 10 mm"), (32, {"pitch_mm": 5}, "too coarse")],
)
def test_a_thread_that_does_not_fit_is_refused(sections, stated, message):
    with pytest.raises(InputError, match=message):
        threaded(SCREW, sections, **stated)


def test_real_bolts_and_nuts_are_threaded_where_they_sit(shared, tmp_path):
    recipe = {"source": shared / "data/step/as1-oc-214.stp", "classes": ["bolt", "nut"], "procedures": "hdri_float"}
    plain, cut = (job_for(tmp_path, **recipe, materials={"threads": names}) for names in ([], ["bolt", "nut", "rod"]))
    assert "'bolt' gets a thread of 10 x 1.5 mm on 1 shank." in cut.notes
    assert "'nut' gets a thread of 10 x 1.5 mm on 1 hole." in cut.notes
    for before, after in zip(plain.inputs.library.assembly, cut.inputs.library.assembly, strict=True):
        assert_closed(after.part.mesh)
        assert (len(after.part.mesh.faces) > len(before.part.mesh.faces)) == (after.part.name in ("bolt", "nut", "rod"))
        for end in (np.min, np.max):
            assert end(world_points(after), axis=0) == pytest.approx(end(world_points(before), axis=0), abs=5e-5)
        assert apply(after.world_from_model, -after.part.centre_in_part_m) == pytest.approx(
            apply(before.world_from_model, -before.part.centre_in_part_m)
        )
