"""Whether a job carries on the dataset that a folder holds, or would mix another into it."""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...core.privacy import name_of
from ...core.task import SceneTask
from ...core.version import VERSION
from ...io.datasets.scene_records import SETTINGS_FILE, Record, read_record, read_state, record_path, recorded_scenes
from ...io.files import write_json
from ...io.output_folders import refusal
from ...recipe.kinds import UNSET, Location, Place
from ...recipe.schema import Setting, plain, settings_of
from ...recipe.settings import PROCEDURES, Recipe
from ...recipe.text import read_recipe, recipe_as_raw, stated_values
from ..inputs import could_have_been
from ..job import Job
from .history import FIRST_VERSION, first_version_fact

_MAY_CHANGE = {"images", "render.device", "files.report"}
_IMAGE_FILES = ("hdf5/??????.*", "images/*/??????.*", "bop/*/*/rgb/??????.*")
_LENS = {f"camera.{name}" for name in ("width", "height", "fx", "fy", "cx", "cy", "distortion", "projection")}
# All images are read by these settings, so one that is newer than some of the images has to stay off.
_SAME_FOR_ALL_IMAGES = ("camera.", "files.", "keypoints.", "slivers.", "depth_sensor.", "meshes.")
_NOT_SETTINGS = "dataset"


@dataclass(frozen=True)
class Earlier:
    """How a folder's dataset was made. Each fact is stored twice, so that it outlasts a damaged file."""

    settings: Mapping[str, Any]
    input_hashes: Mapping[str, str]
    short_scenes: Mapping[int, int]
    begun_by: str
    last_run_by: str

    @classmethod
    def of(cls, out: Path, description: Mapping[str, Any]) -> "Earlier":
        settings = read_state(out / SETTINGS_FILE)
        facts = settings.pop(_NOT_SETTINGS, {}) | dict(description)
        if not settings:
            with suppress(InputError):
                settings = stated_values(read_recipe(out / "recipe.yaml"))
            if not any(key.startswith("slivers.") for key in settings):  # its last group: it was cut short
                settings = {}
        version = facts.get("versions", {}).get("partsynth")
        if not version:
            version = next((_version_of(record) for record in _records(out)), VERSION)
        short = {int(index): images for index, images in facts.get("short_scenes", {}).items()}
        return cls(settings, facts.get("input_hashes", {}), short, facts.get("begun_by", version), version)

    @property
    def newer_settings(self) -> list[str]:
        keys = (item.key for item in settings_of(Recipe) if not isinstance(item.kind, Location))
        return [key for key in keys if key not in self.settings and key not in _MAY_CHANGE] if self.settings else []

    def value_of(self, item: Setting) -> Any:
        """As today's recipes hold it. Raises InputError if they no longer can."""
        raw, stored = recipe_as_raw(self.settings[item.key]), self.settings.get("procedures")
        names = tuple(name for name in stored if name not in PROCEDURES) if isinstance(stored, dict) else ()
        if raw in UNSET:
            return "" if item.default == "" else None  # an unset text is empty, never None
        return item.kind.parse(raw, Place(item.key, Path(), names))


def with_earlier_defaults(recipe: Recipe, stated: Collection[str], earlier: Earlier) -> tuple[Recipe, list[str]]:
    """What the recipe leaves open stays as the version that began the dataset chose it. Also returns a note on that."""
    kept = []
    for item in settings_of(Recipe) if earlier.begun_by != VERSION else ():
        value = attrgetter(item.key)(recipe)
        derived = (item.key in _LENS and recipe.camera.calibration) or (item.key == "class_ids" and recipe.classes)
        is_open = value == item.default and (value is None or item.key not in stated) and not derived
        if is_open and item.key in earlier.settings and item.key not in _MAY_CHANGE:
            with suppress(InputError):
                if (before := earlier.value_of(item)) != value and not isinstance(before, Path):
                    recipe = _replaced(recipe, item.key, before)
                    kept += [f"{item.key}: {plain(before)}"] * (value is not None and item.key != "class_ids")
    return recipe, [f"The dataset keeps the settings that it began with: {'; '.join(kept)}."] * bool(kept)


