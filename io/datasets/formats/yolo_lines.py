"""One YOLO text file, to and from the shared record."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path

import numpy as np

from ..label_files import entry_of, filled_lines, finite, whole
from ..outlines import Size, box_around, box_label, four_corners, single_ring
from ..sets import ABSENT, Label, Skeleton

_SLACK = 0.5  # tools let boxes overhang the picture; pixels in place of fractions go far beyond
_OVERHANG = 0.01  # up to here, a corner is just moved to the picture's edge


def read_line(line: str, size: Size, skeleton: Skeleton | None = None, numbers_per_point: int = 3) -> Label:
    """Its class id is the line's index. It may be empty."""
    index, *numbers = map(finite, line.split())
    points: list[float] = []
    if skeleton and len(numbers) != 4:
        numbers, points = numbers[:4], numbers[4:]
        if len(points) != numbers_per_point * len(skeleton.names):
            raise ValueError(f"it does not hold a class, a box and the {len(skeleton.names)} keypoints of kpt_shape")
    if len(numbers) < 4 or len(numbers) % 2:
        raise ValueError(f"its {len(numbers) + 1} numbers are not a class and a box or polygon")
    label = _label(whole(index), numbers, size)
    if not points:
        return label
    rows = batched(points, numbers_per_point, strict=True)
    states = ((x, y, round(rest[0]) if rest else 2 * (min(x, y) >= 0 and max(x, y) > 0)) for x, y, *rest in rows)
    keypoints = tuple((x * size[0], y * size[1], state) if state else ABSENT for x, y, state in states)
    return replace(label, keypoints=keypoints, skeleton=skeleton)


def read_labels(
    path: Path, classes: Mapping[int, str], size: Size, skeleton: Skeleton | None, numbers_per_point: int
) -> Iterator[Label]:
    for number, line in filled_lines(path):
        with entry_of(f"{path}, line {number}"):
            if not (label := read_line(line, size, skeleton, numbers_per_point)).is_empty:
                yield _named(label, classes)


def read_scored(path: Path, classes: Mapping[int, str], size: Size) -> Iterator[tuple[int, Label, float]]:
    """Each prediction's line number, box and score. A predicted polygon cannot be told from a box with keypoints."""
    for number, line in filled_lines(path):
        with entry_of(f"{path}, line {number}"):
            if len(words := line.split()) != 6:
                raise ValueError(f"its {len(words)} numbers are not a class, a box and a score (save_conf=True)")
            yield number, _named(read_line(" ".join(words[:5]), size), classes), finite(words[5])


def text_of(labels: Iterable[Label], classes: Iterable[int], size: Size, shape: str, keypoints: int) -> str:
    """Ultralytics refuses a file with both boxes and polygons, so there a box becomes a polygon of four corners."""
    positions, lines = {class_id: position for position, class_id in enumerate(classes)}, []
    objects = [label for label in labels if not label.ignored]
    if shape == "polygons" and all(label.outline is None for label in objects):
        shape = "boxes"
    for label in objects:
        low, high = np.reshape(label.box, (2, 2)).cumsum(axis=0).clip(0, size)
        if not (high > low).all():
            continue
        if shape == "boxes":
            points = np.stack([(low + high) / 2, high - low])
        else:
            points = (single_ring if shape == "polygons" else four_corners)(label, size, _OVERHANG).clip(0, size)
        numbers = " ".join(f"{number:.6f}" for number in (points / size).ravel())
        for x, y, state in (*label.keypoints, *[ABSENT] * keypoints)[:keypoints]:
            shown = state and max(abs(x / size[0] - 0.5), abs(y / size[1] - 0.5)) <= 0.5 + _OVERHANG
            numbers += f" {x / size[0]:.6f} {y / size[1]:.6f} {state}" if shown else " 0 0 0"
        lines.append(f"{positions[label.class_id]} {numbers}\n")
    return "".join(lines)


def _named(label: Label, classes: Mapping[int, str]) -> Label:
    if label.class_id not in classes:
        raise ValueError(f"the class index {label.class_id} has no name; there are {len(classes)}, counted from 0")
    return label


def _label(class_id: int, numbers: Sequence[float], size: Size) -> Label:
    if not -_SLACK <= min(numbers) <= max(numbers) <= 1 + _SLACK or (len(numbers) == 4 and min(numbers[2:]) < 0):
        raise ValueError("YOLO's numbers are fractions of the picture, from 0 to 1")
    points = [fraction * size[place % 2] for place, fraction in enumerate(numbers)]
    if len(points) == 4:
        x, y, width, height = points
        return box_label(class_id, (x - width / 2, y - height / 2, width, height))
    shape = "oriented" if len(points) == 8 else "polygons"
    return replace(box_label(class_id, box_around(points)), outline=[points], shape=shape)
