import numpy as np
import pytest
import trimesh
from scipy.optimize import linprog
from scipy.spatial.distance import pdist
from support import part_from

from partsynth.core.geometry.camera import Camera
from partsynth.core.geometry.mesh import area_vectors
from partsynth.core.geometry.shading import shaded_mesh
from partsynth.core.geometry.transforms import apply, inverse, pose, random_rotation, unit
from partsynth.procedures.camera.framing import aim
from partsynth.procedures.placement.floating import boxes_overlap

SEEDS = range(20)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_aimed_camera_sees_the_point_at_the_pixel(seed):
    rng = np.random.default_rng(seed)
    camera = Camera(640, 480, *rng.uniform(200, 2000, 2), *rng.uniform(0, 480, 2))
    eye, point, pixel = rng.normal(size=3), rng.normal(size=3), rng.uniform(0, 480, 2)
    camera_from_world = aim(camera, eye, point, pixel, rng.uniform(-3, 3))
    assert camera.project(apply(camera_from_world, point)) == pytest.approx(pixel)
    assert apply(camera_from_world, point)[2] > 0
    assert np.linalg.det(camera_from_world) == pytest.approx(1)
    assert inverse(camera_from_world)[:3, 3] == pytest.approx(eye)


def test_box_overlap_agrees_with_a_linear_program():
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(150):
        boxes = [pose(random_rotation(rng), rng.uniform(-0.7, 0.7, 3)) for _ in range(2)]
        halves = rng.uniform(0.02, 0.9, (2, 3))
        planes = [
            (sign * box[:3, :3].T, half + sign * box[:3, :3].T @ box[:3, 3])
            for box, half in zip(boxes, halves, strict=True)
            for sign in (1, -1)
        ]
        normals, offsets = (np.concatenate(column) for column in zip(*planes, strict=True))
        verdicts.append(linprog(np.zeros(3), normals, offsets, bounds=(None, None)).success)
        assert boxes_overlap(boxes[0], halves[0], boxes[1][None], halves[1:])[0] == verdicts[-1]
    assert 0.2 < np.mean(verdicts) < 0.8


@pytest.mark.parametrize("seed", SEEDS)
def test_a_part_s_measures(seed):
    rng = np.random.default_rng(seed)
    shape = trimesh.convex.convex_hull(rng.normal(size=(60, 3)) * rng.uniform(0.01, 1, 3) + 50)
    part = part_from(shape)
    assert part.diameter_m == pytest.approx(pdist(shape.vertices).max())
    assert part.size_m == pytest.approx(part.diameter_m, rel=0.02)
    assert part.centre_of_mass_m + part.centre_in_part_m == pytest.approx(shape.center_mass)
    model_from_box, half_extents = part.tight_box
    assert (np.abs(apply(inverse(model_from_box), part.mesh.vertices_m)) <= half_extents + 1e-9).all()


def test_a_plate_is_flat_however_it_was_drawn_and_a_rod_is_not():
    turn = pose(random_rotation(np.random.default_rng(1)))
    plate = part_from(trimesh.creation.box((0.3, 0.2, 0.005), turn))
    assert plate.is_flat and np.sort(plate.tight_box[1]) == pytest.approx([0.0025, 0.1, 0.15])
    assert not part_from(trimesh.creation.cylinder(0.01, 0.3)).is_flat


def test_a_sheet_without_thickness_has_a_hull_and_a_centre():
    sheet = part_from(trimesh.Trimesh([[0, 0, 0], [3, 0, 0], [0, 4, 0]], [[0, 1, 2]]))
    assert sheet.diameter_m == pytest.approx(5)
    assert sheet.centre_of_mass_m + sheet.centre_in_part_m == pytest.approx([1, 4 / 3, 0])


@pytest.mark.parametrize("flaw", ["none", "soup", "doubled", "inside out", "averaged normals"])
def test_flat_faces_shade_flat_cylinders_smooth_and_edges_sharp(flaw):
    shape = trimesh.creation.cylinder(1, 3, sections=24)
    vertices, faces, normals = np.array(shape.vertices), np.array(shape.faces), None
    if flaw == "soup":
        vertices, faces = vertices[faces].reshape(-1, 3), np.arange(faces.size).reshape(-1, 3)
    elif flaw == "doubled":
        faces = np.concatenate([faces, faces[:, ::-1], [[0, 0, 1]]])
    elif flaw == "inside out":
        faces = faces[:, ::-1]
    elif flaw == "averaged normals":
        normals = np.array(shape.vertex_normals)
    mesh = shaded_mesh(vertices, faces, normals=normals)
    on_cap = np.abs(unit(area_vectors(mesh.triangles_m))[:, 2]) > 0.5
    expected = unit(mesh.triangles_m * np.where(on_cap[:, None, None], [0, 0, 1], [1, 1, 0]))
    assert len(mesh.faces) == len(shape.faces)
    assert mesh.normals[mesh.faces] == pytest.approx(expected, abs=1e-9)
