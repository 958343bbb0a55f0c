"""Each image cut into overlapping tiles, which form a COCO and YOLO dataset of their own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ....core.frame import Frame, Labels
from ....core.geometry.box import Box
from ....core.geometry.camera import Camera
from ....recipe.settings import FileSettings, IgnoreRegionSettings
from ...encoding import encode_picture
from ...files import write_bytes, write_text
from ..format_writer import Contents, FormatWriter
from ..frames import labels_of, recipe_skeletons
from ..sets import Label
from . import coco, yolo
from .coco_entries import annotation
from .yolo_lines import text_of


def _starts(side: int, settings: FileSettings) -> list[int]:
    """Evenly spread. All are even, which keeps a Bayer pattern, so the last tile may be one pixel short."""
    if not settings.tile_px or (spare := side - settings.tile_px) <= 0:
        return [0] * bool(settings.tile_px)
    steps = math.ceil(spare / (2 * int(settings.tile_px * (1 - settings.tile_overlap) / 2)))
    return [2 * math.ceil(spare * step / steps / 2) for step in range(steps)] + [spare + spare % 2]


def tile_count(camera: Camera, settings: FileSettings) -> int:
    return len(_starts(camera.width, settings)) * len(_starts(camera.height, settings))


def tile_boxes(camera: Camera, settings: FileSettings) -> list[Box]:
    side, (lefts, tops) = settings.tile_px or 0, (_starts(side, settings) for side in (camera.width, camera.height))
    return [Box(left, top, left + side, top + side).within(camera.pinhole.covered) for top in tops for left in lefts]


@dataclass
class TileWriter(FormatWriter):
    def __post_init__(self) -> None:
        self._images: list[coco.Entry] = []
        self._annotations: list[coco.Entry] = []

    def add(self, frame: Frame, labels: Sequence[Label]) -> None:
        files, split, slivers = self.recipe.files, self.task.split, self.recipe.slivers_in(self.task.procedure)
        for number, box in enumerate(boxes := tile_boxes(frame.labels.camera, files)):
            tile_id, stem = frame.image_id * len(boxes) + number, f"{frame.image_id:06d}_{number:04d}"
            name, size = f"images/{split}/{stem}.{files.picture}", (box.width, box.height)
            found = labels_of(_tile(frame, box, slivers))
            write_bytes(self.out / "tiles" / name, encode_picture(frame.picture[box.slices], files))
            text = text_of(found, self.library.class_names, size, files.yolo, yolo.keypoint_count(self.recipe))
            write_text(self.out / f"tiles/labels/{split}/{stem}.txt", text)
            origin = {"procedure": self.task.procedure, "scene_id": self.task.index, "source_id": frame.image_id}
            self._images.append(coco.picture_entry(tile_id, name, size) | origin | {"offset": box[:2]})
            self._annotations += [annotation(tile_id, label, rendered=True) for label in found]

    def listed(self) -> dict[str, list[Any]]:
        return {"tiles": self._images, "tile_annotations": self._annotations}

    @staticmethod
    def write_shared(out: Path, dataset: Contents) -> None:
        yolo.YoloWriter.write_shared(out / "tiles", dataset)
        names, skeletons = dataset.library.class_names, recipe_skeletons(dataset.recipe)
        info = coco.RENDERED | {"yolo": dataset.recipe.files.yolo}
        for split in dataset.splits:
            entries = dataset.listed("tiles", split), dataset.listed("tile_annotations", split)
            coco.write_coco(out / f"tiles/annotations/instances_{split}.json", names, *entries, skeletons, info)


def _tile(frame: Frame, box: Box, slivers: IgnoreRegionSettings) -> Frame:
    """What the tile's edge cuts off lowers a target's visible fraction, as the image's edge does."""
    whole, targets = frame.labels, []
    for target in whole.targets:
        if (window := target.window.within(box)).area:
            cut = window.shifted(-target.window.left, -target.window.top).slices
            window, masks = window.shifted(-box.left, -box.top), (target.silhouette[cut], target.visible[cut])
            part = replace(target, window=window, silhouette=masks[0], visible=masks[1])
            targets.append(replace(part, ignored=slivers.is_ignored(part.visible_px, part.visible_fraction, box.area)))
    keypoints = {}
    for number, rows in frame.keypoints.items():
        moved = rows - np.array([box.left, box.top, 0])
        keypoints[number] = moved * whole.camera.cropped(box).shows(moved[:, :2])[:, None]
    maps = whole.depth_m[box.slices], whole.instance_map[box.slices]
    labels = Labels(whole.camera.cropped(box), whole.camera_from_world, *maps, whole.instances, tuple(targets), box)
    return Frame(frame.image_id, labels, frame.colours[box.slices], keypoints=keypoints)
