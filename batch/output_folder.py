"""Who may write into an output folder: a new dataset into an empty one, and the same dataset into its own."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..core.errors import InputError
from ..core.version import DATASET_FORMAT, VERSION
from ..io.dataset import STATE_FOLDER
from ..io.files import read_json, write_json, write_text
from ..recipe.schema import plain, settings_of
from ..recipe.settings import Recipe
from ..recipe.text import dump_yaml
from .job import Job

# What file managers leave behind, and what a run that was killed at its very start does.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found", STATE_FOLDER, ".dataset.json.part"}
# The files behind the paths are compared by their hashes.
_MAY_CHANGE = {"images", "source", "assets.textures", "assets.hdris", "render.device", "files.report"}
_IMAGE_FILES = {
    "hdf5": "hdf5/??????.*",
    "coco": "images/*/??????.*",
    "bop": "bop/*/*/rgb/??????.*",
    "yolo": "images/*/??????.*",
}
_ELSEWHERE = "Nothing was changed. Choose another output folder"


def earlier_description(out: Path) -> dict[str, Any] | None:
    """The folder's dataset.json, or None if the folder is free. Refuses a folder that holds anything else."""
    try:
        if not out.exists() or not {entry.name for entry in out.iterdir()} - _LITTER:
            return None
        description = read_json(out / "dataset.json")
    except (FileNotFoundError, ValueError):
        description = None
    except OSError as error:
        raise InputError(f"Cannot use {out} as the output folder: {error.strerror}.") from None
    if not isinstance(description, dict) or description.get("generator") != "partsynth":
        raise InputError(f"{out} is not empty, and is not a PartSynth dataset. {_ELSEWHERE}.")
    if description.get("format") != DATASET_FORMAT:
        raise InputError(f"{out} was made by a newer PartSynth. {_ELSEWHERE}, or upgrade.")
    return description


@contextmanager
def claimed(out: Path, job: Job, blender: str, device: str) -> Iterator[dict[str, Any]]:
    """Hold the folder for this job, and give the dataset's description as it stands."""
    lock = FileLock(out / STATE_FOLDER / "lock", blocking=False)
    try:
        (out / STATE_FOLDER).mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"Another PartSynth run is writing to {out}. Wait for it, or choose another folder.") from None
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}.") from None
    try:
        earlier = earlier_description(out)
        if earlier and any(entry.is_dir() and entry.name not in _LITTER for entry in out.iterdir()):
            _check_same_dataset(out, job, earlier)  # without any image there is nothing to keep apart
        library = job.inputs.library
        description = {
            "generator": "partsynth",
            "format": DATASET_FORMAT,
            "complete": False,
            "versions": {"partsynth": VERSION, "blender": blender},
            "device": device,
            "input_hashes": dict(job.input_hashes),
            "classes": dict(library.class_names),
            "bounds_m": {
                number: [
                    (part.mesh.bounds_m + part.centre_in_drafting_m).tolist() for part in library.shapes_of(number)
                ]
                for number in library.class_names
            },
            "timings": earlier["timings"] if earlier else {},
        }
        write_description(out, description)
        write_json(out / STATE_FOLDER / "settings.json", _fixed_settings(job.inputs.recipe))
        write_text(out / "recipe.yaml", dump_yaml(job.inputs.recipe))
        yield description
    finally:
        lock.release()


def write_description(out: Path, description: Mapping[str, Any]) -> None:
    write_json(out / "dataset.json", description, indent=2)


def _check_same_dataset(out: Path, job: Job, earlier: Mapping[str, Any]) -> None:
    recipe = job.inputs.recipe
    stored = out / STATE_FOLDER / "settings.json"
    if not stored.exists():
        raise InputError(f"{out} has lost its {STATE_FOLDER} folder, so it cannot be resumed. {_ELSEWHERE}.")
    now = _fixed_settings(recipe)
    before = _fixed_settings(Recipe(recipe.source)) | read_json(stored)  # a newer setting was at its default
    changes = [f"{key} was {before[key]} and is now {value}" for key, value in now.items() if before[key] != value]
    hashes = earlier["input_hashes"]
    changes += [f"the contents of {key} differ" for key, value in job.input_hashes.items() if hashes.get(key) != value]
    if changes:
        raise InputError(f"{out} holds another dataset: {'; '.join(sorted(changes))}. {_ELSEWHERE}.")
    started = 1 + max(
        (int(path.name[:6]) for path in out.glob(_IMAGE_FILES[recipe.outputs[0]]) if path.name[:6].isdecimal()),
        default=-1,
    )
    if started > recipe.images:
        raise InputError(f"{out} already reaches {started} images, more than {recipe.images}. {_ELSEWHERE}.")


def _fixed_settings(recipe: Recipe) -> dict[str, Any]:
    keys = (item.key for item in settings_of(Recipe) if item.key not in _MAY_CHANGE)
    return {key: plain(attrgetter(key)(recipe)) for key in keys}
