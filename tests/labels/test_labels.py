"""Labels of scenes whose answer is known on paper. The camera is at the origin and looks along z."""

from dataclasses import dataclass
from operator import attrgetter

import numpy as np
import pytest
import trimesh
from PIL import Image, ImageDraw
from support import box_at, part_from

from partsynth.core.geometry.box import Box
from partsynth.core.geometry.camera import Camera
from partsynth.core.geometry.transforms import apply, inverse, pose, random_rotation
from partsynth.core.parts import Placed
from partsynth.io.datasets.outlines import outline
from partsynth.labels.bodies import Bodies
from partsynth.labels.keypoints import keypoints_of
from partsynth.labels.sight import is_inside, visible_fractions
from partsynth.labels.trace import surface_normals, trace
from partsynth.recipe.settings import IgnoreRegionSettings

CAMERA = Camera(200, 100, 100, 100, 99.5, 49.5)
THIN = 1e-4


def labels_of(*bodies):
    return trace(Bodies(bodies), CAMERA, np.eye(4), IgnoreRegionSettings())


def plate(width, height, x, y, z, category_id=1):
    return box_at((width, height, THIN), (x, y, z + THIN / 2), category_id)


def test_depth_is_z_and_never_smoothed():
    labels = labels_of(plate(0.4, 0.2, 0, 0, 1), plate(16, 8, 0, 0, 10, 0))
    assert np.unique(labels.depth_m.round(5)).tolist() == [0, 1, 10]
    assert labels.targets[0].visible_box == Box(80, 40, 120, 60)
    assert (labels.depth_m > 0).sum() == 160 * 80
    assert np.unique(labels.class_map[labels.instance_map == 2]).tolist() == [0]


def test_a_half_covered_plate_reports_a_half():
    (target,) = labels_of(plate(0.4, 0.2, 0, 0, 1), plate(0.2, 0.4, 0.1, 0, 0.5, 0)).targets
    assert (target.canvas_px, target.visible_px, target.visible_fraction) == (800, 400, 0.5)


def test_truncation_lowers_the_visible_fraction_up_to_the_canvas():
    (cut,) = labels_of(plate(0.4, 0.2, -1.1, 0, 1)).targets
    assert (cut.visible_fraction, cut.canvas_box) == (0.25, Box(-30, 40, 10, 60))
    (huge,) = labels_of(plate(100, 100, 0, 0, 1)).targets
    assert (huge.canvas_px, huge.ignored) == (9 * 200 * 100, False)


def test_stacked_thin_plates_have_disjoint_masks():
    labels = labels_of(*(plate(0.4, 0.2, 0.1 * step, 0, 1 + 0.001 * step) for step in range(3)))
    assert [target.visible_px for target in labels.targets] == [800, 200, 200]
    assert sum(labels.whole_picture(target, target.visible) for target in labels.targets).max() == 1


def test_slivers_hidden_and_absent_targets():
    cover = plate(0.96, 0.5, -0.02, 0, 0.999, 0)
    bodies = [plate(1, 0.2, 0, 0, 1), plate(0.04, 0.04, 0.8, 0, 1), plate(0.1, 0.1, 0, 0, 2), plate(0.1, 0.1, 0, 0, -2)]
    labels = labels_of(*bodies, cover)
    assert [(t.instance_id, t.visible_px, t.ignored) for t in labels.targets] == [
        (1, 80, True),
        (2, 16, True),
        (3, 0, True),
    ]
    (close_up,) = labels_of(plate(100, 100, 50.5, 0, 1)).targets
    assert close_up.visible_fraction < 0.1 and not close_up.ignored


