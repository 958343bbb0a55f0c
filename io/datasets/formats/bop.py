"""BOP scenes: pictures, depth, masks, poses and the files that describe them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from ....core.frame import Frame, Labels, Target
from ....core.geometry.box import Box
from ....core.geometry.transforms import MM_PER_M, Array, inverse
from ....core.task import SceneTask
from ...encoding import encode_mask, encode_png
from ...files import write_bytes, write_json, write_json_list
from ..format_writer import Contents, FormatWriter, picture_name
from ..frames import labels_of
from ..sets import Label
from . import coco
from .bop_models import write_bop_models
from .coco_entries import Entry, annotation

IGNORE_BELOW = 0.1
_DEPTH_SCALES_MM = [float(f"{step}e{power}") for power in range(-3, 5) for step in (1, 2, 5)]


@dataclass
class BopWriter(FormatWriter):
    """BOP knows no lens distortion, so it gets the undistorted frames."""

    def __post_init__(self) -> None:
        self._folder = self.out / f"bop/{self.task.split}_pbr/{self.task.index:06d}"
        self._ids = {part.model_id: self.model_ids.get(part.model_id, part.model_id) for part in self.library.targets}
        self._by_image: dict[str, dict[int, Any]] = {"scene_camera": {}, "scene_gt": {}, "scene_gt_info": {}}
        self._images: list[Entry] = []
        self._annotations: list[Entry] = []

    def pictures(self, frame: Frame) -> dict[Path, Frame]:
        return {self._folder / "rgb" / picture_name(frame, self.recipe.files): frame.undistorted or frame}

    def add(self, frame: Frame, labels: Sequence[Label]) -> None:
        if pinhole := frame.undistorted:
            frame, labels = pinhole, labels_of(pinhole)
        self._add_poses(frame)
        self._images.append(coco.image_entry(frame, f"rgb/{picture_name(frame, self.recipe.files)}"))
        for target, label in zip(frame.labels.visible_targets, labels, strict=True):
            entry = annotation(frame.image_id, replace(label, ignored=False, keypoints=()))
            entry |= {"category_id": self._ids[target.part.model_id], "bbox": target.silhouette_box.xywh}
            self._annotations.append(entry | {"ignore": target.visible_fraction < IGNORE_BELOW})

    def _add_poses(self, frame: Frame) -> None:
        """With their depth maps and masks."""
        labels, stem = frame.labels, f"{frame.image_id:06d}"
        scale_mm = depth_scale_mm(labels)
        for folder, depth_m in (("depth", labels.depth_m), ("depth_sensor", frame.sensor_depth_m)):
            if depth_m is not None:
                steps = np.clip(np.rint(depth_m.astype(float) * (MM_PER_M / scale_mm)), depth_m > 0, 65535)
                write_bytes(self._folder / f"{folder}/{stem}.png", encode_png(steps.astype(np.uint16)))
        for index, target in enumerate(labels.targets):
            for folder, mask in (("mask", target.silhouette), ("mask_visib", target.visible)):
                content = encode_mask(labels.whole_picture(target, mask))
                write_bytes(self._folder / f"{folder}/{stem}_{index:06d}.png", content)

        camera = {"cam_K": labels.camera.matrix.ravel().tolist(), "depth_scale": scale_mm}
        self._by_image["scene_camera"][frame.image_id] = camera | _pose("w2c", labels.camera_from_world)
        self._by_image["scene_gt"][frame.image_id] = [
            _pose("m2c", target.camera_from_model @ inverse(target.part.bop_from_model))
            | {"obj_id": self._ids[target.part.model_id]}
            for target in labels.targets
        ]
        self._by_image["scene_gt_info"][frame.image_id] = [_info(target, labels) for target in labels.targets]

    def finish(self) -> None:
        for name, content in self._by_image.items():
            write_json(self._folder / f"{name}.json", content)
        names = {number: str(number) for number in sorted(self._ids.values())}
        coco.write_coco(self._folder / "scene_gt_coco.json", names, self._images, self._annotations)

    @staticmethod
    def write_shared(out: Path, dataset: Contents) -> None:
        write_bop_models(out, dataset.recipe, dataset.library, dataset.models)
        coarsest, scored = max(dataset.listed("depth_scales", *dataset.splits)), dataset.splits[-1]
        write_json(out / "bop/camera.json", vars(dataset.recipe.camera.pinhole) | {"depth_scale": coarsest}, indent=2)
        write_json(out / "bop/dataset_info.json", coco.RENDERED | {"targets_split": scored}, indent=2)
        write_json_list(out / "bop/test_targets_bop19.json", dataset.listed("bop_targets", scored))
        images = ({key: one[key] for key in ("scene_id", "im_id")} for one in dataset.listed("bop_targets", scored))
        write_json_list(out / "bop/test_targets_bop24.json", (image for image, _ in groupby(images)))


def depth_scale_mm(labels: Labels) -> float:
    """The finest round step at which the farthest pixel fits 16 bits."""
    farthest_mm = float(labels.depth_m.max()) * MM_PER_M
    return next(scale for scale in _DEPTH_SCALES_MM if farthest_mm / scale <= 65535)


def scoring_targets(task: SceneTask, frame: Frame, model_ids: Mapping[int, int]) -> list[Entry]:
    models = [target.part.model_id for target in frame.labels.targets if target.visible_fraction >= IGNORE_BELOW]
    models = [model_ids.get(model, model) for model in models]
    where = {"scene_id": task.index, "im_id": frame.image_id}
    return [where | {"obj_id": model, "inst_count": models.count(model)} for model in sorted(set(models))]


def _pose(suffix: str, matrix: Array) -> Entry:
    return {f"cam_R_{suffix}": matrix[:3, :3].ravel().tolist(), f"cam_t_{suffix}": (matrix[:3, 3] * MM_PER_M).tolist()}


def _info(target: Target, labels: Labels) -> Entry:
    def toolkit_box(box: Box) -> list[int]:
        return [box.left, box.top, box.width - 1, box.height - 1] if target.visible_px else [-1, -1, -1, -1]

    return {
        "bbox_obj": toolkit_box(target.canvas_box),
        "bbox_visib": toolkit_box(target.visible_box),
        "px_count_all": target.canvas_px,
        "px_count_valid": int(np.count_nonzero(labels.depth_m[target.window.slices][target.silhouette])),
        "px_count_visib": target.visible_px,
        "visib_fract": target.visible_fraction,
    }
