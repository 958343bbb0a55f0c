"""Whether a job continues the dataset in a folder, or would mix another into it."""

from collections.abc import Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..io.dataset import STATE_FOLDER
from ..io.files import read_json, write_json
from ..recipe.schema import plain, settings_of
from ..recipe.settings import Recipe
from .job import Job

ELSEWHERE = "Nothing was changed. Choose another output folder"
_SETTINGS = f"{STATE_FOLDER}/settings.json"
_MAY_CHANGE = {"images", "render.device", "files.report"}
_IMAGE_FILES = ("hdf5/??????.*", "images/*/??????.*", "bop/*/*/rgb/??????.*")


def remember_settings(out: Path, job: Job) -> None:
    settings = _settings(job.inputs.recipe)
    fixed = {key: value for key, value in settings.items() if key not in _MAY_CHANGE | job.input_hashes.keys()}
    write_json(out / _SETTINGS, fixed | {"images": settings["images"]})


def check_same_dataset(out: Path, job: Job, earlier_hashes: Mapping[str, str]) -> None:
    """Files are compared by their hashes, so their paths are free to change."""
    recipe = job.inputs.recipe
    try:
        stored = dict(read_json(out / _SETTINGS))
    except (OSError, ValueError, TypeError):
        raise InputError(f"{out} has lost its {_SETTINGS}, so it cannot be resumed. {ELSEWHERE}.") from None
    before = _settings(Recipe(recipe.source)) | stored  # a newer setting was at its default
    hashed = job.input_hashes.keys() & earlier_hashes.keys()
    changes = [f"the contents of {key} differ" for key in hashed if job.input_hashes[key] != earlier_hashes[key]]
    for key, value in _settings(recipe).items():
        if key in earlier_hashes and key not in hashed:
            changes.append(f"the contents of {key} differ")
        elif key not in _MAY_CHANGE | hashed and before[key] != value:
            changes.append(f"{key} was {before[key]} and is now {value}")
    if changes:
        raise InputError(f"{out} holds another dataset: {'; '.join(sorted(changes))}. {ELSEWHERE}.")
    if recipe.images < stored.get("images", float("inf")):
        stems = (path.name[:6] for pattern in _IMAGE_FILES for path in out.glob(pattern))
        if (started := 1 + max(map(int, filter(str.isdecimal, stems)), default=-1)) > recipe.images:
            raise InputError(f"{out} already reaches {started} images, more than {recipe.images}. {ELSEWHERE}.")


def _settings(recipe: Recipe) -> dict[str, Any]:
    return {item.key: plain(attrgetter(item.key)(recipe)) for item in settings_of(Recipe)}
