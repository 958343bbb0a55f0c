"""`partsynth overlays`."""

import numpy as np
from photographs import output_of, refusal_of
from PIL import Image
from pycocotools.coco import COCO

from partsynth.core.geometry.transforms import pose
from partsynth.io.overlays import projected_wire


def test_overlays_as_files(demo_dataset, tmp_path):
    options = "--procedure", "room_drop", "--show", "boxes", "masks", "poses", "depth"
    output_of("overlays", demo_dataset, "-o", tmp_path / "all", *options)
    assert sorted(path.name for path in (tmp_path / "all").iterdir()) == [
        ".partsynth-output",
        "000000.png",
        "000001.png",
        "000002.png",
        "sheet_001.png",
    ]
    output_of("overlays", demo_dataset, "-o", tmp_path / "masks", "--count", "1", "--show", "masks")
    changed = np.asarray(Image.open(tmp_path / "masks/000000.png")) != np.asarray(
        Image.open(demo_dataset / "images/train/000000.jpg")
    )
    coco = COCO(demo_dataset / "annotations/instances_train.json")
    assert (
        changed.any(axis=2) == sum(coco.annToMask(entry) for entry in coco.imgToAnns[0] if not entry["iscrowd"])
    ).all()
    refusal_of("overlays", demo_dataset, "-o", tmp_path / "masks")


def test_a_pose_s_axes_and_box_are_projected():
    matrix, bounds = np.array([[100, 0, 50], [0, 100, 40], [0, 0, 1]]), np.array([[-1.0] * 3, [1.0] * 3])
    x_axis, y_axis, _, *edges = projected_wire(matrix, pose(translation=(0, 0, 6)), bounds)
    assert (x_axis.tolist(), y_axis.tolist()) == ([[50.5, 40.5], [70.5, 40.5]], [[50.5, 40.5], [50.5, 60.5]])
    assert len(edges) == 12 and np.min(edges, axis=(0, 1)).tolist() == [30.5, 20.5]
    assert np.isfinite(projected_wire(matrix, pose(translation=(0, 0, 0.5)), bounds)).all()