@pytest.mark.parametrize("seed", range(15))
def test_windows_lose_no_pixel_even_of_bodies_that_pass_the_camera(seed):
    rng = np.random.default_rng(seed)
    shapes = [trimesh.creation.box(rng.uniform(0.05, 2, 3)) for _ in range(4)]
    bodies = [
        Placed(part_from(shape, number % 2), pose(random_rotation(rng), rng.uniform(-1, 1, 3) + np.array([0, 0, 0.7])))
        for number, shape in enumerate(shapes)
    ]
    placed = [
        trimesh.Trimesh(apply(b.world_from_model, s.vertices), s.faces) for b, s in zip(bodies, shapes, strict=True)
    ]
    x, y = CAMERA.slopes(*np.meshgrid(np.arange(200), np.arange(100)))
    rays = np.stack([x, y, np.ones_like(x)], axis=-1).reshape(-1, 3)
    faces = trimesh.util.concatenate(placed).ray.intersects_first(np.zeros_like(rays), rays)
    assert (labels_of(*bodies).instance_map.ravel() != faces // 12 + 1).sum() <= 3


def test_normals_face_the_camera_in_its_axes():
    bodies = Bodies([Placed(part_from(trimesh.creation.icosphere(4, 0.3)), pose(translation=(0.2, 0, 1)))])
    labels = trace(bodies, CAMERA, np.eye(4), IgnoreRegionSettings())
    rows, columns = np.nonzero(labels.instance_map)
    points = np.stack([*CAMERA.slopes(columns, rows), np.ones(len(rows))], axis=1) * labels.depth_m[rows, columns, None]
    normals = surface_normals(bodies, labels)
    assert np.median(np.abs(normals[rows, columns] - (points - [0.2, 0, 1]) / 0.3)) < 0.005
    assert not normals[labels.instance_map == 0].any()


def test_sight_estimates_and_being_inside():
    bodies = Bodies([box_at((1, 1, 0.01), (0, 0, 0)), box_at((2, 2, 0.2), (1, 0, 1), 0)])
    shares = visible_fractions(bodies, 0, np.array([[0, 0, -9.0], [0, 0, 9], [9, 0, 9]]))
    assert shares == pytest.approx([1, 0.5, 0], abs=0.15)
    assert is_inside(bodies, np.array([1, 0, 1.0])) and not is_inside(bodies, np.array([0, 0, 0.5]))


@pytest.mark.parametrize("seed", range(10))
def test_one_polygon_keeps_a_mask_s_holes_and_pieces(seed):
    rng = np.random.default_rng(seed)
    rows, columns = np.mgrid[:40, :60]
    washer = np.abs(np.hypot(rows - 20, columns - 20) - rng.uniform(8, 14)) < 4
    mask = washer | (np.hypot(rows - rng.uniform(0, 40), columns - 52) < 6)
    picture = Image.new("1", (600, 400))
    ImageDraw.Draw(picture).polygon([tuple(point) for point in 10 * outline(mask) - 0.5], fill=1)
    drawn = np.asarray(picture).reshape(40, 10, 60, 10).mean(axis=(1, 3)) > 0.5
    assert (drawn == mask).all()


@dataclass(frozen=True)
class Telecentric(Camera):
    """Parallel rays; `fx` and `fy` are pixels a metre."""

    def rays(self, columns, rows, camera_from_model):
        x, y = np.broadcast_arrays(*self.slopes(columns, rows))
        origins = apply(inverse(camera_from_model), np.stack([x, y, np.zeros_like(x)], axis=-1))
        return origins, np.broadcast_to(camera_from_model[2, :3], origins.shape)

    def project(self, points):
        return points[..., :2] * (self.fx, self.fy) + (self.cx, self.cy)


@pytest.mark.parametrize("depth_m", [0.5, 3])
def test_any_camera_that_gives_rays_is_labelled(depth_m):
    # The bar hides the right half only from parallel rays.
    bodies = Bodies([plate(0.2, 0.1, 0.5, 0, depth_m), plate(0.2, 0.3, 0.6, 0, 0.2, category_id=0)])
    labels = trace(bodies, Telecentric(**vars(CAMERA)), np.eye(4), IgnoreRegionSettings())
    (target,) = labels.targets
    assert target.silhouette_box.xywh == [140, 45, 20, 10] and target.visible_fraction == 0.5
    assert labels.depth_m[50, 145] == pytest.approx(depth_m)
    assert surface_normals(bodies, labels)[50, 145] == pytest.approx([0, 0, -1])
    points = keypoints_of(bodies, labels, {1: np.array([[-50, 0, 0], [50, 0, 0]])}, attrgetter("camera_from_model"))
    assert points[1] == pytest.approx(np.array([[144.5, 49.5, 2], [154.5, 49.5, 1]]))
