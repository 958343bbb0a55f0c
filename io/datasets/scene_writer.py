"""The files of one scene, and the record that says that they are whole."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...core.frame import Frame
from ...core.parts import Library
from ...core.task import SceneTask
from ...recipe.settings import Recipe
from ..encoding import encode_picture
from ..files import link, make_durable, recording, write_bytes, write_json
from .damage import summary_of
from .formats import bop, coco
from .formats.crops import write_crops
from .formats.hdf5 import write_hdf5
from .formats.yolo import write_yolo_labels
from .scene_records import record_path as record_path


class SceneWriter:
    """The record is written last, once the scene's other files are on the disk. Without it, they count for nothing.

    `origin` goes into the record, and `model_ids` gives the BOP ids that are not the library's own.
    """

    def __init__(
        self,
        out: Path,
        recipe: Recipe,
        library: Library,
        task: SceneTask,
        origin: Mapping[str, Any] | None = None,
        model_ids: Mapping[int, int] | None = None,
    ) -> None:
        self._origin, self._model_ids, self._files = origin or {}, model_ids or {}, dict[str, Any]()
        self._out, self._recipe, self._task = out, recipe, task
        self._class_names = dict(library.class_names)
        self._bop = bop.BopScene(out, task, library, self._model_ids) if "bop" in recipe.outputs else None
        self._record: dict[str, list[Any]] = {"images": [], "annotations": [], "bop_targets": [], "depth_scales": []}

    def add(self, frame: Frame) -> None:
        with recording() as written:
            self._add(frame)
        self._secure(written)

    def _secure(self, paths: list[Path]) -> None:
        make_durable(paths, self._out)
        self._files |= {path.relative_to(self._out).as_posix(): summary_of(path) for path in paths}

    def _add(self, frame: Frame) -> None:
        out, outputs, split = self._out, self._recipe.outputs, self._task.split
        name = f"{frame.image_id:06d}.{self._recipe.files.picture}"
        annotations, pinhole = coco.annotations(frame), frame.undistorted or frame
        self._write_pictures(frame, name)
        if "hdf5" in outputs:
            write_hdf5(out, frame, self._class_names)
        if "yolo" in outputs:
            write_yolo_labels(out, split, frame, self._class_names, self._recipe)
        if self._recipe.files.crops:
            write_crops(out, split, frame, self._class_names, self._recipe.files)
        if self._bop:
            self._bop.add(pinhole, name, annotations if pinhole is frame else coco.annotations(pinhole))
        image = coco.image_entry(frame, f"images/{split}/{name}") | coco.scene_fields(self._task)
        if rig := self._recipe.camera.rig:
            image["camera"] = (frame.image_id - self._task.image_ids.start) % (1 + len(rig))
        self._record["images"].append(image)
        self._record["annotations"] += coco.with_keypoints(frame, annotations)
        self._record["bop_targets"] += bop.scoring_targets(self._task, pinhole, self._model_ids)
        self._record["depth_scales"].append(bop.depth_scale_mm(pinhole.labels))

    def finish(self) -> None:
        if self._bop:
            with recording() as written:
                self._bop.finish()
            self._secure(written)
        record = {**self._record, **self._origin, "files": self._files}
        write_json(record_path(self._out, self._task), record, durable=True)
        for last in range(self._task.image_ids.start + 1, self._task.image_ids.stop):
            shorter = SceneTask(self._task.index, "", "", range(self._task.image_ids.start, last))
            record_path(self._out, shorter).unlink(missing_ok=True)

    def _write_pictures(self, frame: Frame, name: str) -> None:
        written: dict[Frame, Path] = {}
        wanted = [(frame.undistorted or frame, self._bop.picture_path(name))] if self._bop else []
        if {"coco", "yolo"} & set(self._recipe.outputs):
            wanted.append((frame, self._out / "images" / self._task.split / name))
        for shown, path in wanted:
            if written.setdefault(shown, path) == path:
                write_bytes(path, encode_picture(shown.colours, self._recipe.files))
            else:
                link(written[shown], path)