def remember_settings(out: Path, job: Job, description: Mapping[str, Any]) -> None:
    facts = {key: description[key] for key in ("input_hashes", "short_scenes", "begun_by") if key in description}
    facts["versions"] = {"partsynth": VERSION}
    content = _fixed_settings(job) | {"images": job.inputs.recipe.images, _NOT_SETTINGS: facts}
    write_json(out / SETTINGS_FILE, content | first_version_fact(description["made_by"]), durable=True)


def job_digest(job: Job) -> str:
    """In every record, for when all else that describes the dataset is lost."""
    text = json.dumps([_fixed_settings(job), job.input_hashes], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def check_same_dataset(out: Path, job: Job, earlier: Earlier) -> None:
    """Files are compared by their hashes, so their paths are free to change."""
    recipe, changes = job.inputs.recipe, list(_changes(job, earlier))
    if not changes and not (earlier.settings and earlier.input_hashes) and not _fits_the_records(out, job):
        changes = ["its scenes were made with other settings or inputs"]
    if changes:
        raise refusal(out, f"holds another dataset: {'; '.join(sorted(changes))}")
    if not isinstance(before := earlier.settings.get("images"), int) or recipe.images < before:
        stems = (path.name[:6] for pattern in _IMAGE_FILES for path in out.glob(pattern))
        if (started := 1 + max(map(int, filter(str.isdecimal, stems)), default=-1)) > recipe.images:
            raise refusal(out, f"already reaches {started} images, more than {recipe.images}")


def _changes(job: Job, earlier: Earlier) -> Iterator[str]:
    for key, before in earlier.input_hashes.items():
        if now := job.input_hashes.get(key):
            if now != before and not (earlier.last_run_by != VERSION and could_have_been(now, before)):
                yield f"the contents of {key} differ"
        elif " " not in key:
            yield f"the contents of {key} differ"
    settings = _fixed_settings(job)
    for item in (item for item in settings_of(Recipe) if item.key in settings and earlier.settings):
        value = settings[item.key]
        if item.key in earlier.settings:
            before = earlier.settings[item.key]
            with suppress(InputError):
                before = before if before == value else plain(earlier.value_of(item), name_of)
            if before != value:
                yield f"{item.key} was {before} and is now {value}"
        elif item.key.startswith(_SAME_FOR_ALL_IMAGES) and item.default is not None and value != plain(item.default):
            yield f"{item.key} is {value}, but its images are older than that setting"


def _fits_the_records(out: Path, job: Job) -> bool:
    """Another version's records tell only their procedure, split and picture size."""
    recipe = job.inputs.recipe
    for record in _records(out):
        if _version_of(record) == VERSION:
            return bool(record["job"] == job_digest(job))
        image, camera = record["images"][0], recipe.camera.pinhole
        for task in job.tasks[image["scene_id"] :][:1]:
            found = image["procedure"], image["file_name"].split("/")[1], image["width"], image["height"]
            if found != (task.procedure, task.split, camera.width, camera.height):
                return False
    return True


def _records(out: Path) -> Iterator[Record]:
    scenes = (SceneTask(index, "", "", range(last + 1)) for index, last in recorded_scenes(out).items())
    return filter(None, (read_record(record_path(out, scene)) for scene in scenes))


def _version_of(record: Record) -> str:
    return record.get("versions", {}).get("partsynth", FIRST_VERSION)


def _fixed_settings(job: Job) -> dict[str, Any]:
    keys = (item.key for item in settings_of(Recipe) if item.key not in _MAY_CHANGE | job.input_hashes.keys())
    return {key: plain(attrgetter(key)(job.inputs.recipe), name_of) for key in keys}


def _replaced(settings: Any, key: str, value: Any) -> Any:
    name, _, rest = key.partition(".")
    return replace(settings, **{name: _replaced(getattr(settings, name), rest, value) if rest else value})
