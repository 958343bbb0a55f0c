"""Who may write into an output folder: a new dataset into an empty one, and the same dataset into its own."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..core.errors import InputError
from ..core.task import SceneTask
from ..core.version import DATASET_FORMAT, VERSION
from ..io.dataset import STATE_FOLDER
from ..io.files import HALF_WRITTEN, names_in, read_json, write_json, write_text
from ..recipe.text import dump_yaml
from .job import Job
from .records import records_folder, unfinished
from .same_dataset import ELSEWHERE, check_same_dataset, remember_settings
from .spread import Shard

# What file managers leave behind, and what a run that was killed at its very start does.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found", STATE_FOLDER}
_SILENT_WAIT_S = 5


def earlier_description(out: Path) -> dict[str, Any] | None:
    """The folder's dataset.json, or None if the folder is free. Refuses a folder that holds anything else."""
    try:
        if all(name in _LITTER or HALF_WRITTEN.fullmatch(name) for name in names_in(out)):
            return None
        description = read_json(out / "dataset.json")
    except (FileNotFoundError, ValueError):
        description = None
    except OSError as error:
        raise InputError(f"Cannot use {out} as the output folder: {error.strerror}.") from None
    if not isinstance(description, dict) or description.get("generator") != "partsynth":
        raise InputError(f"{out} is not empty, and is not a PartSynth dataset. {ELSEWHERE}.")
    if description.get("format") != DATASET_FORMAT:
        raise InputError(f"{out} was made by a newer PartSynth. {ELSEWHERE}, or upgrade.")
    return description


def _holds_images(out: Path) -> bool:
    return any((out / name).is_dir() for name in names_in(out) - _LITTER)


def still_to_make(out: Path, tasks: Sequence[SceneTask]) -> list[SceneTask]:
    """Records count for nothing once the images are deleted, as `rm -r OUT/*` leaves them."""
    return unfinished(out, tasks) if _holds_images(out) else list(tasks)


def write_description(out: Path, description: Mapping[str, Any]) -> None:
    write_json(out / "dataset.json", description, indent=2)


class Claim:
    """A run's hold on its shard of a folder. The system lets go of the locks however the run ends.

    Runs pass a gate one at a time, to begin and to end. In between, only the shards of one job may be in the folder.
    """

    def __init__(self, out: Path, job: Job, shard: Shard, note: Callable[[str], None]) -> None:
        self._out, self._job, self._note = out, job, note
        self._runs, self._team = out / STATE_FOLDER / "runs", f"_of_{shard.count}_for_{job.inputs.recipe.images}"
        self._name = f"{shard.index}{self._team}"
        self._own, self._gate = self._lock_of(self._name), FileLock(out / STATE_FOLDER / "lock")

    def begin(self, blender: str, device: str) -> None:
        out, job = self._out, self._job
        with self._at_the_gate():
            rivals = (name for name in names_in(self._runs) if name == self._name or not name.endswith(self._team))
            if any(map(self._is_running, rivals)):
                raise InputError(f"Another PartSynth run is writing to {out}. Wait for it, or choose another folder.")
            earlier = earlier_description(out) or {}
            if earlier and (_holds_images(out) or self.others_are_running()):
                check_same_dataset(out, job, earlier["input_hashes"])
            else:  # without any image there is nothing to keep apart
                earlier = {}
                shutil.rmtree(records_folder(out), ignore_errors=True)
            versions = {"partsynth": VERSION, "blender": blender}
            if (began := earlier.get("versions", versions)) != versions:
                self._note(
                    f"The images so far are from PartSynth {began['partsynth']} and Blender {began['blender']}. "
                    "They are kept, but a new run would not give the same bytes."
                )
            carried = {key: earlier[key] for key in ("timings", "failed_scenes") if key in earlier}
            write_description(out, _description(job, versions, device) | carried)
            remember_settings(out, job)
            write_text(out / "recipe.yaml", dump_yaml(job.inputs.recipe))
            self._own.acquire()

    @contextmanager
    def ending(self) -> Iterator[dict[str, Any]]:
        """The description as all runs have left it. No other run begins or ends meanwhile."""
        with self._at_the_gate():
            self.close()
            if not self.others_are_running():  # so that a dataset shows no trace of how it was spread
                shutil.rmtree(self._runs, ignore_errors=True)
            yield read_json(self._out / "dataset.json")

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
        "device": device,
        "input_hashes": dict(job.input_hashes),
        "classes": dict(library.class_names),
        "bounds_m": {
            number: [(part.mesh.bounds_m + part.centre_in_drafting_m).tolist() for part in library.shapes_of(number)]
            for number in library.class_names
        },
        "timings": {},
    }
