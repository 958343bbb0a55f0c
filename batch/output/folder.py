"""Who may write into an output folder: a new dataset into an empty one, and the same dataset into its own."""

import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from ...core.errors import InputError
from ...core.privacy import without_folders
from ...core.task import SceneTask
from ...core.version import DATASET_FORMAT, VERSION
from ...io.datasets.formats.bop_models import NO_EARLIER_MODELS, ModelPlan
from ...io.datasets.scene_records import SETTINGS_FILE, SHARED_FILE, STATE_FOLDER, read_state, records_folder
from ...io.files import HALF_WRITTEN, names_in, write_json, write_text
from ...procedures.schedule import dataset_tasks
from ...recipe.text import dataset_yaml
from ..job import Job
from ..scheduling.parallelism import Shard
from .edits import Edits
from .finalise import remember_shared_files
from .history import History
from .records import present, unfinished
from .repair import clear_the_way
from .same_dataset import ELSEWHERE, Earlier, check_same_dataset, remember_settings

# What file managers leave behind, and what a run that was killed at its very start does.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found", STATE_FOLDER}
_SILENT_WAIT_S = 5


def earlier_description(out: Path) -> dict[str, Any] | None:
    """The folder's dataset.json: empty if that is damaged, and None if the folder is free. Refuses any other folder."""
    try:
        if all(name in _LITTER or HALF_WRITTEN.fullmatch(name) for name in names_in(out)):
            return None
        description = read_state(out / "dataset.json")
        if not description and ((out / SETTINGS_FILE).exists() or records_folder(out).exists() or _was_begun(out)):
            return {}
    except OSError as error:
        raise InputError(f"Cannot use {out} as the output folder: {error.strerror}.") from None
    if description.get("generator") != "partsynth":
        raise InputError(f"{out} is not empty, and is not a PartSynth dataset. {ELSEWHERE}.")
    if description.get("format") != DATASET_FORMAT:
        raise InputError(f"{out} was made by a newer PartSynth. {ELSEWHERE}, or upgrade.")
    if "failures" not in description:  # 0.1.0 had the causes in the list of scenes
        description["failures"] = [entry for entry in description.get("failed_scenes", ()) if isinstance(entry, dict)]
    return description


def _was_begun(out: Path) -> bool:
    return (out / STATE_FOLDER).is_dir() and names_in(out) - _LITTER == {"dataset.json"}


def holds_images(out: Path) -> bool:
    return any((out / name).is_dir() for name in names_in(out) - _LITTER)


def still_to_make(
    out: Path, job: Job, damaged: Collection[int] = (), short_scenes: Mapping[int, int] | None = None
) -> list[SceneTask]:
    """Records count for nothing once the images are deleted, as `rm -r OUT/*` leaves them."""
    if not holds_images(out):
        return list(job.tasks)
    tasks = list(dataset_tasks(job.inputs.recipe, short_scenes)) if short_scenes else job.tasks
    missing = {*damaged, *(task.index for task in unfinished(out, tasks))}
    return [task for task in tasks if task.index in missing]


def write_description(out: Path, description: Mapping[str, Any]) -> None:
    failures = [failure | {"cause": without_folders(failure["cause"])} for failure in description.get("failures", ())]
    write_json(out / "dataset.json", {**description, **({"failures": failures} if failures else {})}, 2, durable=True)


