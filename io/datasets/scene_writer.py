"""The files of one scene, and the record that says that they are whole."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...core.frame import Frame
from ...core.parts import Library
from ...core.portable.files import remove_file
from ...core.task import SceneTask
from ...recipe.settings import Recipe
from ..encoding import encode_picture
from ..files import link, make_durable, recording, write_bytes, write_json
from .damage import summary_of
from .format_writer import picture_name
from .formats import bop, coco
from .formats.coco_entries import annotation
from .frames import labels_of
from .registry import writers_for
from .scene_records import LISTS, on_this_system, record_path


class SceneWriter:
    """The record is written last, once the scene's other files are on the disk. Without it, they count for nothing.

    `origin` goes into the record, and `model_ids` gives the BOP ids that differ from the library's.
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
        self._writers = [writer(out, recipe, library, task, self._model_ids) for writer in writers_for(recipe)]
        self._record: dict[str, list[Any]] = {name: [] for name in LISTS}

    def add(self, frame: Frame) -> None:
        labels, pinhole = labels_of(frame), frame.undistorted or frame
        with self._recording():
            self._write_pictures(frame)
            for writer in self._writers:
                writer.add(frame, labels)
        image = coco.image_entry(frame, f"images/{self._task.split}/{picture_name(frame, self._recipe.files)}")
        image |= {"procedure": self._task.procedure, "scene_id": self._task.index}
        if rig := self._recipe.camera.rig:
            image["camera"] = (frame.image_id - self._task.image_ids.start) % (1 + len(rig))
        entries = [annotation(frame.image_id, label, rendered=True) for label in labels]
        if self._recipe.is_sequence(self._task.procedure):
            image["frame_id"] = (frame.image_id - self._task.image_ids.start) // (1 + len(rig))
            for entry, target in zip(entries, frame.labels.visible_targets, strict=True):
                entry["track_id"] = target.instance_id
        self._record["images"].append(image)
        self._record["annotations"] += entries
        self._record["bop_targets"] += bop.scoring_targets(self._task, pinhole, self._model_ids)
        self._record["depth_scales"].append(bop.depth_scale_mm(pinhole.labels))

    def finish(self) -> None:
        with self._recording():
            for writer in self._writers:
                writer.finish()
                self._record |= writer.listed()
        record = {**self._record, **self._origin, "files": self._files}
        if "versions" in record:
            record["versions"] = on_this_system(record["versions"])
        write_json(record_path(self._out, self._task), record, durable=True)
        for last in range(self._task.image_ids.start + 1, self._task.image_ids.stop):
            shorter = SceneTask(self._task.index, "", "", range(self._task.image_ids.start, last))
            remove_file(record_path(self._out, shorter))

    @contextmanager
    def _recording(self) -> Iterator[None]:
        with recording() as paths:
            yield
        make_durable(paths, self._out)
        self._files |= {path.relative_to(self._out).as_posix(): summary_of(path) for path in paths}

    def _write_pictures(self, frame: Frame) -> None:
        wanted = {path: shown for writer in self._writers for path, shown in writer.pictures(frame).items()}
        written: dict[Frame, Path] = {}
        for path, shown in sorted(wanted.items()):
            if written.setdefault(shown, path) == path:
                write_bytes(path, encode_picture(shown.picture, self._recipe.files))
            else:
                link(written[shown], path)
