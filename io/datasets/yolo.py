"""YOLO labels, as Ultralytics reads them."""

from collections.abc import Collection, Mapping
from pathlib import Path

import contourpy
import numpy as np
from scipy.spatial import ConvexHull, cKDTree

from ...core.frame import Frame
from ...core.geometry import UNIT_BOX_CORNERS, Array, unit
from ...recipe.settings import Recipe
from ...recipe.text import dump_yaml
from ..files import write_text


def write_yolo_labels(out: Path, split: str, frame: Frame, class_names: Mapping[int, str], recipe: Recipe) -> None:
    size = frame.labels.camera.width, frame.labels.camera.height
    positions = {category_id: position for position, category_id in enumerate(class_names)}
    lines = []
    for target in frame.labels.visible_targets:
        if target.sliver:
            continue
        if recipe.files.yolo == "polygons":
            points = outline(target.visible) + target.window[:2]
        elif recipe.files.yolo == "oriented":
            points = oriented_box(frame.labels.whole_picture(target, target.visible))
        else:
            corner, extent = np.reshape(target.visible_box.xywh, (2, 2))
            points = np.stack([corner + extent / 2, extent])
        numbers = " ".join(f"{number:.6f}" for number in (points / size).ravel())
        if count := keypoint_count(recipe):
            own = frame.keypoints[target.instance_id]
            for x, y, state in np.pad(own, ((0, count - len(own)), (0, 0))):
                numbers += f" {(x + 0.5) / size[0]:.6f} {(y + 0.5) / size[1]:.6f} {state:.0f}" if state else " 0 0 0"
        lines.append(f"{positions[target.part.category_id]} {numbers}\n")
    write_text(out / f"labels/{split}/{frame.image_id:06d}.txt", "".join(lines))


def keypoint_count(recipe: Recipe) -> int:
    """YOLO has one number for all classes, and keypoints only beside boxes."""
    if not recipe.keypoints.enabled or recipe.files.yolo != "boxes":
        return 0
    return max(len(recipe.keypoints.points.get(name, UNIT_BOX_CORNERS)) for name in recipe.class_ids)


def write_data_yaml(out: Path, splits: Collection[str], class_names: Mapping[int, str], keypoints: int = 0) -> None:
    folders: dict[str, object] = {split: f"images/{split}" for split in splits}
    folders |= {"kpt_shape": [keypoints, 3]} if keypoints else {}
    write_text(out / "data.yaml", dump_yaml({**folders, "names": list(class_names.values())}))


def oriented_box(mask: Array) -> Array:
    """The corners of the smallest rectangle around the mask that stays within the picture, as Ultralytics demands."""
    rows = np.flatnonzero(mask.any(axis=1))
    ends = mask[rows].argmax(axis=1), mask.shape[1] - mask[rows, ::-1].argmax(axis=1)
    points = np.concatenate([np.column_stack([end, rows + step]) for end in ends for step in (0, 1)]).astype(float)
    hull = points[ConvexHull(points).vertices]
    along = np.concatenate([[[1, 0]], unit(hull - np.roll(hull, 1, axis=0))])
    axes = np.stack([along, along[:, ::-1] * (-1, 1)], axis=1)
    spans = axes @ hull.T
    low, sides = spans.min(axis=2), np.ptp(spans, axis=2)
    corners = (low[:, None] + sides[:, None] * [[0, 0], [1, 0], [1, 1], [0, 1]]) @ axes
    inside = ((corners > -1e-6) & (corners < np.add(mask.shape[::-1], 1e-6))).all(axis=(1, 2))
    return np.clip(corners[np.argmin(np.where(inside, sides.prod(axis=1).round(6), np.inf))], 0, mask.shape[::-1])


def outline(mask: Array) -> Array:
    """One polygon for a whole mask, where pixel (0, 0) spans 0 to 1.

    YOLO has one ring for each instance. So holes and separate pieces are joined to it by a line that is walked
    there and back, and encloses nothing.
    """
    tracer = contourpy.contour_generator(z=np.pad(mask, 1).astype(float), line_type="Separate")
    rings = sorted((_corners(np.asarray(line)[:-1] - 0.5) for line in tracer.lines(0.5)), key=len, reverse=True)
    main = rings[0]
    joints = []
    tree = cKDTree(main)
    for ring in rings[1:]:
        gaps, nearest = tree.query(ring)
        start = int(np.argmin(gaps))
        ring = np.roll(ring, -start, axis=0)
        joints.append((int(nearest[start]), np.concatenate([ring, ring[:1], main[nearest[start], None]])))
    pieces, done = [], 0
    for at, detour in sorted(joints, key=lambda joint: joint[0]):
        pieces += [main[done : at + 1], detour]
        done = at + 1
    return np.concatenate([*pieces, main[done:]])


def _corners(ring: Array) -> Array:
    before, after = ring - np.roll(ring, 1, axis=0), np.roll(ring, -1, axis=0) - ring
    return ring[before[:, 0] * after[:, 1] != before[:, 1] * after[:, 0]]