class FolderLock:
    """A run's hold on its shard of a folder. The system lets go of the locks however the run ends.

    Runs pass a gate one at a time, to begin and to end. In between, only the shards of one job may be in the folder.
    """

    def __init__(self, out: Path, job: Job, shard: Shard, note: Callable[[str], None]) -> None:
        self._out, self.job, self._shard, self._note = out, job, shard, note
        self._description: dict[str, Any] = {}
        self._runs, self._team = out / STATE_FOLDER / "runs", f"_of_{shard.count}_for_{job.inputs.recipe.images}"
        self._name = f"{shard.index}{self._team}"
        self._own, self._gate = self._lock_of(self._name), FileLock(out / STATE_FOLDER / "lock")

    def begin(
        self, blender: str, device: str, damaged: Collection[int] = (), models: ModelPlan = NO_EARLIER_MODELS
    ) -> None:
        """Afterwards `job` has the dataset's own scenes, and the `damaged` ones are to be made again."""
        out, versions = self._out, {"partsynth": VERSION, "blender": blender}
        self.edits = Edits(out, versions, self._note)
        with self._at_the_gate():
            rivals = (name for name in names_in(self._runs) if name == self._name or not name.endswith(self._team))
            if any(map(self._is_running, rivals)):
                raise InputError(f"Another PartSynth run is writing to {out}. Wait for it, or choose another folder.")
            before, description = earlier_description(out), _description(self.job, versions, device)
            if before is not None and (holds_images(out) or self.others_are_running()):
                description |= self._carry_on(before, History(out, before, versions), damaged, models)
            else:  # without any image there is nothing to keep apart
                shutil.rmtree(records_folder(out), ignore_errors=True)
                (out / SHARED_FILE).unlink(missing_ok=True)
            for entry in description["made_by"]:
                if not versions.items() <= entry.items():
                    self._note(
                        f"The images from PartSynth {entry['partsynth']} and Blender {entry['blender']} are kept as "
                        "they are. dataset.json says which they are."
                    )
            write_description(out, description)
            remember_settings(out, self.job, description)
            write_text(out / "recipe.yaml", dataset_yaml(self.job.inputs.recipe, out), durable=True)
            self._description = description
            self._own.acquire()

    def _carry_on(
        self, before: Mapping[str, Any], history: History, damaged: Collection[int], models: ModelPlan
    ) -> dict[str, Any]:
        """Returns what dataset.json takes over."""
        out, recipe, earlier = self._out, self.job.inputs.recipe, Earlier.of(self._out, before)
        check_same_dataset(out, self.job, earlier)
        short, tasks = dict(earlier.short_scenes), self.job.tasks
        while True:  # a generator that draws other scenes cannot top one up, so the next scene begins early
            tasks = tuple(dataset_tasks(recipe, short)) if short else tasks
            shorter = (one for one in present(out, tasks) if one != tasks[one.index] and history.is_foreign(one))
            if not (stays := next(shorter, None)):
                break
            short[stays.index] = len(stays.image_ids)
        self.job = replace(self.job, tasks=tasks)
        remember_shared_files(out, self.job, models, was_put_together="counts" in before)
        clear_the_way(out, recipe, self._shard.share_of(tasks), damaged, history, self.edits, self._note)
        bounds = _bounds_m(self.job)
        for number, boxes in before.get("bounds_m", {}).items():
            known = bounds.setdefault(int(number), [])
            known += [box for box in boxes if not any(np.allclose(box, other, rtol=0, atol=1e-7) for other in known)]
        carried = {key: before[key] for key in ("timings", "failures") if before.get(key)}
        carried |= {"short_scenes": short} if short else {}
        made_by = history.made_by(present(out, tasks), earlier.newer_settings)
        return carried | {"begun_by": earlier.begun_by, "made_by": made_by, "bounds_m": bounds}

    @contextmanager
    def ending(self) -> Iterator[dict[str, Any]]:
        """The description as all runs have left it. No other run begins or ends meanwhile."""
        with self._at_the_gate():
            self.close()
            if not self.others_are_running():  # so that a dataset shows no trace of how it was spread
                shutil.rmtree(self._runs, ignore_errors=True)
            yield read_state(self._out / "dataset.json") or dict(self._description)

    def others_are_running(self) -> bool:
        return any(map(self._is_running, names_in(self._runs)))

    def close(self) -> None:
        self._own.release()

    @contextmanager
    def _at_the_gate(self) -> Iterator[None]:
        try:
            self._runs.mkdir(parents=True, exist_ok=True)
            try:
                self._gate.acquire(timeout=_SILENT_WAIT_S)
            except Timeout:
                self._note(f"Waiting for another run, which is beginning or ending in {self._out}.")
                self._gate.acquire()
        except OSError as error:
            raise InputError(f"Cannot write to {self._out}: {error.strerror}.") from None
        try:
            yield
        finally:
            self._gate.release()

    def _lock_of(self, name: str) -> Any:
        return FileLock(self._runs / name / "lock", blocking=False)

    def _is_running(self, name: str) -> bool:
        try:
            with self._lock_of(name):
                return False
        except (FileExistsError, NotADirectoryError):  # a file manager's litter
            return False
        except Timeout:
            return True


def _description(job: Job, versions: Mapping[str, str], device: str) -> dict[str, Any]:
    library = job.inputs.library
    return {
        "generator": "partsynth",
        "format": DATASET_FORMAT,
        "complete": False,
        "versions": versions,
        "begun_by": VERSION,
        "made_by": [],
        "device": device,
        "input_hashes": dict(job.input_hashes),
        "classes": dict(library.class_names),
        "bounds_m": _bounds_m(job),
        "timings": {},
    }


def _bounds_m(job: Job) -> dict[int, list[Any]]:
    library = job.inputs.library
    return {
        number: [(part.mesh.bounds_m + part.centre_in_part_m).tolist() for part in library.shapes_of(number)]
        for number in library.class_names
    }
