"""YOLO labels, as Ultralytics reads them."""

from collections.abc import Collection, Mapping
from pathlib import Path

import contourpy
import numpy as np
from scipy.spatial import cKDTree

from ..core.frame import Frame
from ..core.geometry import Array
from ..recipe.text import dump_yaml
from .files import write_text


def write_yolo_labels(out: Path, split: str, frame: Frame, class_names: Mapping[int, str], polygons: bool) -> None:
    size = frame.labels.camera.width, frame.labels.camera.height
    positions = {category_id: position for position, category_id in enumerate(class_names)}
    lines = []
    for target in frame.labels.visible_targets:
        if target.sliver:
            continue
        if polygons:
            points = outline(target.visible) + target.window[:2]
        else:
            corner, extent = np.reshape(target.visible_box.xywh, (2, 2))
            points = np.stack([corner + extent / 2, extent])
        numbers = " ".join(f"{number:.6f}" for number in (points / size).ravel())
        lines.append(f"{positions[target.part.category_id]} {numbers}\n")
    write_text(out / f"labels/{split}/{frame.image_id:06d}.txt", "".join(lines))


def write_data_yaml(out: Path, splits: Collection[str], class_names: Mapping[int, str]) -> None:
    folders = {split: f"images/{split}" for split in splits}
    write_text(out / "data.yaml", dump_yaml({**folders, "names": list(class_names.values())}))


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
